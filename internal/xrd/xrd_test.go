package xrd

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func TestSchemaAgreesWithModule(t *testing.T) {
	for _, c := range []struct {
		why, input string
		// good and bad are specs in YAML, with a semicolon between them.
		good, bad string
	}{
		{"bounds", `x: int & >0.5 & <10`, `{x: 1}; {x: 9}`, `{}; {x: 0}; {x: 10}; {x: 1.5}; {x: "1"}`},
		{"a whole number just inside a bound with a fraction", `x: >-0.5 & <1.5`, `{x: 0}; {x: 1}; {x: 1.4}`, `{x: 2}`},
		{"a default outside the other alternative", `x: *0 | >=5`, `{}; {x: 0}; {x: 5}`, `{x: -1}`},
		{"a default that a conjunct rules out", `x: (*1 | 2 | 3) & >1`, `{x: 2}`, `{x: 4}`},
		{"patterns", `x: =~"^a" & =~"z$" & !~"m"`, `{x: az}`, `{x: a}; {x: z}; {x: amz}`},
		{"closed structs", `x: {a?: int}`, `{}; {x: {a: 1}}`, `{x: {b: 1}}; {z: 1}`},
		{"maps", `x: [string]: {a: *1 | int}`, `{}; {x: {k: {}}}`, `{x: {k: {a: b}}}`},
		{"a bound that follows a default", `lo: *5 | int, hi: int & >=lo`, `{lo: 1, hi: 2}; {hi: 5}`, `{hi: a}`},
		{"a field that a condition sets", `big: *false | bool, x: *1 | int, if big {x: 3}`, `{big: true}; {}`, `{x: a}`},
		{"a field that another is unified with", `a: *1 | int, b: a`, `{b: 2}; {}`, `{a: x}`},
		{"a default that differs from its type's", `x: *[{a: 1}] | [...{a: int, b: *2 | int}]`, `{}; {x: [{a: 3}]}`, `{x: [{c: 1}]}`},
		{"a default that is open", `x: *{b: *2 | >=3, ...} | {b!: >=1}`, `{x: {a: 1, b: 3}}`, `{x: 1}`},
		{"alternatives that share fields", `size: int, {kind: "a", size: <5} | {kind: "b", url: string}`, `{kind: b, size: 9, url: u}; {kind: a, size: 1}`, `{kind: c, size: 1}; {kind: a, size: x}`},
		{"a let", `let most = 3, x: int & <=most`, `{x: 3}`, `{x: 4}`},
		{"close", `x: close({a?: int})`, `{x: {a: 1}}`, `{x: {b: 1}}`},
		{"matchN", `x: matchN(1, [{a!: int}, {b!: int}])`, `{x: {a: 1}}`, ``},
		{"a custom error", `x: int | error("a number, please")`, `{x: 1}`, `{x: a}`},
		{"names that YAML would misread", `"on": *"no" | string, "1": *"~" | string, "<<"?: int`, `{}`, `{"on": 1}`},
	} {
		t.Run(c.why, func(t *testing.T) {
			s, err := newSubject(t, "#Input: {"+c.input+"}")
			if err != nil {
				t.Fatal(err)
			}
			for want, specs := range map[bool]string{true: c.good, false: c.bad} {
				for text := range strings.FieldsFuncSeq(specs, func(r rune) bool { return r == ';' }) {
					var spec map[string]any
					if err := yaml.Unmarshal([]byte(text), &spec); err != nil {
						t.Fatal(err)
					}
					result, accepted := s.render(spec)
					stored, err := s.admit(spec)
					if accepted != want || (err == nil) != want {
						t.Errorf("%s: want accepted = %t; the module says %t, and the schema %v\n%s", text, want, accepted, err, s.xrd)
					} else if after, _ := s.render(stored); want && !cmp.Equal(result, after) {
						t.Errorf("%s: the schema's defaults turn %v into %v", text, result, after)
					}
				}
			}
		})
	}
}

func TestPlural(t *testing.T) {
	for kind, want := range map[string]string{"App": "apps", "Policy": "policies", "Gateway": "gateways", "Redis": "redises", "Mesh": "meshes"} {
		if got := plural(kind); got != want {
			t.Errorf("plural(%s) = %s, want %s", kind, got, want)
		}
	}
}
