package offline

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"github.com/functioncuegraph/function-cuegraph/internal/graph"
	"github.com/functioncuegraph/function-cuegraph/internal/object"
)

// Apply returns what Crossplane observes once it has applied a resource of xr. live is what it
// observed before, if anything; its name, status and server-set metadata stay.
func Apply(xr object.Object, r Resource, live object.Object) object.Object {
	o := Stored(r.Object).With(r.ID, "metadata", "annotations", ResourceNameAnnotation)
	if namespace := xr.Identity().Namespace; namespace != "" {
		o = o.With(namespace, "metadata", "namespace")
	}
	if o.Identity().Name == "" {
		// Crossplane's name is as stable as this one, but comes from the XR's uid.
		sum := sha256.Sum256([]byte(r.ID))
		prefix := cmp.Or(o.Get("metadata", "generateName").Text(), xr.Identity().Name+"-")
		o = o.With(cmp.Or(live.Identity().Name, fmt.Sprintf("%s%x", prefix, sum[:6])), "metadata", "name")
	}
	for _, path := range []object.Path{{"status"}, {"metadata", "uid"}, {"metadata", "creationTimestamp"}, {"metadata", "generation"}} {
		if v := live.At(path); v.Exists() {
			o = o.With(v, path...)
		}
	}
	return o.Sorted()
}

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
