package modgen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Path is the path of every generated module, less its major version.
const Path = "example.org/generated"

// Files returns the module's files by path, as its author has left them in a state.
func (m *Module) Files(s State) map[string]string {
	w := &writer{Module: m, graph: "graph", input: "input"}
	if m.render {
		w.graph, w.input = "output", "input.spec"
	}
	w.writeSources()
	for i, f := range m.features {
		if f.id != s.dropped {
			w.writeFeature(i, f)
		}
	}
	if m.list {
		w.body = append(w.body, w.graph+": nodes: ["+strings.Join(w.elements, ", ")+"]")
	} else {
		w.body = append(w.body, w.graph+": nodes: {}")
	}

	r := rand.New(rand.NewPCG(m.seed, uint64(s.edits)))
	shuffled := func(declarations []string) string {
		r.Shuffle(len(declarations), func(i, j int) { declarations[i], declarations[j] = declarations[j], declarations[i] })
		return strings.Join(declarations, "\n") + "\n"
	}
	const schema = "{note: string, extra: bool}"
	if m.render {
		w.top = append(w.top, "#Render: {\n"+shuffled(append(w.body, "input: {metadata: _, spec: "+schema+"}"))+"}")
	} else {
		w.top = slices.Concat(w.top, w.body, []string{"#Input: " + schema, "input: #Input"})
	}
	if m.declares {
		w.top = append(w.top, "observed: _, connections: _, composite: _, required: _, context: _")
	}

	files := map[string]string{
		"cue.mod/module.cue": "module: \"" + Path + "@v0\"\nlanguage: version: \"v0.17.0\"\nsource: kind: \"self\"\n",
		"main.cue":           file("main", shuffled(w.top)+fmt.Sprintf("// Edition %d.\n", s.edits)),
	}
	if len(w.lib) > 0 {
		files["lib/lib.cue"] = file("lib", shuffled(w.lib))
	}
	return files
}

// file puts in front of declarations what they need.
func file(name, declarations string) string {
	head := "package " + name + "\n"
	if strings.Contains(declarations, "try ") || strings.Contains(declarations, " else ") {
		head = "@experiment(try)\n" + head
	}
	for _, path := range []string{"encoding/yaml", "list", "strings", Path + "/lib"} {
		if strings.Contains(declarations, path[strings.LastIndex(path, "/")+1:]+".") {
			head += fmt.Sprintf("import %q\n", path)
		}
	}
	return head + declarations
}

// A writer collects declarations, a line each.
type writer struct {
	*Module
	// graph and input are how the module names those.
	graph, input string
	// body stands beside the graph, top at the top of the file, and lib in the imported package.
	body, top, lib []string
	// elements are those of a list of nodes.
	elements []string
}

func (w *writer) writeSources() {
	for _, s := range w.Sources {
		selector := fmt.Sprintf(`apiVersion: %q, kind: "Part", name: %q`, APIVersion, s.Name)
		switch s.Sort {
		case Observed, Connection:
			spec, rest := "", ""
			if s.Sort == Connection {
				spec = fmt.Sprintf(", spec: writeConnectionSecretToRef: name: %q", s.Name)
			}
			if s.watched {
				rest = `, readyWhen: type: "auto"`
			}
			node := fmt.Sprintf(`object: {apiVersion: %q, kind: "Part", metadata: name: %q%s}%s`, APIVersion, s.Name, spec, rest)
			if w.list {
				w.elements = append(w.elements, behind(w.ifExtra(s.optional), fmt.Sprintf("{id: %q, %s}", s.Name, node)))
			} else {
				w.body = append(w.body, w.graph+": nodes: {"+behind(w.ifExtra(s.optional), s.Name+": {"+node+"}")+"}")
			}
			continue
		case Composite, Context:
			continue
		case ConfigMap:
			selector = fmt.Sprintf(`apiVersion: "v1", kind: "ConfigMap", name: %q`, s.Name)
		case Labelled:
			selector = fmt.Sprintf(`apiVersion: %q, kind: "Part", matchLabels: source: %q`, APIVersion, s.Name)
		}
		w.body = append(w.body, fmt.Sprintf("%s: requires: %s: {%s, optional: %t}", w.graph, s.Name, selector, s.optional))
	}
}

