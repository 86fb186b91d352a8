package xrd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/functioncuegraph/function-cuegraph/internal/reason"
	"github.com/functioncuegraph/function-cuegraph/internal/render"
)

// The scopes of an XR.
const (
	Namespaced    = "Namespaced"
	Cluster       = "Cluster"
	LegacyCluster = "LegacyCluster"
)

// An API names the kind that an XRD defines.
type API struct{ Group, Kind, Version, Plural, Scope string }

// Name is the XRD's.
func (a API) Name() string { return a.Plural + "." + a.Group }

// APIVersion is an XR's.
func (a API) APIVersion() string { return a.Group + "/" + a.Version }

// Check says what Kubernetes would refuse among the names that are set.
func (a API) Check() error {
	var problems []string
	check := func(name, value string, ok bool, want string) {
		if value != "" && !ok {
			problems = append(problems, fmt.Sprintf("the %s %.80q must be %s", name, value, want))
		}
	}
	label := func(text string) bool { return len(validation.IsDNS1035Label(text)) == 0 }
	check("group", a.Group, len(validation.IsDNS1123Subdomain(a.Group)) == 0 && strings.Contains(a.Group, "."), "a domain in lower case, such as platform.example.org")
	check("kind", a.Kind, label(strings.ToLower(a.Kind)+"list"), "a letter and then up to 58 letters or digits, such as WebService")
	check("version", a.Version, label(a.Version), "in lower case and begin with a letter, such as v1alpha1")
	check("plural", a.Plural, label(a.Plural), "in lower case and begin with a letter, such as webservices")
	check("scope", a.Scope, scopeOf(a.Scope) != "", "Namespaced, Cluster or LegacyCluster")
	check("XRD's name", a.Name(), len(a.Name()) <= validation.DNS1123SubdomainMaxLength, "at most 253 characters long")
	if len(problems) > 0 {
		return fmt.Errorf("%s", strings.Join(problems, "; "))
	}
	return nil
}

func scopeOf(text string) string {
	scopes := []string{Namespaced, Cluster, LegacyCluster}
	if i := slices.IndexFunc(scopes, func(scope string) bool { return strings.EqualFold(scope, text) }); i >= 0 {
		return scopes[i]
	}
	return ""
}

// readAPI completes the given names from the module's #API.
func readAPI(root cue.Value, given API) (API, error) {
	v := root.LookupPath(cue.MakePath(cue.Def("#API")))
	invalid := func(at cue.Value, format string, args ...any) error {
		return reason.Errorf(reason.ModuleInvalid, "%s: %s", render.Place(at.Pos()), fmt.Sprintf(format, args...))
	}
	var own API
	if v.Exists() {
		fields, err := v.Fields()
		if err != nil {
			return API{}, invalid(v, "#API must be a struct with group, kind and version: %v", err)
		}
		targets := map[string]*string{"group": &own.Group, "kind": &own.Kind, "version": &own.Version, "plural": &own.Plural, "scope": &own.Scope}
		for fields.Next() {
			if fields.Selector().Unquoted() == "dependsOn" {
				continue
			}
			target, known := targets[fields.Selector().Unquoted()]
			if !known {
				return API{}, invalid(fields.Value(), "#API has the unknown field %s; its fields are group, kind, version, plural, scope and dependsOn", fields.Selector())
			}
			if *target, err = fields.Value().String(); err != nil {
				return API{}, invalid(fields.Value(), "#API.%s must be one string", fields.Selector())
			}
		}
	}
	if _, err := ReadDependencies(root); err != nil {
		return API{}, err
	}
	if given.Kind != "" && given.Kind != own.Kind {
		own.Plural = "" // It is another kind's.
	}

	a := API{Group: cmp.Or(given.Group, own.Group), Kind: cmp.Or(given.Kind, own.Kind), Version: cmp.Or(given.Version, own.Version), Scope: cmp.Or(given.Scope, own.Scope, Namespaced)}
	if a.Group == "" || a.Kind == "" || a.Version == "" {
		return API{}, reason.Errorf(reason.InputInvalid,
			`an XRD needs a group, a kind and a version. Add #API: {group: "platform.example.org", kind: "App", version: "v1alpha1"} to the module, or pass --group, --kind and --api-version`)
	}
	a.Plural = cmp.Or(given.Plural, own.Plural, plural(a.Kind))
	if err := a.Check(); err != nil {
		return API{}, invalid(v, "in #API, %v", err)
	}
	a.Scope = scopeOf(a.Scope)
	return a, nil
}

// plural follows the regular rules of English; #API.plural serves for the rest.
func plural(kind string) string {
	word := strings.ToLower(kind)
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
	}
	switch {
	case endsIn("s", "x", "z", "ch", "sh"):
		return word + "es"
	case endsIn("y") && !endsIn("ay", "ey", "oy", "uy"):
		return strings.TrimSuffix(word, "y") + "ies"
	}
	return word + "s"
}
