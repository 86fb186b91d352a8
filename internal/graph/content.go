package graph

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/functioncuegraph/function-cuegraph/internal/object"
)

// Digest identifies the content of a node's object. A later release must give the same one, or it would
// replace live objects. That of a Secret covers the keys and not the values, which could be guessed from it.
func Digest(o object.Object) string {
	if isSecret(o) {
		o = Stored(o)
		keys := map[string]any{}
		for key := range o.Get("data").Fields() {
			keys[key] = true
		}
		o = o.With(keys, "data")
	}
	sum := o.Sum()
	return fmt.Sprintf("%x", sum[:8])
}

func isSecret(o object.Object) bool { return o.Get("kind").Is("Secret") && o.Identity().IsSecret() }

// Stored returns o as the API server keeps it: a Secret's stringData becomes data. It is sent that way
// too, since a key that leaves stringData would stay in the Secret.
func Stored(o object.Object) object.Object {
	if !isSecret(o) {
		return o
	}
	data := map[string]any{}
	for key, text := range o.Get("stringData").Fields() {
		if data[key] = nil; text.Exists() {
			data[key] = base64.StdEncoding.EncodeToString([]byte(text.Text()))
		}
	}
	if o = o.Without("stringData"); len(data) == 0 {
		return o
	}
	return o.With(object.Merge(o.Get("data").Object(), object.New(data)), "data")
}

// hasObject reports whether live is known to have been made from n's object.
func (n *Node) hasObject(live object.Object) bool {
	if !live.Get("metadata", "annotations", SentAnnotation).Is(n.Digest) {
		return false
	}
	if !n.Identity.IsSecret() {
		return true
	}
	for key, value := range Stored(n.Object).Get("data").Fields() {
		if value.Exists() && !bytes.Equal(decoded(value), decoded(live.Get("data", key))) {
			return false
		}
	}
	return true
}

func decoded(v object.Value) []byte {
	data, _ := base64.StdEncoding.DecodeString(v.Text()) // Rendering and the API server have checked it.
	return data
}

// Known is the part of a waiting node's object that does not wait.
type Known struct {
	// Object has null for each value that waits. It is empty if nothing is known.
	Object object.Object
	// Texts are the known parts of the strings that wait.
	Texts []string
}

// in reports whether nothing that is known differs from live.
func (k Known) in(live object.Object) bool {
	text := live
	if isSecret(live) {
		text = slices.Clone(live)
		for _, value := range live.Get("data").Fields() {
			text = append(text, decoded(value)...)
		}
	}
	return len(k.Object) > 0 && covers(live, k.Object, true) &&
		!slices.ContainsFunc(k.Texts, func(part string) bool { return !bytes.Contains(text, []byte(part)) })
}

// covers reports whether live has each value of want. With gaps, a null stands for any value. It may
// see a difference where the API server has only rewritten a value.
func covers(live, want object.Object, gaps bool) bool {
	want = Stored(want).Without("apiVersion", "status")
	return coversValue(live.Value(), want.With(want.Get("metadata").Object().Without("namespace", "generateName"), "metadata").Value(), gaps)
}

func coversValue(live, want object.Value, gaps bool) bool {
	switch want.Kind() {
	case object.Null:
		return !gaps || live.Exists()
	case object.Struct:
		for name, field := range want.Fields() {
			if !coversValue(live.Get(name), field, gaps) {
				return false
			}
		}
		return true
	case object.List:
		return slices.EqualFunc(slices.Collect(live.Items()), slices.Collect(want.Items()), func(l, w object.Value) bool { return coversValue(l, w, gaps) })
	}
	if !live.Exists() { // The API server drops most zero values.
		return want.Text() == "" && want.Float() == 0 && !want.True()
	}
	return live.Kind() == want.Kind() && live.Any() == want.Any()
}
