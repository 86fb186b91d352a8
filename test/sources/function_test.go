//go:build sources

package sources

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const xr = "{apiVersion: t.example/v1, kind: T, metadata: {name: x, namespace: team}, spec: {}}"

func manifest(name string) string {
	return fmt.Sprintf("module: \"t.example/%s@v0\"\nlanguage: version: \"v0.15.0\"\nsource: kind: \"self\"\n", name)
}

// graph is a package's body. It composes a ConfigMap that has the value of a CUE expression.
func graph(expression string) string {
	return `graph: nodes: out: object: {apiVersion: "v1", kind: "ConfigMap", data: mark: ` + expression + "}\n"
}

// marked is a module that can be told from others by its mark.
func marked(mark string) map[string]string {
	return map[string]string{"cue.mod/module.cue": manifest("m"), "m.cue": "package m\n" + graph(fmt.Sprintf("%q", mark))}
}

// A step is a cueRef with its credential.
type step struct {
	kind, ref, path string
	login           map[string]string
	// asSecret gives login as a Secret in the XR's namespace, not as the step's credential.
	asSecret bool
}

func ociStep(ref string, login map[string]string) step {
	return step{kind: "oci", ref: ref, login: login}
}
func gitStep(ref string, login map[string]string) step {
	return step{kind: "git", ref: ref, login: login}
}

func (s step) request(t *testing.T) (req *fnv1.RunFunctionRequest, cluster []string) {
	secretRef := ""
	if s.login != nil {
		secretRef = ", pullSecretRef: {name: login}"
	}
	req = harness.Request(t, fmt.Sprintf("cueRef: {type: %s, ref: %q, path: %q%s}", s.kind, s.ref, s.path, secretRef), xr)
	data := map[string][]byte{}
	for key, value := range s.login {
		data[key] = []byte(value)
	}
	if s.asSecret {
		return req, []string{fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: team}, data: %s}", harness.Must(json.Marshal(data)))}
	}
	req.Credentials = map[string]*fnv1.Credentials{"login": {Source: &fnv1.Credentials_CredentialData{CredentialData: &fnv1.CredentialData{Data: data}}}}
	return req, nil
}

// A function is a running server. When the test ends, all that it said or stored is searched for secrets.
type function struct {
	*harness.Server
	cacheDir string
	options  harness.Options
	// said has the responses, and secrets what must not be found.
	said    *harness.Buffer
	secrets map[string]bool
}

// interval is short enough to wait for.
const interval = "--resolve-interval=50ms"

func startFunction(t *testing.T, o harness.Options) *function {
	f := &function{cacheDir: t.TempDir(), said: &harness.Buffer{}, secrets: map[string]bool{password: true, passphrase: true}}
	f.options = harness.Options{Args: append(o.Args, "--debug"), Env: append([]string{"PEQUOD_CACHE_DIR=" + f.cacheDir, "CUE_REGISTRY=none", "SSH_KNOWN_HOSTS="}, o.Env...)}
	f.Server = harness.Start(t, f.options)
	t.Cleanup(func() { f.searchForSecrets(t) })
	return f
}

func (f *function) restart(t *testing.T) {
	f.Kill()
	fmt.Fprint(f.said, f.Log())
	f.Server = harness.Start(t, f.options)
}

func (f *function) searchForSecrets(t *testing.T) {
	places := map[string]string{"the log or a response": f.Log() + f.said.String()}
	_ = filepath.WalkDir(f.cacheDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			places[path] = path + harness.ReadFile(t, path)
		}
		return nil
	})
	for secret := range f.secrets {
		for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte(secret)), base64.StdEncoding.EncodeToString([]byte(username + ":" + secret))} {
			for place, text := range places {
				if strings.Contains(text, form) {
					t.Errorf("%s has the secret %q", place, form)
				}
			}
		}
	}
}

// differs reconciles, and says how the outcome differs from the reason wanted. With Resolved and Stale,
// detail is the module's mark; else it is a part of the message.
func (f *function) differs(t *testing.T, s step, reason, detail string) string {
	t.Helper()
	for key, value := range s.login {
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); key != "username" && key != "known_hosts" && len(line) >= 12 && !strings.HasPrefix(line, "-----") {
				f.secrets[line] = true
			}
		}
	}
	req, cluster := s.request(t)
	rsp := f.Reconcile(t, req, cluster...)
	fmt.Fprint(f.said, rsp.String())
	c := rsp.Condition("ModuleResolved")
	mark := rsp.GetDesired().GetResources()["out"].GetResource().GetFields()["data"].GetStructValue().GetFields()["mark"].GetStringValue()
	ok := strings.Contains(rsp.Fatal(), detail) && rsp.Fatal() != "" && mark == ""
	if reason == "Resolved" || reason == "Stale" {
		ok = mark == detail && rsp.Fatal() == ""
	}
	if ok && c.GetReason() == reason {
		return ""
	}
	return fmt.Sprintf("%s: got %s (%s), mark %q, fatal %q; want %s, %q", s.ref, c.GetReason(), c.GetMessage(), mark, rsp.Fatal(), reason, detail)
}

func (f *function) gives(t *testing.T, s step, reason, detail string) {
	t.Helper()
	if complaint := f.differs(t, s, reason, detail); complaint != "" {
		t.Error(complaint)
	}
}

func (f *function) comesToGive(t *testing.T, s step, reason, detail string) {
	t.Helper()
	harness.Eventually(t, 20*time.Second, func() string { return f.differs(t, s, reason, detail) })
}
