//go:build browser

package browser

import (
	"strings"
	"testing"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

const gateXRD = "testdata/defaults.xrd.yaml"

func gate(spec string) string {
	return "{apiVersion: example.org/v1, kind: Gate, metadata: {name: a}, spec: {" + spec + "}}"
}

func TestAnEmptiedListDoesNotGetItsDefaultBack(t *testing.T) {
	page := open(t, "", "--crd", gateXRD)
	page.openFile(gate("peers: [a], ranges: [10.0.0.0/8], features: [public], mirror: {host: a, paths: [b], ports: [80]}"))
	for _, path := range []string{"spec.peers", "spec.ranges", "spec.mirror.paths", "spec.mirror.ports"} {
		page.fill(path)
	}
	page.click("public")
	page.reload()
	expect(t, "status", ready, page.status())
	page.expectXR("emptied", gate("peers: [], ranges: [], features: [], mirror: {host: a, paths: [], ports: []}"))
	page.fill("spec.mirror.host")
	page.expectXR("an optional object can still go", gate("peers: [], ranges: [], features: []"))

	page.openFile(gate("peers: []"))
	page.expectXR("lists that the XR lacks", gate("peers: []"))
	expect(t, "the default is shown", "0.0.0.0/0", page.shown("spec.ranges"))
	page.click("public")
	page.expectXR("a default less one choice", gate("peers: [], features: [backup]"))
}

func TestRemovingTheLastEntryDoesNotBringTheDefaultBack(t *testing.T) {
	page := open(t, `uiSpec: [{items: [{path: ".spec.ranges[0]"}, {path: .spec.tags.team}]}]`, "--crd", gateXRD)
	page.openFile(gate("peers: [], ranges: [10.0.0.0/8], tags: {team: a}"))
	page.fill("spec.ranges[0]")
	page.fill("spec.tags.team")
	page.expectXR("XR", gate("peers: [], ranges: [], tags: {}"))
}

func TestANewXRFollowsTheDefinitionsDefaults(t *testing.T) {
	page := open(t, "uiSpec: [{items: [{path: .spec.protect, title: Protect, type: boolean}]}]", "--crd", gateXRD, "--name", "a")
	expect(t, "status", ready, page.status())
	page.expectXR("untouched", gate("peers: [], protect: true"))
	page.click("Protect")
	page.expectXR("unticked", gate("peers: [], protect: false"))
}

func TestAListHasRoomBeyondTheEntriesWithItems(t *testing.T) {
	const annotated = `{name: gates.example.org, annotations: {upbound.io/ui-schema: 'uiSpec: [{items: [{path: ".spec.peers[0]"}]}]'}}`
	xrd := strings.Replace(harness.ReadFile(t, gateXRD), "{name: gates.example.org}", annotated, 1)
	page := open(t, "", "--crd", write(t, "xrd.yaml", xrd))
	page.openFile(gate("peers: [a, b, c]"))
	expect(t, "other peers", "- b\n- c\n", page.shown("spec.peers"))
	page.fill("spec.peers", "[d]")
	page.expectXR("edited", gate("peers: [a, d]"))
	page.fill("spec.peers[0]")
	page.expectXR("without the first", gate("peers: [d]"))
}
