package engine

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/functioncuegraph/function-cuegraph/input/v1beta1"
	"github.com/functioncuegraph/function-cuegraph/internal/graph"
	"github.com/functioncuegraph/function-cuegraph/internal/object"
	"github.com/functioncuegraph/function-cuegraph/internal/reason"
	"github.com/functioncuegraph/function-cuegraph/internal/source"
)

// A step is a valid v1beta1.Input.
type step struct {
	name       string
	ref        source.Ref
	pullSecret *v1beta1.SecretRef
	inputPath  object.Path
	input      object.Object
}

func (s step) annotation() string { return cmp.Or(s.name, "default") }

var validName = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9_.]{0,62}$`)

// nameOf reads the step's name alone, which the conditions need even if the rest is invalid.
func nameOf(input object.Object) string {
	if name := input.Get("spec", "name").Text(); name != "" && validName.MatchString(name) {
		return name
	}
	return ""
}

// readStep validates the step's input, since Crossplane does not. It lists every problem at once.
func (c *call) readStep() error {
	if len(c.req.Input) == 0 && c.req.Module == nil {
		return reason.Errorf(reason.InputInvalid,
			"the pipeline step has no input. In the Composition, give it one with apiVersion %s, kind %s and spec.cueRef", v1beta1.APIVersion, v1beta1.Kind)
	}
	var r stepReader
	input := c.req.Input
	r.fields(input, "", "apiVersion", "kind", "metadata", "spec")
	r.oneOf(input, "apiVersion", v1beta1.APIVersion)
	r.oneOf(input, "kind", v1beta1.Kind)
	r.fields(input, "spec", "cueRef", "inputPath", "input", "prune", "name")
	if c.req.Module == nil {
		c.readCueRef(&r)
	}

	var err error
	if c.step.inputPath, err = object.ParsePath(cmp.Or(r.text(input, "spec.inputPath"), "spec")); err != nil {
		r.addf("spec.inputPath: %v", err)
	}
	c.step.input = r.at(input, "spec.input", object.Struct).Object()
	c.state.Prune = graph.Prune(cmp.Or(r.oneOf(input, "spec.prune", "WhenReady", "Always", "Never"), "WhenReady"))
	if name := r.text(input, "spec.name"); name != c.step.name {
		r.addf("spec.name begins a condition's type, so it must be a letter and then up to 62 letters, digits, '-', '_' or '.'")
	}

	if len(r.problems) > 0 {
		slices.Sort(r.problems)
		return reason.Errorf(reason.InputInvalid, "the pipeline step's input is invalid: %s. Correct it in the Composition", reason.List(slices.Compact(r.problems), "; "))
	}
	if id, found := c.state.Clash(); found {
		return reason.Errorf(reason.InputInvalid,
			"an earlier step of this function, which sent %q, also goes by the name %q. In the Composition, give each step its own spec.name", id, c.state.Step)
	}
	return nil
}

func (c *call) readCueRef(r *stepReader) {
	input := c.req.Input
	r.fields(input, "spec.cueRef", "type", "ref", "path", "pullSecretRef")
	c.step.ref = source.Ref{
		Type: source.Type(r.oneOf(input, "spec.cueRef.type", "oci", "git", "configmap", "inline", "embedded")),
		Ref:  r.text(input, "spec.cueRef.ref"),
		Path: r.text(input, "spec.cueRef.path"),
	}
	r.require(input, "spec.cueRef.type", "spec.cueRef.ref")
	if r.fields(input, "spec.cueRef.pullSecretRef", "name", "namespace") {
		r.require(input, "spec.cueRef.pullSecretRef.name")
		c.step.pullSecret = &v1beta1.SecretRef{
			Name:      r.text(input, "spec.cueRef.pullSecretRef.name"),
			Namespace: r.text(input, "spec.cueRef.pullSecretRef.namespace"),
		}
	}
}

// A stepReader reads fields by their dotted paths, and collects what is wrong with them.
type stepReader struct{ problems []string }

func (r *stepReader) addf(format string, args ...any) {
	r.problems = append(r.problems, fmt.Sprintf(format, args...))
}

func get(input object.Object, path string) object.Value {
	if path == "" {
		return input.Value()
	}
	return input.Get(strings.Split(path, ".")...)
}

func (r *stepReader) at(input object.Object, path string, want object.Kind) object.Value {
	v := get(input, path)
	if v.Exists() && v.Kind() != want {
		r.addf("%s must be %s", path, map[object.Kind]string{object.String: "a string", object.Struct: "an object"}[want])
		return object.Value{}
	}
	return v
}

func (r *stepReader) text(input object.Object, path string) string {
	return r.at(input, path, object.String).Text()
}

func (r *stepReader) require(input object.Object, paths ...string) {
	for _, path := range paths {
		if v := get(input, path); !v.Exists() || v.Is("") {
			r.addf("%s is required", path)
		}
	}
}

// fields checks an object's fields, and reports whether there is such an object.
func (r *stepReader) fields(input object.Object, path string, known ...string) bool {
	v := r.at(input, path, object.Struct)
	for name := range v.Fields() {
		if !slices.Contains(known, name) {
			r.addf("%s is an unknown field (the fields there are %s)", strings.TrimPrefix(path+"."+name, "."), strings.Join(known, ", "))
		}
	}
	return v.Exists()
}

// oneOf reads an enumerated value in any letter case.
func (r *stepReader) oneOf(input object.Object, path string, options ...string) string {
	text := r.text(input, path)
	if at := slices.IndexFunc(options, func(option string) bool { return strings.EqualFold(option, text) }); at >= 0 {
		return options[at]
	}
	if text != "" {
		r.addf("%s is %.64q, but must be %s", path, text, strings.Join(options, " or "))
	}
	return ""
}
