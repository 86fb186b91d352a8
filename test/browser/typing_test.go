//go:build browser

package browser

import (
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestTheWheelScrollsThePage(t *testing.T) {
	page := openBroker(t)
	page.do(chromedp.EmulateViewport(1200, 500))
	page.fill("spec.replicas", "3")
	place := call[[]float64](page, `() => {
		document.activeElement.scrollIntoView({ block: "center" });
		const { x, y } = document.activeElement.getBoundingClientRect();
		return [x + 10, y + 10, scrollY];
	}`)
	// The browser drops a wheel event that comes before it has drawn the page.
	for call[float64](page, `() => new Promise((done) => requestAnimationFrame(() => done(scrollY)))`) == place[2] {
		// The protocol needs both deltas, and the client leaves out one that is 0.
		send(page, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: "mouseWheel", X: place[0], Y: place[1], DeltaX: 1, DeltaY: 100})
		expect(t, "replicas", "3", page.shown("spec.replicas"))
	}
	expect(t, "replicas in the XR", any(int64(3)), page.xr().Get("spec", "replicas").Any())
}

func TestOnlyANumberIsANumber(t *testing.T) {
	page := openItems(t, "{path: .spec.cpu, title: CPU, type: number}, {path: .spec.pods, title: Pods, type: integer}")
	for _, text := range []string{"1,5", "0x50", "1 000", "1_0", "1e999", "Infinity", "-", " "} {
		page.fill("spec.cpu", text)
		page.fill("spec.pods", text)
		expect(t, text, []string{"CPU must be a number", "Pods must be a whole number"}, page.errors())
	}
	page.fill("spec.cpu", "1.50")
	page.fill("spec.pods", "1.000") // A thousand, to some.
	expect(t, "1.000", []string{"Pods must be a whole number"}, page.errors())
	page.fill("spec.pods", " 010")
	expect(t, "spec", any(map[string]any{"cpu": 1.5, "pods": int64(10)}), page.xr().Get("spec").Any())
}

func TestAListGrows(t *testing.T) {
	page := openWebApp(t)
	command := func() any { return page.xr().Get("spec", "migrate").Any() }
	page.fill("spec.migrate", "npm", kb.Enter, "run")
	page.click("Add an entry")
	page.press("migrate", kb.Enter)
	expect(t, "three entries and an empty one", any([]any{"npm", "run", "migrate"}), command())
	page.click("Remove")
	expect(t, "without the first", any([]any{"run", "migrate"}), command())
	page.press(kb.End, " ")
	expect(t, "errors", []string{"Migration command entry 1 begins or ends with a space"}, page.errors())
	for range 3 {
		page.click("Remove")
	}
	expect(t, "errors without entries", []string{"Migration command is required"}, page.errors())

	page.click("Add an entry")
	page.press("npm run migrate")
	expect(t, "errors of a whole command", []string{"Migration command entry 1 has several words"}, page.errors())
	page.click("Split it into 3 entries")
	expect(t, "split", any([]any{"npm", "run", "migrate"}), command())
	page.paste("spec.migrate", "sh\r\n-c\r\nnpm ci\r\n")
	page.click("Split it into 3 entries")
	expect(t, "split into lines", any([]any{"sh", "-c", "npm ci", "run", "migrate"}), command())
	expect(t, "errors once split", nil, page.errors())
}

func TestAnEntryWithSeveralWords(t *testing.T) {
	page := openItems(t, "{path: .spec.command, type: array}")
	page.fill("spec.command", "it's fine")
	page.click("Keep it as it is")
	page.reload()
	expect(t, "status", ready, page.status())
	expect(t, "kept", any([]any{"it's fine"}), page.xr().Get("spec", "command").Any())

	page.fill("spec.command", `sh -c "echo 'a b'"`)
	page.click("Split it into 3 entries")
	expect(t, "split", any([]any{"sh", "-c", "echo 'a b'"}), page.xr().Get("spec", "command").Any())
}

func TestSpacesAndLines(t *testing.T) {
	page := openItems(t, `{path: .spec.image, title: Image, validation: [{required: true}]},
		{path: .spec.notes, title: Notes, controlType: textarea, default: x, validation: [{required: true}]}`)
	page.fill("spec.image", " ")
	page.fill("spec.notes", " ", kb.Enter)
	expect(t, "spaces", []string{"Image has only spaces", "Notes has only spaces"}, page.errors())
	page.fill("spec.notes", "x")

	for want, texts := range map[string][]string{
		"Image begins or ends with a space": {"nginx ", "\u00a0nginx"},
		"Image has several lines":           {"one\ntwo", "one\r\ntwo\r\n"},
	} {
		for _, text := range texts {
			page.paste("spec.image", text)
			expect(t, text, []string{want}, page.errors())
			expect(t, "status", "1 field needs attention.", page.status())
		}
	}
	page.paste("spec.image", "nginx\n")
	expect(t, "one whole line", any("nginx"), page.xr().Get("spec", "image").Any())

	page.paste("spec.image", "one\ntwo")
	page.click("Keep it as it is")
	expect(t, "status once accepted", ready, page.status())
	expect(t, "accepted lines", any("one\ntwo"), page.xr().Get("spec", "image").Any())
}

func TestAListHasNoGaps(t *testing.T) {
	page := openItems(t, `{path: ".spec.hosts[0]", title: First, pattern: "^[a-z]"}, {path: ".spec.hosts[1]"}, {path: ".spec.users[2].name"}`)
	page.fill("spec.hosts[1]", "b")
	page.fill("spec.users[2].name", "c")
	expect(t, "spec", any(map[string]any{"hosts": []any{"b"}, "users": []any{map[string]any{"name": "c"}}}), page.xr().Get("spec").Any())
	expect(t, "status", ready, page.status())

	page.fill("spec.hosts[1]", "2")
	page.click("Save")
	expect(t, "errors", []string{"First cannot take the entry that would move up to it. Fill the list in from its start."}, page.errors())
	page.fill("spec.hosts[0]", "a")
	expect(t, "hosts", any([]any{"a", "2"}), page.xr().Get("spec", "hosts").Any())
	expect(t, "status", ready, page.status())
}

func TestANumberFieldRoundsNoWholeNumber(t *testing.T) {
	page := openItems(t, "{path: .spec.ratio, title: Ratio, type: number}")
	for _, text := range []string{"9007199254740993", "-9007199254740993"} {
		page.fill("spec.ratio", text)
		expect(t, text, []string{"Ratio is a whole number beyond 2^53, which the form would round"}, page.errors())
	}
	page.fill("spec.ratio", "9007199254740992")
	expect(t, "2^53", ready, page.status())
}
