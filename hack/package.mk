VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
DIST ?= dist
ARCHS ?= amd64 arm64

# A crossplane command that is on PATH already saves building one, which takes minutes.
need-crossplane = command -v crossplane >/dev/null || $(install) crossplane

.PHONY: generate xpkg publish test-xpkg

# Deepcopy methods, the annotated Input CRD, and the examples' XRDs.
generate:
	$(install) controller-gen
	hack/generate.sh

# The function's package, one file for each of ARCHS.
xpkg:
	$(need-crossplane)
	hack/xpkg.sh $(DIST) $(VERSION) $(ARCHS)

# make publish REPOSITORY=registry.example.org/function-cuegraph VERSION=v0.1.0
publish:
	@test -n "$(REPOSITORY)" || { echo "say where: make publish REPOSITORY=registry.example.org/function-cuegraph VERSION=v0.1.0" >&2; exit 2; }
	@echo "$(VERSION)" | grep -Eq '^v?[0-9]+\.[0-9]+\.[0-9]+(-[-.0-9A-Za-z]+)?$$' || { echo "a package's tag is a semantic version, and $(VERSION) is not: add VERSION=v0.1.0" >&2; exit 2; }
	$(MAKE) xpkg
	crossplane xpkg push $(ARCHS:%=--package-files $(DIST)/function-cuegraph-%.xpkg) $(REPOSITORY):$(VERSION)

# Both kinds of package, with the real crossplane command and a registry on loopback.
test-xpkg:
	$(install) crossplane registry cue git
	go test -count=1 -timeout 30m -tags crossplane ./test/xpkg/...
