# goreleaser release --snapshot --clean
# builds the archives, the Debian packages and their checksums into dist/. See docs/getting-started/install.md.
version: 2
project_name: tidegate

before:
  hooks: [sh .ci/licenses]

builds:
  - main: ./cmd/tidegate
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.releaseVersion=v{{ .Version }}"]

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    wrap_in_directory: true
    files:
      - README.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs
      - src: cmd/tidegate/completions/*
        dst: completions
        strip_parent: true
      - src: .licenses
        dst: licenses

nfpms:
  - formats: [deb]
    maintainer: The Tidegate project
    section: net
    description: |-
      Ingestion gateway for streams whose rate oscillates
      It has each record processed within one deadline, or accounts for it.
    dependencies: [adduser]
    recommends: [ca-certificates]
    contents:
      - {src: docs/deploy/tidegate.service, dst: /usr/lib/systemd/system/tidegate.service}
      - {src: docs/deploy/tidegate.socket, dst: /usr/lib/systemd/system/tidegate.socket}
      - {src: docs/deploy/tidegate.yaml, dst: /etc/tidegate/tidegate.yaml, type: config|noreplace, file_info: {mode: 0640}}
      - {src: cmd/tidegate/completions/tidegate.bash, dst: /usr/share/bash-completion/completions/tidegate}
      - {src: cmd/tidegate/completions/_tidegate, dst: /usr/share/zsh/vendor-completions/_tidegate}
      - {src: cmd/tidegate/completions/tidegate.fish, dst: /usr/share/fish/vendor_completions.d/tidegate.fish}
      - {src: README.md, dst: /usr/share/doc/tidegate/README.md}
      - {src: CHANGELOG.md, dst: /usr/share/doc/tidegate/CHANGELOG.md}
      - {src: docs, dst: /usr/share/doc/tidegate/docs, type: tree}
      - {src: .licenses, dst: /usr/share/doc/tidegate/licenses, type: tree}
    scripts:
      postinstall: docs/deploy/deb/postinst
      preremove: docs/deploy/deb/prerm

checksum:
  name_template: checksums.txt

# Without a remote, GoReleaser does not know the commit. --version reads it from Go's build information.
snapshot:
  version_template: "{{ .Version }}-snapshot"

# Building must not need a forge or a token.
release:
  disable: true
changelog:
  disable: true
