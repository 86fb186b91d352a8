# Programs that tests need are installed once, outside the checkout.
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/function-cuegraph-tools
export PATH := $(TOOLS)/bin:$(PATH):/usr/sbin:/sbin
install = hack/install-tools.sh $(TOOLS)

# The build tags of the suites that need more than Go.
TAGS = sources,browser,crossplane,e2e,dist

.PHONY: build test lint test-sources test-browser

build:
	CGO_ENABLED=0 go build -o bin/function-cuegraph .

test:
	go test ./...

lint:
	$(install) golangci-lint
	$(TOOLS)/bin/golangci-lint run ./...
	go vet -tags $(TAGS) ./...

# Against a real registry, Git server and sshd.
test-sources:
	$(install) registry git sshd zip cue oras
	go test -count=1 -tags sources ./test/sources/...

# The form, in a real browser.
test-browser:
	$(install) chromium
	go test -count=1 -tags browser ./test/browser/...

include hack/*.mk
