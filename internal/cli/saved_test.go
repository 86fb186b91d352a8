package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

// These tests give the commands files as people save them, which a txtar script cannot hold.

const (
	savedModule = `#Input: {name: string, text: string}
graph: nodes: map: object: {apiVersion: "v1", kind: "ConfigMap", metadata: name: input.name, data: text: """
	\(input.text)
	two
	"""}
graph: nodes: next: {dependsOn: ["map"], object: {apiVersion: "v1", kind: "Secret"}}
`
	savedXR = `apiVersion: example.org/v1
kind: App
metadata:
  name: shop
spec:
  text: one
`
	savedLive = `apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
  annotations:
    crossplane.io/composition-resource-name: map
data:
  text: |
    old
    text
`
	fromKubectl = `apiVersion: example.org/v1
kind: App
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"kind":"App"}
  creationTimestamp: "2026-01-02T03:04:05Z"
  finalizers: [composite.apiextensions.crossplane.io]
  generation: 3
  name: shop
  resourceVersion: "812"
  uid: 0b5c
spec:
  crossplane:
    compositionRef: {name: app}
    resourceRefs: [{apiVersion: v1, kind: ConfigMap, name: shop}]
  text: one
status:
  conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-02T03:04:05Z"}]
`
)

func fromWindows(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

// runIn writes files to dir, and returns the standard output of a command that succeeds there.
func runIn(t *testing.T, dir string, files map[string]string, line string) string {
	t.Helper()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, strings.Fields(line)...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, append(os.Environ(), "PEQUOD_CACHE_DIR="+t.TempDir())
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", line, err, out, &stderr)
	}
	return string(out)
}

func TestSavedFormsGiveTheSameResult(t *testing.T) {
	asJSON := func(text string) string {
		data, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	run := func(t *testing.T, module, xr, live string) (out string) {
		files := map[string]string{"m.cue": module, "xr.yaml": xr, "live.yaml": live}
		for _, command := range []string{"render", "vet", "graph", "diff"} {
			out += runIn(t, t.TempDir(), files, command+" --observed live.yaml m.cue xr.yaml")
		}
		return out
	}
	want := run(t, savedModule, savedXR, savedLive)
	if change := `~ data.text: "old\ntext\n" -> "one\ntwo"`; !strings.Contains(want, change) {
		t.Fatalf("the clean files' output lacks %s:\n%s", change, want)
	}

	forms := map[string][3]string{
		"CRLF and a byte-order mark": {fromWindows(savedModule), fromWindows(savedXR), fromWindows(savedLive)},
		"from kubectl":               {savedModule, fromKubectl, fromKubectl + "---\n" + savedLive},
	}
	for name, save := range map[string]func(string) string{
		"comments and empty documents": func(text string) string { return "---\n# A note.\n---\n" + text + "# The end.\n---\n" },
		"JSON":                         asJSON,
		"a List":                       func(text string) string { return "apiVersion: v1\nkind: List\nitems:\n- " + asJSON(text) },
	} {
		forms[name] = [3]string{savedModule, save(savedXR), save(savedLive)}
	}
	for name, files := range forms {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, run(t, files[0], files[1], files[2])); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestUpdateKeepsHowACaseWasSaved(t *testing.T) {
	update := func(text string) string {
		dir := t.TempDir()
		runIn(t, dir, map[string]string{"m.cue": savedModule, "case.txtar": text}, "test m.cue case.txtar --update")
		runIn(t, dir, nil, "test m.cue case.txtar")
		data, err := os.ReadFile(filepath.Join(dir, "case.txtar"))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	const text = "-- xr.yaml --\n---\n" + fromKubectl + "-- observed.yaml --\n" + savedLive
	clean := update(text)
	if !strings.HasPrefix(clean, text+"-- want.yaml --\n") {
		t.Fatalf("the update has done more than add an expectation:\n%s", clean)
	}
	runIn(t, t.TempDir(), map[string]string{"m.cue": savedModule, "case.txtar": strings.ReplaceAll(clean, " --\n", " -- \n")}, "test m.cue case.txtar")
	if diff := cmp.Diff(fromWindows(clean), update(fromWindows(text))); diff != "" {
		t.Error(diff)
	}
}
