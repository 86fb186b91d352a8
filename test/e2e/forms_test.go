//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

// savedForms gives the API server what the browser tests save from each shipped form.
func savedForms(t *testing.T) {
	for _, form := range harness.Forms(t, harness.Binary(t)) {
		awaitCondition(t, apply(t, harness.ReadFile(t, form.XRD)), "Established", "True")
		xr := harness.Objects(t, harness.ReadFile(t, form.Saved))[0]
		collection := xr.Identity()
		collection.Name = ""

		var status int
		var message string
		harness.Eventually(t, patience, func() string {
			code, answer := send(t, http.MethodPost, pathOf(collection)+"?dryRun=All&fieldValidation=Strict", "application/json", xr)
			status, message = code, answer.Get("message").Text()
			if status == http.StatusNotFound || status == http.StatusServiceUnavailable {
				return fmt.Sprintf("%s is not served yet: %s", collection.Kind, message)
			}
			return ""
		})
		if status != http.StatusCreated {
			t.Errorf("the XR from the form of %s gets status %d: %s", form.Name, status, message)
		}
	}
}
