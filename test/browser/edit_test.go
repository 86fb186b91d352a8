//go:build browser

package browser

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"golang.org/x/text/encoding/unicode"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

// liveWebApp lacks fields that have defaults, and has many that the form has no control for.
const liveWebApp = `apiVersion: platform.example.org/v1alpha1
kind: WebApp
metadata:
  name: shop
  namespace: team-a
  labels: {example.org/tier: "1"}
  annotations:
    note: |
      Größe: "large"
        # and no comment
  finalizers: [composite.apiextensions.crossplane.io]
  creationTimestamp: 2026-01-02T03:04:05Z
spec:
  image: "shop:1.0 "
  migrate: [sh, -c, "npm ci\r\nnpm run migrate\n", ""]
  database: {passwordSecret: shop-password, storage: 50Gi, image: "postgres:15", future: {}}
  crossplane: {compositionRef: {name: webapp}}
  unknown:
    __proto__: {a: [1, null, [], {}, [[2]]]}
    words: [yes, No, on, y, ~, "yes", 010, 08, 0o17, 0x1F, 0b11, -0x10, 1_000, 1e3, 1.50, .5, 1., +1, 1e-7, 12:30, 2026-01-02, 1.2.3, 9007199254740992]
    base: &base {a: 1, b: 2}
    merged: {<<: *base, b: 3}
    80: http
    "<<": text
    "": !!str 1
status: {conditions: [{type: Ready, status: "True"}]}
`

func TestAnXRIsSavedAsItWasOpened(t *testing.T) {
	want := harness.Objects(t, liveWebApp)[0].Map()
	expectSaved := func(what string, page tab) {
		t.Helper()
		expect(t, what+": errors", nil, page.errors())
		expect(t, what, want, harness.Objects(t, page.save("shop.yaml"))[0].Map())
	}
	file := write(t, "xr.yaml", liveWebApp)
	expectSaved("--from", openWebApp(t, "--from", file))
	expectSaved("--from with the whole definition", open(t, "", "--from", file, "--crd", filepath.Join(harness.Root(), "example/webapp/xrd.yaml")))

	page := openWebApp(t)
	page.fill("spec.replicas", "7")
	expect(t, "notice", "Opened xr.yaml.", page.openFile(liveWebApp))
	expectSaved("opened in the page", page)
	expect(t, "shown", []string{"50Gi", "postgres:15", ""}, []string{page.shown("spec.database.storage"), page.shown("spec.database.image"), page.shown("spec.replicas")})
	page.reload()
	expectSaved("after a reload", page)

	page.fill("spec.database.storage", "60Gi")
	page.fill("spec.database.image")
	page.fill("spec.migrate", "bash")
	page.expectXR("edited", strings.NewReplacer("50Gi", "60Gi", `image: "postgres:15", `, "", "[sh,", "[bash,").Replace(liveWebApp))
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	page := openWebApp(t)
	crlf := strings.ReplaceAll(liveWebApp, "\n", "\r\n")
	for name, text := range map[string]string{
		"CRLF and a byte-order mark": "\ufeff" + crlf,
		"UTF-16":                     harness.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
		"markers and comments":       "# The shop.\n---\n" + liveWebApp + "# The end.\n---\n",
		"beside a Secret":            "{apiVersion: v1, kind: Secret}\n---\n" + liveWebApp,
		"in a List":                  "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(liveWebApp, "\n", "\n  "),
	} {
		expect(t, name, "Opened xr.yaml.", page.openFile(text))
		page.expectXR(name, liveWebApp)
	}

	page.fill("spec.replicas", "7")
	before := page.yaml()
	for want, text := range map[string]string{
		"it has no object with an apiVersion and a kind":                  "",
		"it has no WebApp, only Secret":                                   "{apiVersion: v1, kind: Secret}",
		"it has 2 objects that the form could be for, and needs just one": liveWebApp + "---\n" + liveWebApp,
		"line 2: duplicated mapping key":                                  "kind: WebApp\nkind: WebApp",
		"it is not UTF-8 text":                                            "a: Gr\xf6\xdfe",
		"it is larger than 2 MiB":                                         strings.Repeat("#", 2<<20+1),
		"it nests more than 200 levels deep":                              "a: &a [*a]",
		"it has more than 200000 values":                                  "a: &a [" + strings.Repeat("1,", 500) + "]\nb: [" + strings.Repeat("*a,", 500) + "]",
		"Kubernetes has no .inf or .nan; quote it to get a string":        "a: .inf",

		"a.b[1] is a whole number beyond 2^53, which the form would round":              "a: {b: [1, -9007199254740993]}",
		"its apiVersion is a.org/v9, and the form is for platform.example.org/v1alpha1": "{apiVersion: a.org/v9, kind: WebApp}",
	} {
		expect(t, "notice", "xr.yaml was not opened: "+want+".", page.openFile(text))
		expect(t, "YAML after that", before, page.yaml())
	}
}

