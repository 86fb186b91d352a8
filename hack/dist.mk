VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
DIST ?= dist

.PHONY: dist test-dist

# Release archives and their checksums.
dist:
	$(if $(findstring windows/,$(PLATFORMS)),$(install) zip)
	hack/dist.sh $(DIST) $(VERSION) $(PLATFORMS)

# The binary as users get it, outside the checkout, and a new module under the real cue command.
test-dist:
	$(install) cue git
	go mod download
	go test -count=1 -timeout 30m -tags dist ./test/dist/...
