package modgen

// An idiom is one way in which authors let a live value decide a field, or which nodes there are.
//
// Its texts have the words of Source.words, and these: $N makes a name unique, $LIB goes before a
// template's name, $NODE is the id and body of the node that it decides, and $ELSE those of the other.
//
// CUE v0.17 itself gets two things wrong with all values there, so no idiom has them: it panics in the
// else of "try x = ...", and a loop over a struct misses what an else, or a comprehension within another,
// adds to it.
type idiom struct {
	name  string
	reads field
	// written is the path that the module names plainly, and so waits for. Where less is missing, a
	// default answers. It is zero if the module tests the value itself.
	written depth
	// either says that the design lets the function wait or answer.
	either bool

	// helper is declared beside the graph, and template at the top or in an imported package.
	helper, template string

	// An idiom has one of these. object gives spec.value of a node that is always there. members are
	// declarations in a struct of nodes, and nodes is such a struct. In a loop, x completes the id.
	object, members, nodes string
}

// fallback is the value that the idioms' defaults have.
const fallback = "default"

var fieldIdioms = []idiom{
	{name: "reference", reads: text, written: atField, object: `{spec: value: $REF}`},
	{name: "interpolation", reads: text, written: atField, object: `{spec: value: "\($REF)"}`},
	{name: "let", reads: text, written: atField, helper: `let l$N = $REF`, object: `{spec: value: l$N}`},
	{name: "let of the struct", reads: text, written: atField, helper: `let l$N = $STRUCT`, object: `{spec: value: l$N.text}`},
	{name: "hidden field", reads: text, written: atField, helper: `_h$N: $STRUCT`, object: `{spec: value: _h$N.text}`},
	{name: "typed helper", reads: text, written: atField, helper: `_h$N: string | *"default"` + "\n" + `_h$N: $REF`, object: `{spec: value: _h$N}`},
	{name: "inline type", reads: text, written: atStruct, template: `#T$N: {text: string | *"default", ...}`, object: `{spec: value: ($LIB#T$N & $STRUCT).text}`},
	{name: "typed hidden struct", reads: text, written: atStruct, template: `#T$N: {text: string | *"default", ...}`,
		helper: `_h$N: $LIB#T$N & $STRUCT`, object: `{spec: value: _h$N.text}`},
	{name: "template with a default", reads: text, written: atField,
		template: `#T$N: {v: string | *"default", out: {spec: {value: v, ...}, ...}}`, object: `($LIB#T$N & {v: $REF}).out`},
	{name: "template with a typed struct", reads: text, written: atStruct,
		template: `#T$N: {conn: {text: string | *"default", ...}, out: {spec: {value: conn.text, ...}, ...}}`, object: `($LIB#T$N & {conn: $STRUCT}).out`},
	{name: "let into a template", reads: text, written: atStruct, helper: `let l$N = $STRUCT`,
		template: `#T$N: {conn: {text: string | *"default", ...}, out: conn.text}`, object: `{spec: value: ($LIB#T$N & {conn: l$N}).out}`},
	{name: "nested templates", reads: text, written: atStruct,
		template: `#U$N: {c: {text: string | *"default", ...}, out: c.text}` + "\n" + `#T$N: {conn: _, out: (#U$N & {c: conn}).out}`,
		object:   `{spec: value: ($LIB#T$N & {conn: $STRUCT}).out}`},
	{name: "whole object", reads: text, written: atField,
		template: `#T$N: {o: _, out: o$STEP.text}`, object: `{spec: value: ($LIB#T$N & {o: $WHOLE}).out}`},
	{name: "typed whole object", reads: text, written: atWhole,
		template: `#T$N: {o: {$LABEL: {text: string | *"default", ...}, ...}, out: o$STEP.text}`, object: `{spec: value: ($LIB#T$N & {o: $WHOLE}).out}`},
	{name: "optional parameter", reads: text, either: true,
		template: `#T$N: {v?: string, out: {if v != _|_ {value: v}, if v == _|_ {value: "default"}, ...}}`, object: `{spec: ($LIB#T$N & {v: $REF}).out}`},
	{name: "default", reads: text, object: `{spec: value: *$REF | "default"}`},
	{name: "default on a let", reads: text, helper: `let l$N = $STRUCT`, object: `{spec: value: *l$N.text | "default"}`},
	{name: "guard", reads: text, object: `{spec: {if $REF != _|_ {value: $REF}, if $REF == _|_ {value: "default"}}}`},
	{name: "try", reads: text, object: `{spec: {try {value: $TRY} else {value: "default"}}}`},

	{name: "if", reads: on, written: atField, object: `{spec: {value: *"off" | string, if $REF$IS {value: "on"}}}`},
	{name: "if and else", reads: on, written: atField, object: `{spec: {if $REF$IS {value: "on"} else {value: "off"}}}`},
	{name: "switch", reads: on, written: atField, object: `{spec: value: [if $REF$IS {"on"}, "off"][0]}`},
	{name: "undecided helper", reads: on, written: atField,
		helper: `_h$N: {s: value: *"off" | string, if $REF$IS {s: value: "on"}}`, object: `{spec: value: _h$N.s.value}`},
	{name: "undecided template", reads: on, written: atField,
		template: `#T$N: {ok: $BOOL, _p: {s: value: *"off" | string, if ok$IS {s: value: "on"}}, out: _p.s.value}`, object: `{spec: value: ($LIB#T$N & {ok: $REF}).out}`},
	{name: "undecided helper in a builtin", reads: on, written: atField,
		helper: `_h$N: {s: value: *"off" | string, if $REF$IS {s: value: "on"}}`, object: `{spec: value: strings.Join([_h$N.s.value], "")}`},
	{name: "template with a typed flag", reads: on, written: atStruct,
		template: `#T$N: {env: {on: $BOOL | *$OFF, ...}, out: [if env.on$IS {"on"}, "off"][0]}`, object: `{spec: value: ($LIB#T$N & {env: $STRUCT}).out}`},

	{name: "list", reads: items, written: atField, object: `{spec: value: strings.Join([for x in $REF {x$ITEM}], ",")}`},
	{name: "list into a template", reads: items, written: atField,
		template: `#T$N: {all: [...], out: [for x in all {x$ITEM}]}`, object: `{spec: value: strings.Join(($LIB#T$N & {all: $REF}).out, ",")}`},
	{name: "typed list", reads: items, written: atStruct,
		template: `#T$N: {items: [...string], ...}`, object: `{spec: value: strings.Join(($LIB#T$N & $STRUCT).items, ",")}`},
	{name: "list with a default", reads: items, object: `{spec: value: strings.Join([for x in *$REF | [] {x$ITEM}], ",")}`},
}

