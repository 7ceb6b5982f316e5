version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - revive
    - unconvert
    - unparam
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: _test\.go
        linters: [unparam]
      - path: _test\.go
        linters: [modernize]
        text: stringsbuilder
      # Methods that satisfy an interface are documented on the interface.
      - linters: [revive]
        text: "exported method .* should have comment"
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/ganglion/ganglion]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
