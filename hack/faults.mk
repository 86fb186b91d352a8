FAULTS ?= 2000
XRS ?= 40
SEED ?= 0

.PHONY: faults chain long-tests

long-tests:
	$(install) kubernetes crossplane registry cue
	go build -o bin/faults/function-cuegraph .
	go test -c -tags e2e,faults -o bin/faults/faults.test ./test/e2e

run-long-test = FUNCTION_CUEGRAPH_BINARY=$(CURDIR)/bin/faults/function-cuegraph hack/control-plane.sh $(TOOLS)/bin bin/faults/faults.test -test.v -test.timeout 0

# Seeded faults in many XRs on a real control plane. It takes too long for CI.
# They come faster than the circuit breaker's default allows, and it would hide them from the function.
faults: long-tests
	BREAKER_REFILL_RATE=100 $(run-long-test) -test.run 'TestFaults/$(RUN)' -faults $(FAULTS) -xrs $(XRS) -seed $(SEED)

# How long 60 levels take on a real control plane.
chain: long-tests
	$(run-long-test) -test.run TestLongChain
