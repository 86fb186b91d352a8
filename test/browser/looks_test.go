//go:build browser

package browser

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestAFreshFormDoesNotScold(t *testing.T) {
	page := openWebApp(t)
	page.press(strings.Repeat(kb.Tab, 9))
	expect(t, "errors after a look through the fields", nil, page.errors())
	expect(t, "status", "Fill in the required fields to copy or save.", page.status())

	page.fill("metadata.name", "shop", kb.Tab, kb.Tab)
	expect(t, "errors after skipping a field", []string{"Image is required"}, page.errors())
	expect(t, "status, which counts only the fields with a message", "1 field needs attention.", page.status())
}

func TestCopyAndSaveLookDisabled(t *testing.T) {
	page := openItems(t, "{path: .spec.image, validation: [{required: true}]}")
	const looks = `() => ["copy", "save"].map(byId).map((b) => [b.ariaDisabled, getComputedStyle(b).borderStyle, getComputedStyle(b).cursor].join(" "))`
	expect(t, "at first", []string{"true dashed not-allowed", "true dashed not-allowed"}, call[[]string](page, looks))
	page.fill("spec.image", "a")
	expect(t, "when ready", []string{"false solid pointer", "false solid pointer"}, call[[]string](page, looks))
}

func TestAMultiSelectNeedsNoCtrlKey(t *testing.T) {
	page := openBroker(t)
	page.click("eu-1c")
	page.click("eu-1a")
	expect(t, "zones", any([]any{"eu-1a", "eu-1c"}), page.xr().Get("spec", "zones").Any())
}

func TestAPhoneHasRoomForAThumb(t *testing.T) {
	for _, page := range []tab{openBroker(t), open(t, "", "--crd", storeXRD)} {
		page.do(chromedp.EmulateViewport(360, 740))
		expect(t, "controls under 44 pixels", nil, call[[]string](page, `() => [...document.querySelectorAll("input, select, textarea, button")]
			.filter((c) => c.checkVisibility())
			.filter((c) => { const { width, height } = (c.closest("label") ?? c).getBoundingClientRect(); return Math.min(width, height) < 44 })
			.map((c) => c.outerHTML)`))
		expect(t, "width beyond the screen", 0, call[int](page, `() => document.documentElement.scrollWidth - document.documentElement.clientWidth`))
	}
}

// visible is the text that the page draws, in any colour.
func (p tab) visible() string {
	p.t.Helper()
	return call[string](p, `() => document.body.innerText`)
}

func TestAPasswordIsCoveredInForcedColours(t *testing.T) {
	page := openBroker(t)
	send(page, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "forced-colors", Value: "active"}}})
	page.fill("spec.users[0].password", "hunter2-hunter2")
	expect(t, "the password is drawn", false, strings.Contains(page.visible(), "hunter2"))

	page.allowClipboard()
	call[bool](page, `() => { byId("yaml").focus(); getSelection().selectAllChildren(byId("yaml")); return true }`)
	page.edit("copy")
	expect(t, "YAML that was copied by hand", page.yaml(), call[string](page, `() => navigator.clipboard.readText()`))

	page.click("Show passwords")
	expect(t, "the password is drawn on request", true, strings.Contains(page.visible(), "password: hunter2-hunter2"))
}
