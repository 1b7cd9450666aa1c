version: "2"
linters:
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errorlint:
      errorf: false
    usestdlibvars:
      http-method: false
    depguard:
      rules:
        ringbuf:
          files: ["**/ringbuf/**", "!$test"]
          deny: [{ pkg: github.com/tidegate/tidegate, desc: ringbuf imports nothing of ours }]
        ratecontrol-and-sinks:
          files: ["**/ratecontrol/**", "**/sinks/**"]
          deny:
            - { pkg: github.com/tidegate/tidegate/gateway, desc: only ringbuf is below }
            - { pkg: github.com/tidegate/tidegate/loadgen, desc: only ringbuf is below }
        ratecontrol:
          files: ["**/ratecontrol/**"]
          deny: [{ pkg: github.com/tidegate/tidegate/sinks, desc: only ringbuf is below }]
        sinks:
          files: ["**/sinks/**"]
          deny: [{ pkg: github.com/tidegate/tidegate/ratecontrol, desc: only ringbuf is below }]
        gateway:
          files: ["**/gateway/**"]
          deny: [{ pkg: github.com/tidegate/tidegate/loadgen, desc: loadgen is above }]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