// behind puts declarations behind clauses, if there are any.
func behind(clauses, declarations string) string {
	if clauses == "" {
		return declarations
	}
	return clauses + "{" + declarations + "}"
}

// ifExtra returns the clause for what is there only with spec.extra.
func (w *writer) ifExtra(extra bool) string {
	if extra {
		return "if " + w.input + ".extra "
	}
	return ""
}

func (w *writer) writeFeature(i int, f feature) {
	place, inner := f.place().text, f.place().inner
	id, value := f.id, `{spec: value: "here"}`
	members := f.members + f.nodes
	switch f.form {
	case aLoop:
		id += `-\(x)`
	case aField:
		members, value = "$NODE", f.object
	case aFixed:
		members = "$NODE"
	}
	gates := w.ifExtra(f.extra)
	if f.also >= 0 {
		gates += strings.NewReplacer(w.Sources[f.also].words(on)...).Replace("if (*$REF | $OFF)$IS ")
	}
	if f.members != "" && !f.hasElse() {
		members, gates = gates+members, ""
	}

	nodes := w.graph + ": nodes"
	node, other := inner+w.node(f, id, value, `"%s": {%s}`), inner+w.node(f, id+"-else", value, `"%s": {%s}`)
	var element string
	switch {
	case w.list && place == placements[0].text && f.nodes == "":
		node, other = w.node(f, id, value, `{id: "%s", %s}`), w.node(f, id+"-else", value, `{id: "%s", %s}`)
		element, place = behind(gates, members), ""
	case w.list:
		nodes = fmt.Sprint("_nodes", i)
		element, place = gates+"for k, n in $NODES {{id: k, for f, v in n {(f): v}}}", "$NODES: {}\n"+place
	default:
		last := strings.LastIndex(place, "\n") + 1
		place = place[:last] + behind(gates, place[last:])
	}
	fill := strings.NewReplacer("$NODES", nodes, "$NODE", strings.Replace(node, "$NODES", nodes, 1), "$ELSE", strings.Replace(other, "$NODES", nodes, 1))
	all := fill.Replace(strings.Replace(place, "$MEMBERS", members, 1))

	lib, templates := "", &w.top
	if f.imported {
		lib, templates = "lib.", &w.lib
	}
	words := strings.NewReplacer(append(w.Sources[f.source].words(f.reads), "$N", fmt.Sprint(i), "$LIB", lib)...)
	lines := func(text string) []string {
		return slices.DeleteFunc(strings.Split(words.Replace(text), "\n"), func(line string) bool { return line == "" })
	}
	w.body = append(w.body, lines(all+"\n"+f.helper)...)
	w.elements = append(w.elements, lines(fill.Replace(element))...)
	*templates = append(*templates, lines(f.template)...)
}

// node puts a node's id and fields into a format. value is an object that has its spec.value.
func (w *writer) node(f feature, id, value, format string) string {
	name := `metadata: name: "` + id + `", `
	if f.nameless {
		name = ""
	}
	o := fmt.Sprintf(`{apiVersion: %q, kind: "Part", %sspec: note: %s.note} & %s`, APIVersion, name, w.input, value)
	if f.yamlText {
		o = "yaml.Marshal(" + o + ")"
	}
	if f.hasDependency {
		o += fmt.Sprintf(", dependsOn: [%q]", w.Sources[f.source].Name)
	}
	if w.Prune != "" {
		o += fmt.Sprintf(", prune: %q", w.Prune)
	}
	return fmt.Sprintf(format, id, "object: "+o)
}
