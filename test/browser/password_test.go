//go:build browser

package browser

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func openStore(t *testing.T) tab {
	t.Helper()
	page := open(t, "", "--crd", storeXRD, "--name", "a")
	page.fill("spec.region", "eu-1")
	page.fill("spec.replicas", "1")
	return page
}

func TestAReloadKeepsTheRestOfAYAMLFieldWithPasswords(t *testing.T) {
	page := openStore(t)
	page.fill("spec.users", "[{name: al}]")
	page.reload()
	expect(t, "without a password", "- name: al\n", page.shown("spec.users"))
	expect(t, "status", ready, page.status())

	page.fill("spec.users", "[{name: al}, {name: bob, token: hunter2}]")
	page.reload()
	expect(t, "with one", "- name: al\n- name: bob\n  token: \"(password not kept)\"\n", page.shown("spec.users"))
	lost := []string{"Users: [1].token is a password that was not kept. Type it again."}
	expect(t, "errors", lost, page.errors())
	page.fill("spec.users", strings.Replace(page.shown("spec.users"), "kept)", "kept)hunter3", 1))
	expect(t, "errors after typing beside the placeholder", lost, page.errors())

	for _, text := range []string{"[{token: hunter2}]", "[{tokn: hunter2}]", "[{token:hunter2}]", "[token hunter2]", "token: hunter2", "[{token: hunter2"} {
		page.fill("spec.users", text)
		expect(t, text+" is stored", false, strings.Contains(page.stored(), "hunter2"))
	}
	page.reload()
	expect(t, "errors after unreadable YAML", []string{"Users was not kept, as it had a mistake and may have had a password. Type it again."}, page.errors())
}

func TestATextareaShowsNoPlaceholderForAPassword(t *testing.T) {
	page := open(t, `uiSpec: [{items: [{path: ".spec.users[0].token", title: Token, controlType: textarea}]}]`, "--crd", storeXRD)
	page.openFile("{apiVersion: example.org/v1, kind: Store, metadata: {name: a}, spec: {region: eu-1, replicas: 1, users: [{name: al, token: old}]}}")
	for _, typed := range []string{"first", "second"} {
		page.reload()
		expect(t, "errors", []string{"Token was not kept, as it is a password. Type it again."}, page.errors())
		page.choose("spec.users[0].token")
		page.press(kb.End, typed)
		expect(t, "users", any([]any{map[string]any{"name": "al", "token": typed}}), page.xr().Get("spec", "users").Any())
	}
}

func TestAYAMLErrorQuotesNoPassword(t *testing.T) {
	page := openStore(t)
	const reason = "line 1: an alias or a tag cannot be read; quote a value that begins with * or !"
	for _, password := range []string{"*hunter2", "!hunter2", "!!hunter2", "!hunter2!a", "!hunter2^", "!hunter2%ff"} {
		page.fill("spec.users", "- token: "+password)
		expect(t, password, []string{"Users cannot be read as YAML: " + reason}, page.errors())
		expect(t, password+" in a file", "xr.yaml was not opened: "+reason+".", page.openFile("token: "+password))
	}
}
