package render

import (
	"cuelang.org/go/cue"

	"github.com/functioncuegraph/function-cuegraph/internal/graph"
	"github.com/functioncuegraph/function-cuegraph/internal/object"
)

// readKnown returns what is known of an object that waits. It is empty for YAML text.
func readKnown(v cue.Value) (known graph.Known) {
	var walk func(v cue.Value, depth int) any
	walk = func(v cue.Value, depth int) any {
		v, kind := settle(v)
		fields, items := map[string]any{}, []any{}
		switch {
		case depth > object.MaxDepth:
			return nil
		case kind == cue.ListKind:
			for _, item := range members(v) {
				items = append(items, walk(item, depth+1))
			}
			return items
		case kind != cue.StructKind && kind != cue.BottomKind:
			return new(exporter).scalar(v, kind)
		}
		for label, field := range members(v) {
			if label.LabelType() == cue.StringLabel && field.Kind() != cue.NullKind {
				fields[label.Unquoted()] = walk(field, depth+1)
			}
		}
		if len(fields) > 0 || kind == cue.StructKind {
			return fields
		}
		if op, parts := cue.Dereference(v).Expr(); op == cue.InterpolationOp {
			for _, part := range parts {
				if text, err := part.String(); err == nil && text != "" {
					known.Texts = append(known.Texts, text)
				}
			}
		}
		return nil
	}
	if fields, ok := walk(v, 0).(map[string]any); ok {
		known.Object = object.New(fields)
	}
	return known
}
