//go:build bench && linux

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

const (
	fleetModules, fleetNodes     = 30, 16
	schemaKinds, fieldsOfAKind   = 100, 60
	kindsOfAModule, fieldsOfNode = 4, 6
)

func manifest(name, rest string) string {
	return fmt.Sprintf("module: \"example.org/%s@v0\"\nlanguage: version: \"v0.15.0\"\nsource: kind: \"self\"\n%s", name, rest)
}

// providerSchemas has a file for each kind, in the form that cue get crd gives a provider's CRDs.
func providerSchemas() map[string]string {
	types := []string{"string", "string", "bool", "int & >=0", "[...string]", `{name!: string, policy?: {resolve?: "Always" | "IfNotPresent"}}`}
	files := map[string]string{"cue.mod/module.cue": manifest("provider", "")}
	for kind := range schemaKinds {
		var fields strings.Builder
		for i := range fieldsOfAKind {
			fmt.Fprintf(&fields, "\n\t\t\t// Setting %d of this kind. It says how the service treats the resource once that has been\n"+
				"\t\t\t// created, and a change to it is applied in the next maintenance window.\n\t\t\tsetting%[1]dOfKind%d?: %s\n", i, kind, types[i%len(types)])
		}
		files[fmt.Sprintf("kind%d.cue", kind)] = fmt.Sprintf(`package provider

#Kind%d: {
	apiVersion: "provider.example.org/v1"
	kind:       "Kind%[1]d"
	metadata!: {name!: string, namespace?: string, labels?: [string]: string, annotations?: [string]: string, ...}
	spec!: {
		deletionPolicy?: "Orphan" | "Delete"
		forProvider!: {
			region!: string
			tags?: [string]: string
%s
		}
	}
	status?: atProvider?: {id?: string, arn?: string}
}
`, kind, fields.String())
	}
	return files
}

// fleetModule has its own few kinds, and sets some fields of each.
func fleetModule(name string, index int, typed bool) map[string]string {
	head, dependency := "package main\n", ""
	if typed {
		head, dependency = head+"import \"example.org/provider\"\n", `deps: "example.org/provider@v0": {v: "v0.1.0", default: true}`
	}
	body := "#Input: {name: string, image: string, revision: string}\ninput: #Input\n"
	for node := range fleetNodes {
		kind := (index*3 + node%kindsOfAModule) % schemaKinds
		schema := fmt.Sprintf(`{apiVersion: "provider.example.org/v1", kind: "Kind%d"}`, kind)
		if typed {
			schema = fmt.Sprintf("provider.#Kind%d", kind)
		}
		var fields []string
		for i, value := range [fieldsOfNode]string{"input.image", `"standard"`, "true", "20", `["a", "b"]`, "name: input.name"} {
			fields = append(fields, fmt.Sprintf("setting%dOfKind%d: %s", i, kind, value))
		}
		body += fmt.Sprintf(`graph: nodes: n%d: object: %s & {
	metadata: name: "\(input.name)-%[1]d"
	spec: forProvider: {region: "eu-west-1", tags: revision: input.revision, %[3]s}
}
`, node, schema, strings.Join(fields, ", "))
	}
	return map[string]string{"cue.mod/module.cue": manifest(name, dependency), "main.cue": head + body}
}

// settled returns req with the objects that it gives observed, and ready.
func settled(t *testing.T, s *harness.Server, req *fnv1.RunFunctionRequest) *fnv1.RunFunctionRequest {
	rsp := s.Call(t, req)
	if len(rsp.GetDesired().GetResources()) != fleetNodes {
		t.Fatal(rsp)
	}
	for id, desired := range rsp.GetDesired().GetResources() {
		live := desired.GetResource()
		delete(live.GetFields()["metadata"].GetStructValue().GetFields(), "annotations")
		live.Fields["status"] = harness.Struct(t, `status: {conditions: [{type: Ready, status: "True"}, {type: Synced, status: "True"}]}`).GetFields()["status"]
		req.Observed.Resources[id] = &fnv1.Resource{Resource: live}
	}
	return req
}

// cpuTime is that of a server, of its workers, and of those that have ended.
func cpuTime(s *harness.Server) (total time.Duration) {
	const tick = 10 * time.Millisecond
	for _, pid := range append(s.Workers(), s.PID()) {
		data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // A worker may have just ended.
		if fields := strings.Fields(string(data[strings.LastIndexByte(string(data), ')')+1:])); len(fields) > 14 {
			for _, field := range fields[11:15] {
				var ticks time.Duration
				_, _ = fmt.Sscan(field, &ticks)
				total += ticks * tick
			}
		}
	}
	return total
}

func TestFleet(t *testing.T) {
	const clients, calls = 4, 300
	registry := harness.StartRegistry(t)
	registry.Publish(t, harness.WriteFiles(t, t.TempDir(), providerSchemas()), "v0.1.0")

	type fleet struct {
		name     string
		server   *harness.Server
		peak     func() memory
		requests []*fnv1.RunFunctionRequest
		times    []time.Duration
	}
	start := func(name string, modules int, typed bool) *fleet {
		f := &fleet{name: name, server: harness.Start(t, harness.Options{Env: []string{"CUE_REGISTRY=" + registry.Address}})}
		f.peak, f.requests = watchPeak(f.server), make([]*fnv1.RunFunctionRequest, modules)
		for i := range modules {
			path := fmt.Sprintf("m%d-of-%d-%t", i, modules, typed)
			registry.Publish(t, harness.WriteFiles(t, t.TempDir(), fleetModule(path, i, typed)), "v0.1.0")
			f.requests[i] = harness.Request(t, fmt.Sprintf("cueRef: {type: oci, ref: '%s/example.org/%s:v0.1.0'}", registry.Address, path), xr)
		}
		began := time.Now()
		inParallel(clients, modules, func(i int) { settled(t, f.server, f.requests[i-1]) })
		t.Logf("%s: the first calls took %s", name, time.Since(began))
		return f
	}
	fleets := []*fleet{start("30 with schemas", fleetModules, true), start("1 with schemas", 1, true), start("30 without", fleetModules, false)}
	for round := range 6 {
		for _, f := range fleets {
			before := cpuTime(f.server)
			inParallel(clients, calls, func(i int) { call(t, f.server, changed(f.requests[i%len(f.requests)])) })
			if each := (cpuTime(f.server) - before) / calls; round > 0 { // The first warms the workers up.
				f.times = append(f.times, each)
			} else {
				t.Logf("%s: %s a call while warming up", f.name, ms(each))
			}
		}
	}
	fmt.Println("| Modules | CPU for a call | Ratio of the first row to it | Peak memory |")
	for _, f := range fleets {
		fmt.Printf("| %s | %s | %.2f | %s |\n", f.name, ms(median(f.times)), float64(median(fleets[0].times))/float64(median(f.times)), f.peak())
	}
}
