FAULTS ?= 2000
XRS ?= 40
SEED ?= 0

.PHONY: faults

# Seeded faults in many XRs on a real control plane. It takes too long for CI.
# They come faster than the circuit breaker's default allows, and it would hide them from the function.
faults:
	$(install) kubernetes crossplane registry cue
	go build -o bin/faults/function-cuegraph .
	go test -c -tags e2e,faults -o bin/faults/faults.test ./test/e2e
	BREAKER_REFILL_RATE=100 FUNCTION_CUEGRAPH_BINARY=$(CURDIR)/bin/faults/function-cuegraph hack/control-plane.sh $(TOOLS)/bin \
		bin/faults/faults.test -test.v -test.timeout 0 -test.run 'TestFaults/$(RUN)' -faults $(FAULTS) -xrs $(XRS) -seed $(SEED)
