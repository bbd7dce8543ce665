version: "2"

run:
  timeout: 30m
  # Several checkouts may lint at once.
  allow-serial-runners: true

linters:
  default: none
  enable:
  # Mistakes. `go vet` runs apart, in `make lint`.
  - bodyclose
  - durationcheck
  - errcheck
  - errorlint
  - ineffassign
  - loggercheck
  - makezero
  - nilerr
  - nilnesserr
  - staticcheck
  # Dead code.
  - unconvert
  - unparam
  - unused
  - wastedassign
  # Shape.
  - depguard
  - funlen
  - gocognit
  - importas
  # Idiom.
  - copyloopvar
  - gocritic
  - intrange
  - misspell
  - modernize
  - nolintlint
  - revive
  - thelper
  - usestdlibvars
  - usetesting

  settings:
    depguard:
      rules:
        # Tests are exempt, so that they can use kube-scheduler's pod and node builders.
        pure-core:
          files: ["**/pkg/topology/**", "**/pkg/podgang/**", "**/internal/scheduler/placement/**", "!$test"]
          deny:
          - {pkg: k8s.io/client-go, desc: the core takes values and has no client}
          - {pkg: coppice.dev/coppice/pkg/client, desc: the core takes values and has no client}
          - {pkg: k8s.io/kube-scheduler, desc: only pkg/plugins knows the scheduler framework}
          - {pkg: k8s.io/kubernetes, desc: only pkg/plugins knows the scheduler framework}
          - {pkg: coppice.dev/coppice/pkg/plugins, desc: imports point from the shell to the core}
          - {pkg: coppice.dev/coppice/internal/workload, desc: imports point from the shell to the core}
          - {pkg: coppice.dev/coppice/internal/manager/operator, desc: imports point from the shell to the core}
        # A mistake that the observer shared with the product would pass unseen.
        independent-observer:
          list-mode: strict
          files: ["**/test/chaos/observer/**"]
          allow:
          - $gostd
          - k8s.io/api
          - k8s.io/apimachinery
          - k8s.io/client-go/dynamic$
          - k8s.io/utils/ptr
          - sigs.k8s.io/yaml
          - github.com/google/go-cmp
          - coppice.dev/coppice/pkg/apis/grove/v1alpha1
        no-fake-clients:
          files: ["$all"]
          deny:
          - {pkg: k8s.io/client-go/kubernetes/fake, desc: "test on a real API server, with test/harness"}
          - {pkg: k8s.io/client-go/dynamic/fake, desc: "test on a real API server, with test/harness"}
    errcheck:
      exclude-functions:
      # Progress for people, and tidying up where nothing could be done about a failure.
      - fmt.Fprint
      - fmt.Fprintf
      - fmt.Fprintln
      - os.Remove
      - (io.Closer).Close
      - (io.ReadCloser).Close
      - (net.Listener).Close
      - (*os.File).Close
    funlen:
      lines: 60
      statements: -1
    gocognit:
      min-complexity: 30
    importas:
      alias:
      - {pkg: k8s.io/api/core/v1, alias: corev1}
      - {pkg: k8s.io/apimachinery/pkg/apis/meta/v1, alias: metav1}
      - {pkg: k8s.io/apimachinery/pkg/api/errors, alias: apierrors}
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
      - name: blank-imports
      - name: context-as-argument
        arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
      - name: early-return
      - name: error-naming
      - name: error-return
      - name: error-strings
      - name: file-length-limit
        arguments: [{max: 500, skipComments: true, skipBlankLines: true}]
      - name: indent-error-flow
      - name: package-comments
      - name: receiver-naming
      - name: redefines-builtin-id
      - name: superfluous-else
      - name: unused-parameter
      - name: var-naming
    thelper:
      test: {begin: false}
      tb: {begin: false, name: false}

  exclusions:
    generated: strict
    rules:
    # A table of cases is long without being hard to read, and a fixture's
    # argument tells the reader something even if it never varies.
    - {path: _test\.go, linters: [funlen, unparam]}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [coppice.dev/coppice]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
