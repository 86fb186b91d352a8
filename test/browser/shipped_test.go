//go:build browser

package browser

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/functioncuegraph/function-cuegraph/internal/uischema"
	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

var update = flag.Bool("update", false, "rewrite the files in testdata/saved")

// entries are what a user enters in each shipped form, besides the name and the namespace.
var entries = map[string]map[string]any{
	"configmap":  {"spec.flags.giftCards": true},
	"init":       {"spec.image": "nginx:1.27"},
	"inline":     {},
	"network":    {"spec.region": "eu-west-1", "spec.subnets.b": "10.0.2.0/24"},
	"oci":        {"spec.image": "busybox:1.37"},
	"webapp":     {"spec.image": "shop:1.0", "spec.migrate": []string{"npm", "run", "migrate"}, "spec.database.passwordSecret": "shop-password"},
	"webservice": {"spec.image": "nginx:1.27"},
}

// TestShippedForms saves an XR from each, which TestControlPlane gives to the API server. Then it tries
// values at the edges in each field: the module must take every XR that the form calls ready.
func TestShippedForms(t *testing.T) {
	edges := []string{"", " ", "0", "-1", "21", "101", "65536", "1.5", "2048-game", "shop.example.org", "Shop", "a_b", "a-", "a: b"}
	for _, length := range []int{40, 41, 52, 53, 63, 64} {
		edges = append(edges, strings.Repeat("a", length))
	}
	for _, form := range harness.Forms(t, program) {
		t.Run(form.Name, func(t *testing.T) {
			// Without --crd, only the UI schema's rules stand between a mistake and the module.
			definitions := harness.Must(uischema.ReadDefinitions(uischema.File{Name: form.XRD, Data: []byte(harness.ReadFile(t, form.XRD))}))
			d := harness.Must(definitions.Find("", definitions.Kinds()[0]))
			page := open(t, harness.ReadFile(t, form.Schema), "--api-version", d.APIVersion, "--kind", d.Kind, "--name", "from-a-form")
			if d.Namespaced {
				page.enter("metadata.namespace", "default")
			}
			for path, value := range entries[form.Name] {
				page.enter(path, value)
			}
			expect(t, "status", ready, page.status())
			saved := page.save("from-a-form.yaml")
			if *update {
				expect(t, "update", nil, os.WriteFile(form.Saved, []byte(saved), 0o644))
			}
			expect(t, "saved (-update rewrites the file)", harness.ReadFile(t, form.Saved), saved)

			xrs := call[[]string](page, `async (edges) => {
				const xrs = new Set();
				for (const input of document.querySelectorAll("form [type=text]:not([readonly])")) {
					for (const value of [...edges, input.value]) {
						input.value = value;
						input.dispatchEvent(new Event("input", { bubbles: true }));
						await checking;
						if (byId("save").ariaDisabled === "false") xrs.add(byId("yaml").textContent);
					}
				}
				return [...xrs];
			}`, edges)
			if len(xrs) < 5 {
				t.Fatalf("only %d XRs were ready", len(xrs))
			}
			for _, command := range [][]string{{"vet", form.Module, "-"}, {"ui", "validate", form.Schema, "-", "--crd", form.XRD}} {
				if out, err := run(strings.Join(xrs, "---\n"), command...); err != nil {
					t.Errorf("%s: %v\n%s", command, err, out)
				}
			}
		})
	}
}

func TestAWebAppsNameMustSuitItsObjects(t *testing.T) {
	page := openWebApp(t)
	for _, name := range []string{"2048-game", "shop.example.org"} {
		page.fill("metadata.name", name)
		expect(t, name, []string{"Use lower-case letters, digits and dashes. Begin with a letter, and do not end with a dash."}, page.errors())
	}
	page.fill("metadata.name", "game-2048")
	expect(t, "game-2048", nil, page.errors())
}
