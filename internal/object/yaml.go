package object

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"sigs.k8s.io/yaml"
)

// MaxExactInt is the greatest whole number that survives the protocol, whose numbers are doubles.
const MaxExactInt = 1 << 53

// ErrInexact is the complaint about a whole number beyond MaxExactInt.
var ErrInexact = errors.New("a whole number beyond 2^53 would be rounded on its way to Crossplane; write it as a string")

// ParseYAML reads the objects in a file of YAML or JSON as kubectl would. It skips empty documents,
// and gives the items of a List in its place.
func ParseYAML(data []byte) ([]Object, error) {
	documents, err := parseDocuments(data, false)
	var objects []Object
	for _, d := range documents {
		items := d.Get("items")
		if items.Kind() != List || !strings.HasSuffix(d.Get("kind").Text(), "List") {
			objects = append(objects, d)
			continue
		}
		for item := range items.Items() {
			objects = append(objects, item.Object())
		}
	}
	return objects, err
}

// ParseDocuments reads each document that is not empty as it stands, and refuses to round a number.
func ParseDocuments(data []byte) ([]Object, error) { return parseDocuments(data, true) }

// YAML returns o as one YAML document, with its keys in order.
func (o Object) YAML() ([]byte, error) { return yaml.Marshal(o.Map()) }

// parseDocuments uses the decoder behind Kubernetes' YAML reader, so bare words mean the same here.
func parseDocuments(data []byte, exact bool) ([]Object, error) {
	decoder := yamlv2.NewDecoder(bytes.NewReader(data))
	// A repeated key is most often a missing "---". But to the decoder, so is one that overrides a merge.
	decoder.SetStrict(!bytes.Contains(data, []byte("<<:")))
	var objects []Object
	for n := 1; ; n++ {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, errors.New(strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: ")), " "))
		}
		document, err := toJSON(document, exact, 0)
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", n, err)
		}
		if m, ok := document.(map[string]any); ok {
			objects = append(objects, New(m))
		} else if document != nil {
			return nil, fmt.Errorf("document %d is not a mapping of fields to values", n)
		}
	}
}

func toJSON(value any, exact bool, depth int) (_ any, err error) {
	if depth > MaxDepth {
		return nil, fmt.Errorf("it nests more than %d levels deep", MaxDepth)
	}
	switch v := value.(type) {
	case map[any]any:
		m := make(map[string]any, len(v))
		for k, item := range v {
			key, ok := k.(string)
			if !ok {
				key = fmt.Sprint(k)
			}
			if m[key], err = toJSON(item, exact, depth+1); err != nil {
				return nil, err
			}
		}
		return m, nil
	case []any:
		for i, item := range v {
			if v[i], err = toJSON(item, exact, depth+1); err != nil {
				return nil, err
			}
		}
	case int:
		return toJSON(int64(v), exact, depth)
	case int64:
		if exact && (v > MaxExactInt || v < -MaxExactInt) {
			return nil, ErrInexact
		}
	case uint64:
		if exact {
			return nil, ErrInexact
		}
		return float64(v), nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, errors.New("Kubernetes has no .inf or .nan; quote it to get a string") //nolint:staticcheck // A name.
		}
	case nil, bool, string:
	default:
		return nil, fmt.Errorf("a value tagged as %T has no JSON form; remove its tag", value)
	}
	return value, nil
}
