package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// A kind is one that can be applied. The program reads it as schema.builtInKind.
type kind struct {
	Type       string `json:"type"`
	Namespaced bool   `json:"namespaced,omitempty"`
}

// A document is one file of Kubernetes' OpenAPI description.
type document struct {
	Paths map[string]struct {
		Patch *struct {
			Kind      struct{ Group, Version, Kind string } `json:"x-kubernetes-group-version-kind"`
			Responses map[string]struct {
				Content map[string]struct{ Schema extv1.JSONSchemaProps }
			}
		}
	}
	Components struct {
		Schemas map[string]extv1.JSONSchemaProps
	}
}

const refPrefix = "#/components/schemas/"

var minInt32, maxInt32 float64 = math.MinInt32, math.MaxInt32

// mayBeLeftOut has the fields that the description calls required, although the API server takes their
// absence for a zero value, and accepts that.
var mayBeLeftOut = map[string][]string{
	"CSIDriver":                       {"spec"},
	"CSINode":                         {"spec"},
	"CSINodeSpec":                     {"drivers"},
	"CustomResourceDefinitionVersion": {"served", "storage"},
	"Event":                           {"involvedObject"},
	"HTTPHeader":                      {"value"},
	"ISCSIPersistentVolumeSource":     {"lun"},
	"ISCSIVolumeSource":               {"lun"},
	"LimitRangeSpec":                  {"limits"},
	"PodFailurePolicy":                {"rules"},
	"PreferredSchedulingTerm":         {"preference"},
	"SleepAction":                     {"seconds"},
	"Sysctl":                          {"value"},
	"TokenRequest":                    {"audience"},
}

// readKubernetes returns the kinds by "APIVERSION KIND", and the types that they use by name.
func readKubernetes(dir string) (map[string]kind, map[string]extv1.JSONSchemaProps, error) {
	files, err := filepath.Glob(filepath.Join(dir, "api/openapi-spec/v3/api*__v*_openapi.json"))
	if err != nil || len(files) == 0 {
		return nil, nil, fmt.Errorf("%s has no OpenAPI description", dir)
	}
	kinds := map[string]kind{}
	c := converter{all: map[string]extv1.JSONSchemaProps{}, used: map[string]extv1.JSONSchemaProps{}}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, nil, err
		}
		var d document
		if err := json.Unmarshal(data, &d); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", file, err)
		}
		maps.Copy(c.all, d.Components.Schemas)
		for path, item := range d.Paths {
			if op := item.Patch; op != nil && strings.HasSuffix(path, "/{name}") && !strings.Contains(op.Kind.Version, "alpha") {
				if ref := op.Responses["200"].Content["application/json"].Schema.Ref; ref != nil {
					name := strings.TrimPrefix(op.Kind.Group+"/"+op.Kind.Version+" "+op.Kind.Kind, "/")
					kinds[name] = kind{Type: *ref, Namespaced: strings.Contains(path, "{namespace}")}
				}
			}
		}
	}
	if c.enums, err = readEnums(filepath.Join(dir, "pkg/generated/openapi/zz_generated.openapi.go")); err != nil {
		return nil, nil, err
	}
	for name, k := range kinds {
		kinds[name] = kind{Type: c.use(k.Type), Namespaced: k.Namespaced}
	}
	return kinds, c.used, nil
}

var enumLines = regexp.MustCompile(`(?m)^func schema_k8sio_api_(\w+)\(|^func (\w+)|^\t{5}"(\w+)": \{$|^\t+Enum: +\[\]interface\{\}\{(.*)\},$`)

