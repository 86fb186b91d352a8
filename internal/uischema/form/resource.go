package form

import (
	_ "embed"
	"fmt"
	"slices"

	"github.com/functioncuegraph/function-cuegraph/internal/uischema"
)

// A Resource is what is known beforehand of the XR's identity. The form asks for the rest.
type Resource struct {
	APIVersion, Kind string // fixed, if given
	Name, Namespace  string // only filled in
	ClusterScoped    bool
}

//go:embed resource.ui-schema.yaml
var identitySchema []byte

// sections puts a section for the XR's identity before the schema's, with the fields that those lack.
func (r Resource) sections(schema *uischema.Schema) ([]uischema.Section, error) {
	identity, problems, err := uischema.Parse(uischema.File{Name: "resource.ui-schema.yaml", Data: identitySchema})
	if err != nil {
		return nil, err
	}
	if identity == nil {
		return nil, fmt.Errorf("%s", problems)
	}
	own := slices.Collect(schema.Items())
	identity.Sections[0].Items = slices.DeleteFunc(identity.Sections[0].Items, func(item uischema.Item) bool {
		return r.ClusterScoped && item.Name == "namespace" ||
			slices.ContainsFunc(own, func(other uischema.Item) bool { return other.Path.Overlaps(item.Path) })
	})

	given := map[string]string{"apiVersion": r.APIVersion, "kind": r.Kind, "metadata.name": r.Name, "metadata.namespace": r.Namespace}
	sections := slices.Concat(identity.Sections, schema.Sections)
	for i := range sections {
		sections[i].Items = slices.Clone(sections[i].Items)
		for j := range sections[i].Items {
			item := &sections[i].Items[j]
			if value := given[item.Path.String()]; value != "" {
				item.Default = uischema.NewValue(value)
				item.ReadOnly = item.ReadOnly || len(item.Path.Steps) == 1
				if violations := item.Check(item.Default); len(violations) > 0 {
					return nil, fmt.Errorf("%s %q: %s", item.Path, value, violations[0].Message)
				}
			}
		}
	}
	return sections, nil
}
