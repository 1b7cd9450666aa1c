# goreleaser release --snapshot --clean
# builds the archives and their checksums into dist/. See docs/getting-started/install.md.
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
      - CONTRIBUTING.md
      - docs
      - src: cmd/tidegate/completions/*
        dst: completions
        strip_parent: true
      - src: .licenses
        dst: licenses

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