// readEnums returns the allowed values by type and field, as in core.v1.Toleration.effect. An API server
// publishes them, but the description in Kubernetes' repository is written without them.
func readEnums(path string) (map[string][]extv1.JSON, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	enums := map[string][]extv1.JSON{}
	var owner, field string
	for _, m := range enumLines.FindAllStringSubmatch(string(text), -1) {
		switch {
		case m[1]+m[2] != "":
			owner = strings.ReplaceAll(m[1], "_", ".")
		case m[3] != "":
			field = m[3]
		default:
			// To the API server, an empty string is mostly no value.
			var values []extv1.JSON
			if err := json.Unmarshal([]byte(`["", `+strings.TrimPrefix(m[4], `"", `)+"]"), &values); err != nil {
				return nil, fmt.Errorf("%s.%s: %w", owner, field, err)
			}
			enums[owner+"."+field] = values
		}
	}
	if len(enums) == 0 {
		return nil, fmt.Errorf("%s has no enums", path)
	}
	return enums, nil
}

// A converter turns Kubernetes' types into the dialect of CRDs, keeping the references between them.
type converter struct {
	all, used map[string]extv1.JSONSchemaProps
	enums     map[string][]extv1.JSON
}

// use converts the type that ref names, and returns its name.
func (c converter) use(ref string) string {
	full := strings.TrimPrefix(ref, refPrefix)
	parts := strings.Split(full, ".")
	name, last := strings.Join(parts[len(parts)-3:], "."), parts[len(parts)-1]
	if _, done := c.used[name]; done {
		return name
	}
	switch s := c.all[full]; {
	case last == "IntOrString":
		c.used[name] = extv1.JSONSchemaProps{XIntOrString: true, Minimum: &minInt32, Maximum: &maxInt32}
	case last == "Quantity":
		c.used[name] = extv1.JSONSchemaProps{Format: "quantity", XPreserveUnknownFields: new(true)}
	case s.Type == "object" && s.Properties == nil || containsItself(s, ref):
		c.used[name] = extv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
	default:
		s.Required = slices.DeleteFunc(slices.Clone(s.Required), func(field string) bool { return slices.Contains(mayBeLeftOut[last], field) })
		c.used[name] = c.convert(s, name)
	}
	return name
}

// containsItself reports whether a field of s, the type that ref names, is a list of that type. A CRD's
// schema cannot say that.
func containsItself(s extv1.JSONSchemaProps, ref string) bool {
	for _, field := range s.Properties {
		if field.Items != nil && refOf(*field.Items.Schema) == ref {
			return true
		}
	}
	return false
}

func refOf(s extv1.JSONSchemaProps) string {
	if len(s.AllOf) == 1 {
		s = s.AllOf[0]
	}
	if s.Ref == nil {
		return ""
	}
	return *s.Ref
}

func (c converter) convert(s extv1.JSONSchemaProps, path string) extv1.JSONSchemaProps {
	if ref := refOf(s); ref != "" {
		return extv1.JSONSchemaProps{Ref: new(c.use(ref))}
	}
	out := extv1.JSONSchemaProps{Type: s.Type, Required: s.Required, XListType: s.XListType, XListMapKeys: s.XListMapKeys}
	// Go's zero values are written as defaults, and would hide that a required field is missing.
	if s.Default != nil && !slices.Contains([]string{`""`, "{}", "0", "false"}, string(s.Default.Raw)) {
		out.Default = s.Default
	}
	switch {
	case s.Format == "int32":
		out.Minimum, out.Maximum = &minInt32, &maxInt32
	case s.Type == "string":
		out.Format, out.Enum = s.Format, c.enums[path]
	case s.Items != nil:
		out.Items = &extv1.JSONSchemaPropsOrArray{Schema: new(c.convert(*s.Items.Schema, path))}
	case s.AdditionalProperties != nil:
		out.AdditionalProperties = &extv1.JSONSchemaPropsOrBool{Allows: true, Schema: new(c.convert(*s.AdditionalProperties.Schema, path))}
	case s.Properties != nil:
		out.Properties = map[string]extv1.JSONSchemaProps{}
		for name, field := range s.Properties {
			out.Properties[name] = c.convert(field, path+"."+name)
		}
	}
	return out
}
