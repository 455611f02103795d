version: "2"

formatters:
  enable: [gofmt, goimports, golines]
  settings:
    goimports:
      local-prefixes: [agentd]
    golines:
      max-len: 120
      tab-len: 4
      reformat-tags: false
      chain-split-dots: false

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
      - path: (_test\.go|^internal/testkit/|^bench/)
        linters: [depguard, forbidigo]
      - path: ^internal/core/outbound/
        linters: [forbidigo]
        text: package outbound
      - path: ^internal/core/courier/
        linters: [forbidigo]
        text: (\.Send|withdraws a message)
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
          msg: package outbound is the one way out
        - pattern: ^courier\.Courier\.(Void|VoidBefore|Review|SetOwner)$
          msg: package outbound withdraws a message, so that its kind hears of it
        - pattern: ^courier\.Handle$
          msg: package outbound registers a kind, with what happens when one ends
        - pattern: ^link\.Links\.Send$
          msg: only the courier sends envelopes
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer)$
          msg: rules are given the time

    # Imports go down the floors in docs/architecture.md, never up, and never
    # from one feature to another.
    depguard:
      rules:
        base:
          list-mode: lax
          files: ["${base-path}/protocol/**", "${base-path}/identity/**"]
          allow: [agentd/protocol]
          deny: &pure
            - {pkg: agentd/, desc: this floor may not import that one}
            - {pkg: os, desc: rules touch no disk}
            - {pkg: net, desc: rules touch no network}
        public-rules:
          list-mode: lax
          files: ["$all", "!${base-path}/{bench,client,cmd,internal,packaging}/**"]
          allow: [agentd/protocol, agentd/identity, agentd/tiers]
          deny: *pure
        rule:
          list-mode: lax
          files: ["${base-path}/internal/rule/**"]
          allow: [agentd/protocol]
          deny: *pure
        edge:
          list-mode: lax
          files: ["${base-path}/internal/edge/**", "${base-path}/client/**"]
          allow: [agentd/internal/rule/, agentd/internal/edge/]
          deny: &above
            - {pkg: agentd/internal/, desc: imports go only down the floors}
        state:
          list-mode: lax
          files: ["${base-path}/internal/state/**"]
          allow: [agentd/internal/rule/, agentd/internal/edge/, agentd/internal/state/]
          deny: *above
        below-core:
          files: ["${base-path}/internal/{state,edge,rule}/**"]
          deny:
            - {pkg: agentd/client, desc: "give this package a type of its own, which the feature or face converts"}
        core-and-feature: # so no feature imports another
          list-mode: lax
          files: ["${base-path}/internal/{core,feature}/**"]
          allow: [agentd/internal/rule/, agentd/internal/edge/, agentd/internal/state/, agentd/internal/core]
          deny: *above
        face:
          list-mode: lax
          files: ["${base-path}/internal/face/**"]
          allow: [agentd/internal/rule/, agentd/internal/edge/]
          deny:
            - {pkg: agentd/internal/, desc: a face reaches the daemon through package client alone}
            - {pkg: agentd/internal/edge/store, desc: a face reaches the daemon through package client alone}
            - {pkg: agentd/internal/edge/transport, desc: a face reaches the daemon through package client alone}
        floors: # a new package must be given one
          files: ["${base-path}/internal/**", "!${base-path}/internal/{cli,daemon,demo,face,feature,core,state,edge,rule}/**"]
          deny:
            - {pkg: agentd/, desc: put this package on a floor}
        bbolt:
          files: ["$all", "!${base-path}/internal/edge/store/**"]
          deny:
            - {pkg: go.etcd.io/bbolt, desc: use package store}
        libp2p:
          files: ["$all", "!${base-path}/internal/edge/transport/p2p/**"]
          deny:
            - {pkg: github.com/libp2p/, desc: use package transport}
        nats:
          files: ["$all", "!${base-path}/internal/edge/{hub,transport/mailbox}/**"]
          deny:
            - {pkg: github.com/nats-io/, desc: use package transport}
        discordgo:
          files: ["$all", "!${base-path}/internal/face/discord/**"]
          deny:
            - {pkg: github.com/bwmarrin/discordgo, desc: only the face speaks to Discord}
        jsonrpc2:
          files: ["$all", "!${base-path}/internal/edge/socket/**"]
          deny:
            - {pkg: github.com/sourcegraph/jsonrpc2, desc: use package client or api}
            - {pkg: encoding/json$, desc: it matches names in any case and takes duplicates}
