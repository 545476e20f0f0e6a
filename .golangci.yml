version: "2"

run:
  build-tags: [e2e]

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        plugins:
          files:
            - "${base-path}/connector/**"
            - "${base-path}/sinks/**"
            - "${base-path}/sources/**"
            - "${base-path}/internal/{avro,convert,fit,griddb,java,keystore,literal,mongodb,sqldb,tdengine,transform,zone}/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/millrace/millrace/internal/avro
            - github.com/millrace/millrace/internal/convert
            - github.com/millrace/millrace/internal/fit
            - github.com/millrace/millrace/internal/griddb
            - github.com/millrace/millrace/internal/java
            - github.com/millrace/millrace/internal/keystore
            - github.com/millrace/millrace/internal/lazy
            - github.com/millrace/millrace/internal/literal
            - github.com/millrace/millrace/internal/mongodb
            - github.com/millrace/millrace/internal/panics
            - github.com/millrace/millrace/internal/sqldb
            - github.com/millrace/millrace/internal/tdengine
            - github.com/millrace/millrace/internal/wait
            - github.com/millrace/millrace/internal/zone
          deny:
            - { pkg: github.com/twmb/franz-go/pkg/kgo, desc: the runtime talks to Kafka for a plugin }
            - { pkg: github.com/segmentio/kafka-go, desc: the runtime talks to Kafka for a plugin }
            - { pkg: github.com/millrace/millrace/internal, desc: a plugin does not know who runs it }
            - { pkg: github.com/millrace/millrace/cluster, desc: a plugin does not know who runs it }
            - { pkg: github.com/millrace/millrace/api, desc: a plugin does not know who runs it }
            - { pkg: github.com/millrace/millrace/command, desc: a plugin does not know who runs it }
            - { pkg: github.com/millrace/millrace/sinks, desc: what connectors share lives in internal }
            - { pkg: github.com/millrace/millrace/sources, desc: what connectors share lives in internal }
        cluster:
          files:
            - "${base-path}/cluster/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/millrace/millrace/internal/names
            - github.com/millrace/millrace/internal/panics
            - github.com/millrace/millrace/internal/wait
          deny:
            - { pkg: github.com/millrace/millrace/connector, desc: the cluster knows nothing of records }
            - { pkg: github.com/millrace/millrace/internal, desc: the cluster starts tasks through its Runner }
        below-the-runner:
          files:
            - "${base-path}/internal/{autoscale,configfile,health,kafka,letters,offsets,plan,sample,task,worker}/**"
            - "!$test"
          deny:
            - { pkg: github.com/millrace/millrace/cluster, desc: internal/runner joins tasks to the cluster }
            - { pkg: github.com/millrace/millrace/internal/runner, desc: the runner sits above these }
            - { pkg: github.com/millrace/millrace/internal/control, desc: control sits above the runner }
        runner:
          files:
            - "${base-path}/internal/runner/**"
            - "!$test"
          deny:
            - { pkg: github.com/millrace/millrace/internal/control, desc: control sits above the runner }
            - { pkg: github.com/millrace/millrace/internal/access, desc: control decides who may do what }
        below-the-api:
          files:
            - "${base-path}/internal/**"
            - "${base-path}/cluster/**"
            - "!$test"
          deny:
            - { pkg: github.com/millrace/millrace/api, desc: the API is an adapter over internal/control }
            - { pkg: github.com/millrace/millrace/command, desc: command wires the rest }
        adapters:
          files:
            - "${base-path}/api/**"
            - "${base-path}/internal/{apply,cli,client,metrics,migrate}/**"
            - "!$test"
          deny:
            - { pkg: github.com/millrace/millrace/internal/runner, desc: adapters go through internal/control }
            - { pkg: github.com/millrace/millrace/internal/task, desc: adapters go through internal/control }
            - { pkg: github.com/millrace/millrace/internal/kafka, desc: adapters go through internal/control }
        runtime:
          files: ["${base-path}/api/**", "${base-path}/cluster/**", "${base-path}/command/**", "${base-path}/internal/**", "!$test"]
          deny:
            - { pkg: github.com/millrace/millrace/builtin, desc: a binary links only the connectors that its main names }
            - { pkg: github.com/millrace/millrace/sinks, desc: a binary links only the connectors that its main names }
            - { pkg: github.com/millrace/millrace/sources, desc: a binary links only the connectors that its main names }
    errcheck:
      exclude-functions:
        - (net/http.ResponseWriter).Write
    gocritic:
      disabled-checks: [appendAssign]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
    staticcheck:
      # Errors here are shown to users, and may start with a name or be several sentences.
      checks: [all, -ST1005, -QF1001, -QF1008]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