func TestAReloadKeepsAllButPasswords(t *testing.T) {
	page := openBroker(t, "--api-version", "example.org/v1", "--kind", "Broker")
	fresh := page.yaml()
	for path, value := range map[string]any{
		"metadata.name": "orders", "spec.host": "mq", "spec.replicas": "", "spec.resources.size": "large", "spec.zones": []string{"eu-1a", "eu-1c"},
		"spec.durability": "disk", "spec.protocols": nil, "spec.public": true, "spec.notes": "a\nb", "spec.users[0].password": "hunter2-hunter2",
	} {
		page.enter(path, value)
	}
	filled := page.yaml()
	page.reload()
	expect(t, "the password is stored", false, strings.Contains(page.stored(), "hunter2"))
	expect(t, "errors", []string{"Admin password was not kept, as it is a password. Type it again."}, page.errors())
	page.fill("spec.users[0].password", "hunter2-hunter2")
	expect(t, "YAML", filled, page.yaml())

	page.reload()
	page.click("Leave it empty")
	expect(t, "YAML without the password", strings.Replace(filled, "password: hunter2-hunter2\n      ", "", 1), page.yaml())
	expect(t, "status", ready, page.status())

	call[bool](page, `() => { window.confirm = () => true; return true }`)
	page.click("Start over")
	page.reload()
	expect(t, "YAML after starting over", fresh, page.yaml())
}

func TestAReloadKeepsAListAndAMistake(t *testing.T) {
	page := openWebApp(t)
	page.fill("spec.migrate", "npm", kb.Enter, "start")
	page.fill("spec.database.storage", "50Gi")
	page.fill("spec.port", "0x50")
	before := page.yaml()
	page.reload()
	expect(t, "YAML", before, page.yaml())
	expect(t, "errors", []string{"Port must be a whole number"}, page.errors())
}

const liveBroker = `apiVersion: example.org/v1
kind: Broker
metadata:
  name: orders
  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"password":"hunter2-first"}'}
spec:
  host: mq
  resources: {size: small}
  durability: disk
  zones: [eu-1c, eu-1a]
  users: [{name: root, password: hunter2-first}, {name: guest, password: hunter2-second}]
`

func TestAnOpenedXRsPasswords(t *testing.T) {
	file := filepath.Join(t.TempDir(), "form.html")
	if out, err := ui(liveBroker, "form", brokerSchema, "--from", "-", "--output", file); err != nil {
		t.Fatalf("ui form: %v\n%s", err, out)
	}
	expect(t, "a password is in the page", false, strings.Contains(harness.ReadFile(t, file), "hunter2"))
	page := visit(t, file)
	lost := []string{
		"Admin password was not kept, as it is a password. Type it again.",
		"spec.users[1].password is a password that was not kept. Open the XR's file to get it back.",
	}
	expect(t, "errors", lost, page.errors())

	page.openFile(liveBroker)
	expect(t, "status", ready, page.status())
	page.expectXR("opened", liveBroker)
	expect(t, "a password is drawn or stored", false, strings.Contains(page.visible()+page.stored(), "hunter2"))
	page.reload()
	expect(t, "errors after a reload", lost, page.errors())
}

func TestAnOpenedValueThatNoControlCanHold(t *testing.T) {
	page := openBroker(t)
	xr := strings.NewReplacer("size: small", "size: huge", "host: mq", "host: mq\n  replicas: '3'\n  public: maybe").Replace(liveBroker)
	page.openFile(xr)
	page.expectXR("opened", xr)
	expect(t, "size", "huge", page.shown("spec.resources.size"))
	expect(t, "errors", []string{
		"Replicas must be a whole number", "Size must be one of small, medium, large", "Reachable from the internet must be true or false",
	}, page.errors())

	page.click("eu-1b")
	expect(t, "zones keep their order", any([]any{"eu-1c", "eu-1a", "eu-1b"}), page.xr().Get("spec", "zones").Any())
}