// A gate that reads on has its node while that is true, and one that reads text while there is any.
var gateIdioms = []idiom{
	{name: "if", reads: on, written: atField, members: `if $REF$IS {$NODE}`},
	{name: "if and else", reads: on, written: atField, members: `if $REF$IS {$NODE} else {$ELSE}`},
	{name: "else", reads: on, written: atField, members: `if !($REF$IS) {} else {$NODE}`},
	{name: "let", reads: on, written: atField, helper: `let l$N = $STRUCT`, members: `if l$N.on$IS {$NODE}`},
	{name: "hidden field", reads: on, written: atField, helper: `_h$N: $REF$IS`, members: `if _h$N {$NODE}`},
	{name: "inline type", reads: on, written: atStruct, template: `#T$N: {on: $BOOL | *$OFF, ...}`, members: `if ($LIB#T$N & $STRUCT).on$IS {$NODE}`},
	{name: "default", reads: on, members: `if (*$REF | $OFF)$IS {$NODE}`},
	{name: "default and else", reads: on, members: `if (*$REF | $OFF)$IS {$NODE} else {$ELSE}`},
	{name: "guard and test", reads: on, members: `if $REF != _|_ if $REF$IS {$NODE}`},
	{name: "try and test", reads: on, members: `try x = $TRY if x$IS {$NODE}`},
	{name: "list.Contains", reads: on, either: true, members: `if list.Contains([$REF$IS], true) {$NODE}`},
	{name: "template with a default", reads: on, written: atField,
		template: `#T$N: {ok: $BOOL | *$OFF, yes: {...}, no: {...}, out: {if ok$IS {yes}, if !(ok$IS) {no}, ...}}`,
		nodes:    `($LIB#T$N & {ok: $REF, yes: {$NODE}, no: {$ELSE}}).out`},
	{name: "template with a typed struct", reads: on, written: atStruct,
		template: `#T$N: {env: {on: $BOOL | *$OFF, ...}, yes: {...}, out: {if env.on$IS {yes}, ...}}`, nodes: `($LIB#T$N & {env: $STRUCT, yes: {$NODE}}).out`},
	{name: "undecided template", reads: on, written: atField,
		template: `#T$N: {ok: $BOOL, yes: {...}, _p: {nodes: {...}, if ok$IS {nodes: yes}}, out: _p.nodes}`, nodes: `($LIB#T$N & {ok: $REF, yes: {$NODE}}).out`},
	{name: "typed whole object", reads: on, written: atWhole,
		template: `#T$N: {o: {$LABEL: {on: $BOOL | *$OFF, ...}, ...}, yes: {...}, out: {if o$STEP.on$IS {yes}, ...}}`, nodes: `($LIB#T$N & {o: $WHOLE, yes: {$NODE}}).out`},

	{name: "guard", reads: text, members: `if $REF != _|_ {$NODE}`},
	{name: "guard and else", reads: text, members: `if $REF != _|_ {$NODE} else {$ELSE}`},
	{name: "guard on a let", reads: text, helper: `let l$N = $REF`, members: `if l$N != _|_ {$NODE}`},
	{name: "empty default", reads: text, members: `if (*$REF | "") != "" {$NODE}`},
	{name: "try", reads: text, members: `try x = $TRY {$NODE}`},
	{name: "try and else", reads: text, members: `try {_x$N: $TRY, $NODE} else {$ELSE}`},
	{name: "optional parameter", reads: text, either: true,
		template: `#T$N: {target?: string, yes: {...}, out: {if target != _|_ {yes}, ...}}`, nodes: `($LIB#T$N & {target: $REF, yes: {$NODE}}).out`},
}

