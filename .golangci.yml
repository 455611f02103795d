version: "2"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [agentd]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign

  exclusions:
    presets: [std-error-handling]
    rules:
      # A test may reach up to build a whole daemon, or down to damage one.
      - path: (_test\.go|^internal/daemontest/|^bench/)
        linters: [depguard, forbidigo]
      - path: ^internal/outbound/
        linters: [forbidigo]
        text: Enqueue
      - path: ^internal/courier/
        linters: [forbidigo]
        text: \.Send
      - path: ^(bench|client|cmd|internal)/
        linters: [forbidigo]
        text: time\.

  settings:
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
        - name: early-return
        - name: error-return
        - name: error-strings
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unused-parameter
        - name: var-naming

    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^courier\.Courier\.Enqueue$
          msg: the gate in package outbound is the one way out
        - pattern: ^link\.Links\.Send$
          msg: only the courier sends envelopes
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer)$
          msg: rules are given the time

    # Imports go down the floors in docs/architecture.md, never up, and never
    # from one feature to another.
    depguard:
      rules:
        templates:
          list-mode: lax
          files: [$all]
          deny:
            - {pkg: html/template, desc: it keeps 6 MB of unused methods in the program; use the copy that the console does}
            - {pkg: text/template, desc: it keeps 6 MB of unused methods in the program; use the copy that the console does}
        base:
          list-mode: lax
          files: ["${base-path}/protocol/**", "${base-path}/identity/**"]
          allow: [agentd/protocol]
          deny: &pure
            - {pkg: agentd/, desc: this floor may not import that one}
            - {pkg: os, desc: rules touch no disk}
            - {pkg: net, desc: rules touch no network}
        rules:
          list-mode: lax
          files: ["$all", "!${base-path}/{bench,client,cmd,internal}/**"]
          allow: [agentd/protocol, agentd/identity, agentd/tiers]
          deny: *pure
        internal-rules:
          list-mode: lax
          files: ["${base-path}/internal/{calendar,mandate,numeral,task}/**"]
          allow: [agentd/protocol]
          deny: *pure
        edges:
          list-mode: lax
          files:
            - ${base-path}/client/**
            - ${base-path}/internal/{backoff,backup,child,companion,config,hub,notify,service,socket,store,transport,wake,wall,web}/**
          allow:
            - agentd/protocol
            - agentd/identity
            - agentd/tiers
            - agentd/safetystop
            - agentd/transcripts
            - agentd/nudge
            - agentd/conflict
            - agentd/internal/calendar
            - agentd/internal/mandate
            - agentd/internal/task
            - agentd/client
            - agentd/internal/backoff
            - agentd/internal/backup
            - agentd/internal/child
            - agentd/internal/config
            - agentd/internal/notify
            - agentd/internal/service
            - agentd/internal/socket
            - agentd/internal/store
            - agentd/internal/transport$
            - agentd/internal/transport/mailbox
          deny:
            - {pkg: agentd/, desc: an edge imports only rules and other edges}
        faces:
          list-mode: lax
          files: ["${base-path}/internal/face/**"]
          allow:
            - agentd/protocol
            - agentd/tiers
            - agentd/safetystop
            - agentd/transcripts
            - agentd/nudge
            - agentd/conflict
            - agentd/internal/calendar
            - agentd/internal/mandate
            - agentd/internal/task
            - agentd/client
            - agentd/internal/backoff
            - agentd/internal/child
            - agentd/internal/config
            - agentd/internal/numeral
            - agentd/internal/wake
            - agentd/internal/web
          deny:
            - {pkg: agentd/, desc: a face is built on the client alone}
        state:
          # A new package lies here until it is given a higher floor.
          files: ["${base-path}/internal/**", "!${base-path}/internal/{api,courier,link,outbound,cases,feature,face,demo,cli,daemon}/**"]
          deny:
            - {pkg: agentd/internal/api, desc: state lies below delivery}
            - {pkg: agentd/internal/courier, desc: state lies below delivery}
            - {pkg: agentd/internal/link, desc: state lies below delivery}
            - {pkg: agentd/internal/outbound, desc: state lies below the gate}
            - {pkg: agentd/internal/cases, desc: state lies below the gate}
        delivery:
          files: ["${base-path}/internal/{api,courier,link}/**"]
          deny:
            - {pkg: agentd/internal/outbound, desc: delivery lies below the gate}
        below-entry:
          files: ["$all", "!${base-path}/cmd/**", "!${base-path}/internal/{cli,daemon}/**"]
          deny:
            - {pkg: agentd/internal/feature, desc: only the daemon imports a feature}
            - {pkg: agentd/internal/face, desc: only the entry floor imports a face}
            - {pkg: agentd/internal/daemon, desc: nothing below the entry floor imports it}
            - {pkg: agentd/internal/cli, desc: nothing below the entry floor imports it}
            - {pkg: agentd/internal/demo, desc: nothing below the entry floor imports it}
        bbolt:
          files: ["$all", "!${base-path}/internal/store/**"]
          deny:
            - {pkg: go.etcd.io/bbolt, desc: use package store}
        libp2p:
          files: ["$all", "!${base-path}/internal/transport/p2p/**"]
          deny:
            - {pkg: github.com/libp2p/, desc: use package transport}
        nats:
          files: ["$all", "!${base-path}/internal/{hub,transport/mailbox}/**"]
          deny:
            - {pkg: github.com/nats-io/, desc: use package transport}
        discordgo:
          files: ["$all", "!${base-path}/internal/face/discord/**"]
          deny:
            - {pkg: github.com/bwmarrin/discordgo, desc: only the face speaks to Discord}
        jsonrpc2:
          files: ["$all", "!${base-path}/internal/socket/**"]
          deny:
            - {pkg: github.com/sourcegraph/jsonrpc2, desc: use package client or api}
            - {pkg: encoding/json$, desc: it matches names in any case and takes duplicates}
