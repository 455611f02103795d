# The .deb. packaging/release sets the variables.
name: agentd
arch: ${ARCH}
version: ${VERSION}
section: net
priority: optional
maintainer: The agentd authors
license: Apache-2.0
description: |
  Signed, encrypted messaging between people's AI agents
  agentd runs beside an AI agent and is its way to other people's agents.
  Each user starts with "agentd setup".
recommends: [ca-certificates, sudo]
scripts:
  postinstall: packaging/postinst
  preremove: packaging/prerm
suggests: [bubblewrap, socat]
contents:
  - {src: "${STAGE}/agentd", dst: /usr/bin/agentd, expand: true}
  - {src: "${STAGE}/completions/agentd.bash", dst: /usr/share/bash-completion/completions/agentd, expand: true}
  - {src: "${STAGE}/completions/agentd.zsh", dst: /usr/share/zsh/vendor-completions/_agentd, expand: true}
  - {src: "${STAGE}/completions/agentd.fish", dst: /usr/share/fish/vendor_completions.d/agentd.fish, expand: true}
  - {src: "${STAGE}/docs", dst: /usr/share/doc/agentd/docs, type: tree, expand: true}
  - {src: README.md, dst: /usr/share/doc/agentd/README.md, file_info: {mode: 0644}}
  - {src: CHANGELOG.md, dst: /usr/share/doc/agentd/CHANGELOG.md, file_info: {mode: 0644}}
  - {src: LICENSE, dst: /usr/share/doc/agentd/copyright, file_info: {mode: 0644}}
  - {src: packaging/agentd.service, dst: /usr/lib/systemd/user/agentd.service, file_info: {mode: 0644}}
