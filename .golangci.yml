version: "2"

run:
  build-tags: [sources, browser, crossplane, e2e, dist, bench, faults]
  allow-serial-runners: true

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      rules:
        no-cue:
          files: ["**/fn/*.go", "**/internal/engine/*.go", "**/internal/graph/*.go", "**/internal/ready/*.go", "**/internal/object/*.go"]
          deny:
            - {pkg: cuelang.org/go, desc: CUE values stay behind internal/render}
        no-protocol:
          files: ["**/internal/**/*.go", "!$test"]
          deny:
            - {pkg: github.com/crossplane/function-sdk-go/proto, desc: protocol types stay inside fn}
        no-network:
          files: ["**/internal/render/*.go", "**/internal/trim/*.go", "**/internal/graph/*.go", "**/internal/ready/*.go"]
          deny:
            - {pkg: net, desc: evaluation and planning touch no network}
            - {pkg: github.com/functioncuegraph/function-cuegraph/internal/source, desc: data flows from source to render to graph}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/functioncuegraph/function-cuegraph]
