package form

import (
	"slices"

	"github.com/functioncuegraph/function-cuegraph/internal/object"
	"github.com/functioncuegraph/function-cuegraph/internal/uischema"
)

// A field is an item as the template draws it.
type field struct {
	uischema.Item
	ID string
}

type choice struct {
	Text   string
	Chosen bool
}

// Text is the default, as it is typed.
func (f field) Text() string {
	if !f.Default.Exists() {
		return ""
	}
	return uischema.Display(f.Default)
}

// Choices are in the order of the enum, by which the script finds their values.
func (f field) Choices() []choice {
	defaults := append(slices.Collect(f.Default.Items()), f.Default)
	var choices []choice
	for _, value := range f.Enum {
		chosen := slices.ContainsFunc(defaults, func(v object.Value) bool { return uischema.Same(value, v) })
		choices = append(choices, choice{uischema.Display(value), chosen})
	}
	return choices
}

// Rows is the height of a multiSelect.
func (f field) Rows() int { return min(len(f.Enum), 8) }

// A scriptItem is an item as the script reads it.
type scriptItem struct {
	ID      string           `json:"id"`
	Label   string           `json:"label"`
	Path    []scriptStep     `json:"path"`
	Control uischema.Control `json:"control"`
	Type    uischema.Type    `json:"type"`
	Many    bool             `json:"many"`
	Secret  bool             `json:"secret"`
	Fixed   bool             `json:"fixed"` // Its value is always its default.
	Default any              `json:"default"`
	Enum    []any            `json:"enum"`
	Rules   []scriptRule     `json:"rules"`
}

type scriptStep struct {
	Key     string `json:"key"`
	IsIndex bool   `json:"isIndex,omitempty"`
}

type scriptRule struct {
	Kind    uischema.RuleKind `json:"kind"`
	Limit   float64           `json:"limit"`
	Pattern string            `json:"pattern"`
	Message string            `json:"message"`
	Custom  bool              `json:"custom"`
}

func newScriptItem(id string, item uischema.Item) scriptItem {
	s := scriptItem{
		ID: id, Label: item.Label(), Control: item.Control, Type: item.Type, Many: item.Control.Many(),
		Secret: item.Password, Fixed: item.Hidden || item.ReadOnly, Default: item.Default.Any(),
	}
	for i, step := range item.Path.Steps {
		s.Path = append(s.Path, scriptStep{step, item.Path.IsIndex[i]})
	}
	for _, choice := range item.Enum {
		s.Enum = append(s.Enum, choice.Any())
	}
	for _, rule := range item.Rules {
		r := scriptRule{Kind: rule.Kind, Limit: rule.Limit, Message: rule.Message, Custom: rule.Custom}
		if rule.Pattern != nil {
			r.Pattern = rule.Pattern.Source
		}
		s.Rules = append(s.Rules, r)
	}
	return s
}