// A loop has a node for each item or key, or one whose id has the text.
var loopIdioms = []idiom{
	{name: "loop", reads: items, written: atField, members: `for i in $REF let x = i$ITEM {$NODE}`},
	{name: "loop with a default", reads: items, members: `for i in *$REF | [] let x = i$ITEM {$NODE}`},
	{name: "guarded loop", reads: items, members: `if $REF != _|_ for i in $REF let x = i$ITEM {$NODE}`},
	{name: "loop over a typed list", reads: items, written: atStruct, template: `#T$N: {items: [...string], ...}`, members: `for x in ($LIB#T$N & $STRUCT).items {$NODE}`},
	{name: "loop over a template's list", reads: items, written: atField,
		template: `#T$N: {all: [...], out: [for i in all {i$ITEM}]}`, members: `for x in ($LIB#T$N & {all: $REF}).out {$NODE}`},
	{name: "loop over keys", reads: keys, written: atField, members: `for x, _ in $REF {$NODE}`},
	{name: "loop over typed keys", reads: keys, written: atStruct, template: `#T$N: {keys: [string]: string, ...}`, members: `for x, _ in ($LIB#T$N & $STRUCT).keys {$NODE}`},
	{name: "computed id", reads: text, written: atField, members: `for x in [$REF] {$NODE}`},
	{name: "computed id with a default", reads: text, members: `for x in [*$REF | "default"] {$NODE}`},
	{name: "computed id from a template", reads: text, written: atStruct,
		template: `#T$N: {text: string | *"default", ...}`, members: `for x in [($LIB#T$N & $STRUCT).text] {$NODE}`},
}

// A placement is a way to get declarations ($MEMBERS) into a struct of nodes ($NODES).
type placement struct {
	name, text string
	// inner goes in front of each node, within the idiom's clauses.
	inner string
	// plain says that the declarations stand in the graph itself, where a wait is plain to see.
	plain bool
}

var placements = []placement{
	{name: "in nodes", text: `$NODES: {$MEMBERS}`, plain: true},
	{name: "in nodes", text: `$NODES: {$MEMBERS}`, plain: true},
	{name: "in a helper", text: "_p$N: {$MEMBERS, ...}\n$NODES: _p$N"},
	{name: "in a loop over a helper", text: "_p$N: {$MEMBERS}\n$NODES: {for k, n in _p$N {(k): n}}"},
	{name: "in a let", text: "let p$N = {$MEMBERS}\n$NODES: {for k, n in p$N {(k): n}}"},
}

// outerPlacements put the idiom's clauses around a field that has the node.
var outerPlacements = []placement{
	{name: "around the graph", inner: "$NODES: ", text: "$MEMBERS"},
	{name: "in an undecided helper", inner: "nodes: ", text: "_p$N: {nodes: {...}, $MEMBERS}\n$NODES: _p$N.nodes"},
	{name: "in an undecided helper of groups", inner: "a: ", text: "_p$N: {a: {...}, $MEMBERS}\n$NODES: {for _, group in _p$N {group}}"},
	{name: "in an undecided inline struct", inner: "output: ", text: "$NODES: {output: {...}, $MEMBERS}.output"},
}
