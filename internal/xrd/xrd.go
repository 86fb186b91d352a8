// Package xrd writes the CompositeResourceDefinition of a module, from #API, #Input and #Status.
//
// The schema is never stricter than the CUE: what OpenAPI cannot say, and whatever depends on another
// field, is left open, since the function still enforces it. A default is written only where filling
// it in cannot change what the module gives.
package xrd

import (
	"context"
	"slices"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/token"
	"go.yaml.in/yaml/v2"

	"github.com/functioncuegraph/function-cuegraph/internal/module"
	"github.com/functioncuegraph/function-cuegraph/internal/object"
	"github.com/functioncuegraph/function-cuegraph/internal/reason"
	"github.com/functioncuegraph/function-cuegraph/internal/render"
	"github.com/functioncuegraph/function-cuegraph/internal/uischema"
	"github.com/functioncuegraph/function-cuegraph/internal/uischema/annotate"
	"github.com/functioncuegraph/function-cuegraph/internal/worker"
)

// maxBytes keeps an XRD, and the CRD made from it, within what etcd stores.
const maxBytes = 3 << 19

// Options are what an XRD depends on beside the module.
type Options struct {
	// API has the names that replace the module's own.
	API API
	// InputPath and Input are the step's. InputPath is empty for spec.
	InputPath object.Path
	Input     object.Object
}

// A Definition is an XRD.
type Definition struct {
	API  API
	YAML []byte
	// Warnings are the module's.
	Warnings []string
}

// Annotated returns the XRD with the UI schemas, from the most general to the most specific, under key.
func (d Definition) Annotated(key string, schemas []uischema.File) ([]byte, error) {
	return annotate.Definitions(uischema.File{Name: "the XRD", Data: d.YAML}, key, schemas...)
}

var task = worker.Define("xrd", generate)

// Generate returns the XRD of m. An error is InputInvalid if the options are at fault.
func Generate(ctx context.Context, pool *worker.Pool, m *module.Module, o Options) (Definition, error) {
	return task.Run(ctx, pool, m, o)
}

func generate(p *render.Program, o Options) (Definition, error) {
	api, err := readAPI(p.Root(), o.API)
	if err != nil {
		return Definition{}, err
	}
	if err := p.CheckSchemas(); err != nil {
		return Definition{}, err
	}
	w := &walker{index: newIndex(p), root: p.Root(), shared: map[token.Pos]bool{}}
	spec, err := w.specSchema(p, api, o)
	if err != nil {
		return Definition{}, err
	}
	root := &schema{Type: "object", Properties: map[string]*schema{"spec": spec}}
	root.Description = describe(p.Root().LookupPath(cue.MakePath(cue.Def("#API"))).Doc())
	if status := w.statusSchema(p); status != nil {
		root.Properties["status"] = status
	}
	if w.err != nil {
		return Definition{}, w.err
	}

	text, err := yaml.Marshal(manifest(api, root))
	if len(text) > maxBytes {
		return Definition{}, reason.Errorf(reason.LimitExceeded,
			"the XRD would be %d KiB, over the limit of %d KiB. Declare the schema's largest fields as {...}", len(text)>>10, maxBytes>>10)
	}
	return Definition{API: api, YAML: text, Warnings: p.Info.Warnings}, err
}

func (w *walker) specSchema(p *render.Program, api API, o Options) (*schema, error) {
	if len(o.InputPath) > 0 && o.InputPath[0] != "spec" {
		return nil, reason.Errorf(reason.InputInvalid, "the step's inputPath is %s, but an XRD can only describe spec and what lies in it", o.InputPath)
	}
	input := anything()
	if v := p.Schema(); v.Exists() {
		input = w.walk(v, position{inDefinition: slices.ContainsFunc(v.Path().Selectors(), cue.Selector.IsDefinition)})
	}
	if !input.is(cue.StructKind) {
		return nil, reason.Errorf(reason.ModuleInvalid, "%s: the input's schema accepts no object, so no XR can satisfy it. Make #Input a struct", render.Place(p.Schema().Pos()))
	}

	filled := map[string]any{"name": ""}
	if api.Scope == Namespaced {
		filled["namespace"] = ""
	}
	input = supplied(supplied(input, object.New(filled).Value()), o.Input.Value())
	input.kinds = cue.StructKind
	for _, name := range slices.Backward(o.InputPath[min(1, len(o.InputPath)):]) {
		input.derived, input.marked = false, false
		input = &shape{kinds: cue.StructKind, fields: []field{{name: name, presence: regular, shape: input}}}
	}

	spec := writer{walker: w}.schema(input, object.Path{"spec"})
	if spec.AdditionalProperties != nil { // Crossplane adds properties here, so it drops the map's schema.
		spec.AdditionalProperties, spec.Open = nil, true
	}
	spec.MinProperties, spec.MaxProperties = nil, nil
	return spec, nil
}

// supplied returns s for a value of which the function itself gives a part.
func supplied(s *shape, given object.Value) *shape {
	if given.Kind() != object.Struct {
		return both(s, unknown())
	}
	copied := *s
	copied.fields, copied.derived, copied.size = slices.Clone(s.fields), true, interval{}
	for i, f := range s.fields {
		if v := given.Get(f.name); v.Exists() {
			copied.fields[i].shape = supplied(f.shape, v)
		}
	}
	return &copied
}

func manifest(api API, root *schema) yaml.MapSlice {
	apiVersion := "apiextensions.crossplane.io/v2"
	if api.Scope == LegacyCluster { // v2 refuses that scope.
		apiVersion = "apiextensions.crossplane.io/v1"
	}
	return yaml.MapSlice{
		{Key: "apiVersion", Value: apiVersion},
		{Key: "kind", Value: "CompositeResourceDefinition"},
		{Key: "metadata", Value: map[string]string{"name": api.Name()}},
		{Key: "spec", Value: yaml.MapSlice{
			{Key: "scope", Value: api.Scope},
			{Key: "group", Value: api.Group},
			{Key: "names", Value: map[string]string{"kind": api.Kind, "plural": api.Plural}},
			{Key: "versions", Value: []yaml.MapSlice{{
				{Key: "name", Value: api.Version},
				{Key: "served", Value: true},
				{Key: "referenceable", Value: true},
				{Key: "schema", Value: map[string]*schema{"openAPIV3Schema": root}},
			}}},
		}},
	}
}
