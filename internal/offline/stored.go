package offline

import (
	"encoding/base64"

	"github.com/functioncuegraph/function-cuegraph/internal/graph"
	"github.com/functioncuegraph/function-cuegraph/internal/object"
)

// Stored returns o as the API server keeps it: a Secret's stringData becomes data.
func Stored(o object.Object) object.Object {
	if !o.Identity().IsSecret() {
		return o
	}
	stored := o.Without("stringData")
	for key, text := range o.Get("stringData").Fields() {
		stored = stored.With(base64.StdEncoding.EncodeToString([]byte(text.Text())), "data", key)
	}
	return stored
}

// Holds reports whether sending o only holds live. A node's own object never does, since it lacks
// the annotation with the id.
func Holds(o, live object.Object) bool {
	return len(live) > 0 && string(o.Sorted()) == string(graph.Hold(live))
}
