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
    misspell:
      ignore-rules: [mosquitto]
    usestdlibvars:
      http-method: false
    depguard:
      # Each folder is denied the whole module but for its allow-list. "$" ends an exact path; the rest are prefixes.
      rules:
        ringbuf:
          files: ["${config-path}/ringbuf/**"]
          list-mode: lax
          allow:
            - github.com/tidegate/tidegate/ringbuf$
            - github.com/tidegate/tidegate/ringbuf/
          deny: [{ pkg: github.com/tidegate/tidegate, desc: "ringbuf imports nothing of ours" }]
        ratecontrol:
          files: ["${config-path}/ratecontrol/**"]
          list-mode: lax
          allow:
            - github.com/tidegate/tidegate/ringbuf$
            - github.com/tidegate/tidegate/ringbuf/
            - github.com/tidegate/tidegate/ratecontrol$
            - github.com/tidegate/tidegate/ratecontrol/
          deny: [{ pkg: github.com/tidegate/tidegate, desc: "ratecontrol may import only ringbuf" }]
        sinks:
          files: ["${config-path}/sinks/**"]
          list-mode: lax
          allow:
            - github.com/tidegate/tidegate/ringbuf$
            - github.com/tidegate/tidegate/ringbuf/
            - github.com/tidegate/tidegate/sinks$
            - github.com/tidegate/tidegate/sinks/
          deny: [{ pkg: github.com/tidegate/tidegate, desc: "sinks may import only ringbuf" }]
        gateway:
          files: ["${config-path}/gateway/**"]
          list-mode: lax
          allow:
            - github.com/tidegate/tidegate/ringbuf$
            - github.com/tidegate/tidegate/ringbuf/
            - github.com/tidegate/tidegate/ratecontrol$
            - github.com/tidegate/tidegate/ratecontrol/
            - github.com/tidegate/tidegate/sinks$
            - github.com/tidegate/tidegate/sinks/
            - github.com/tidegate/tidegate/gateway$
            - github.com/tidegate/tidegate/gateway/
          deny: [{ pkg: github.com/tidegate/tidegate, desc: "gateway may import only ringbuf, ratecontrol and sinks" }]
        # Within gateway: api -> intake, queryhost -> stream -> lane. durable serves the last two through their interfaces.
        below-gateway:
          files: ["${config-path}/gateway/internal/**", "${config-path}/gateway/queries/**", "${config-path}/gateway/source/**", "${config-path}/gateway/stats/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/tidegate/tidegate/gateway$, desc: gateway only wires these up }]
        lane:
          files: ["${config-path}/gateway/internal/lane/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/tidegate/tidegate/gateway/internal/stream, desc: it lies above lane }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/durable, desc: it lies above lane }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/journal, desc: it lies above lane }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/intake, desc: it lies above lane }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/queryhost, desc: it lies above lane }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/api, desc: it lies above lane }
        stream:
          files: ["${config-path}/gateway/internal/stream/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/tidegate/tidegate/gateway/internal/durable, desc: it lies above stream }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/journal, desc: it lies above stream }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/intake, desc: it lies above stream }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/queryhost, desc: it lies above stream }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/api, desc: it lies above stream }
        durable:
          files: ["${config-path}/gateway/internal/durable/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/tidegate/tidegate/gateway/internal/intake, desc: it lies above durable }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/queryhost, desc: it lies above durable }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/api, desc: it lies above durable }
        intake:
          files: ["${config-path}/gateway/internal/intake/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/tidegate/tidegate/gateway/internal/durable, desc: it lies above intake }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/journal, desc: it lies above intake }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/queryhost, desc: it lies above intake }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/api, desc: it lies above intake }
        queryhost:
          files: ["${config-path}/gateway/internal/queryhost/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/tidegate/tidegate/gateway/internal/durable, desc: it lies above queryhost }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/journal, desc: it lies above queryhost }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/intake, desc: it lies above queryhost }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/api, desc: it lies above queryhost }
        api:
          files: ["${config-path}/gateway/internal/api/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/tidegate/tidegate/gateway/internal/durable, desc: api reaches the disk through a stream }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/journal, desc: api reaches the disk through a stream }
        loadgen:
          files: ["${config-path}/loadgen/**"]
          list-mode: lax
          allow:
            - github.com/tidegate/tidegate/ringbuf$
            - github.com/tidegate/tidegate/ringbuf/
            - github.com/tidegate/tidegate/ratecontrol$
            - github.com/tidegate/tidegate/ratecontrol/
            - github.com/tidegate/tidegate/sinks$
            - github.com/tidegate/tidegate/sinks/
            - github.com/tidegate/tidegate/gateway$
            - github.com/tidegate/tidegate/gateway/
            - github.com/tidegate/tidegate/loadgen$
            - github.com/tidegate/tidegate/loadgen/
          deny: [{ pkg: github.com/tidegate/tidegate, desc: "loadgen may import only ringbuf, ratecontrol, sinks and gateway" }]
        cmd:
          files: ["${config-path}/cmd/tidegate/**"]
          list-mode: lax
          allow:
            - github.com/tidegate/tidegate/ringbuf$
            - github.com/tidegate/tidegate/ringbuf/
            - github.com/tidegate/tidegate/ratecontrol$
            - github.com/tidegate/tidegate/ratecontrol/
            - github.com/tidegate/tidegate/sinks$
            - github.com/tidegate/tidegate/sinks/
            - github.com/tidegate/tidegate/gateway$
            - github.com/tidegate/tidegate/gateway/
            - github.com/tidegate/tidegate/loadgen$
            - github.com/tidegate/tidegate/loadgen/
            - github.com/tidegate/tidegate/cmd/tidegate$
            - github.com/tidegate/tidegate/cmd/tidegate/
          deny: [{ pkg: github.com/tidegate/tidegate, desc: "cmd may import only the five library folders" }]
        docs:
          files: ["${config-path}/docs/**"]
          list-mode: lax
          deny: [{ pkg: github.com/tidegate/tidegate, desc: "the examples in docs use the program from outside" }]
        other-folders:
          files:
            - $all
            - "!${config-path}/ringbuf/**"
            - "!${config-path}/ratecontrol/**"
            - "!${config-path}/sinks/**"
            - "!${config-path}/gateway/**"
            - "!${config-path}/loadgen/**"
            - "!${config-path}/cmd/tidegate/**"
            - "!${config-path}/docs/**"
          list-mode: lax
          deny: [{ pkg: github.com/tidegate/tidegate, desc: "this folder has no import rule" }]
        # No I/O, no JSON and no other module.
        pure-ratecontrol:
          files: ["${config-path}/ratecontrol/**", "!$test"]
          list-mode: strict
          allow: [bytes$, cmp$, errors$, iter$, maps$, math$, math/, slices$, sort$, strconv$, strings$, time$, github.com/tidegate/tidegate/]
        pure-ringbuf:
          files: ["${config-path}/ringbuf/**", "!$test"]
          list-mode: strict
          allow: [bytes$, cmp$, errors$, iter$, math$, math/, slices$, sync$, sync/atomic$, time$, unsafe$, github.com/tidegate/tidegate/]
        test-only:
          files: ["!$test", "!${config-path}/**/testdata/**"]
          list-mode: lax
          deny:
            - { pkg: github.com/nats-io/nats-server, desc: only tests run a broker }
            - { pkg: github.com/twmb/franz-go/pkg/kfake, desc: only tests run a broker }
            - { pkg: github.com/tidegate/tidegate/sinks/natsconn/testdata, desc: it is for tests }
            - { pkg: github.com/tidegate/tidegate/gateway/internal/journal/fakedisk, desc: it is for tests }
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
