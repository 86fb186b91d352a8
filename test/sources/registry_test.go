//go:build sources

package sources

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

const (
	username = "robot"
	password = "pw-6c1e:9b7d"
)

// A registry is Debian's docker-registry. Several can share one storage directory.
type registry struct {
	daemon
	storage string
}

// startRegistry runs a registry with more settings under http, and with more sections.
func startRegistry(t *testing.T, storage, httpSettings, sections string) registry {
	t.Helper()
	address := harness.FreeAddress(t)
	dir := harness.WriteFiles(t, t.TempDir(), map[string]string{"config.yml": fmt.Sprintf(
		"version: 0.1\nlog: {level: error}\nstorage: {filesystem: {rootdirectory: %q}, delete: {enabled: true}}\nhttp: {addr: %q, %s}\n%s\n",
		storage, address, httpSettings, sections)})
	return registry{startDaemon(t, address, "docker-registry", "serve", filepath.Join(dir, "config.yml")), storage}
}

func plainRegistry(t *testing.T) registry { return startRegistry(t, t.TempDir(), "", "") }

// withPassword serves the same storage behind htpasswd. setPassword takes effect at once.
func (r registry) withPassword(t *testing.T) (private registry, setPassword func(string)) {
	dir := t.TempDir()
	setPassword = func(p string) {
		harness.WriteFiles(t, dir, map[string]string{"htpasswd": fmt.Sprintf("%s:%s\n", username, harness.Must(bcrypt.GenerateFromPassword([]byte(p), bcrypt.MinCost)))})
	}
	setPassword(password)
	return startRegistry(t, r.storage, "", fmt.Sprintf("auth: {htpasswd: {realm: test, path: %s/htpasswd}}", dir)), setPassword
}

func (r registry) withTLS(t *testing.T, c harness.Certificate) registry {
	return startRegistry(t, r.storage, fmt.Sprintf("tls: {certificate: %s, key: %s}", c.File, c.KeyFile), "")
}

// withTokens serves the same storage to holders of a token, which the password buys as it is or as an
// identity token.
func (r registry) withTokens(t *testing.T, c harness.Certificate) registry {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if _, p, _ := req.BasicAuth(); p != password && req.FormValue("refresh_token") != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		encode := base64.RawURLEncoding.EncodeToString
		token := encode(fmt.Appendf(nil, `{"typ":"JWT","alg":"ES256","x5c":[%q]}`, base64.StdEncoding.EncodeToString(c.Leaf.Raw))) + "." +
			encode(fmt.Appendf(nil, `{"iss":"test","aud":"test","sub":"robot","exp":%d,"access":[{"type":"repository","name":"private","actions":["pull"]}]}`, time.Now().Add(time.Minute).Unix()))
		sum := sha256.Sum256([]byte(token))
		x, y, _ := ecdsa.Sign(rand.Reader, c.Key, sum[:])
		signature := append(x.FillBytes(make([]byte, 32)), y.FillBytes(make([]byte, 32))...)
		_ = json.NewEncoder(w).Encode(map[string]string{"access_token": token + "." + encode(signature)})
	}))
	t.Cleanup(issuer.Close)
	return startRegistry(t, r.storage, "", fmt.Sprintf("auth: {token: {realm: %q, service: test, issuer: test, rootcertbundle: %s}}", issuer.URL, c.File))
}

// push publishes files as "repository:tag" with zip and oras, and returns the manifest's digest.
func (r registry) push(t *testing.T, name string, files map[string]string) string {
	t.Helper()
	dir := harness.WriteFiles(t, t.TempDir(), files)
	run(t, dir, nil, "zip", "-r", "module.zip", ".", "-x", "*.git*")
	harness.WriteFiles(t, dir, map[string]string{"module.cue.blob": files["cue.mod/module.cue"]})
	return r.pushLayers(t, dir, name, "module.zip:application/zip", "module.cue.blob:application/vnd.cue.modulefile.v1")
}

func (r registry) pushLayers(t *testing.T, dir, name string, layers ...string) string {
	t.Helper()
	return run(t, dir, nil, "oras", append([]string{"push", "--plain-http", r.address + "/" + name,
		"--artifact-type", "application/vnd.cue.module.v1+json", "--format", "go-template={{.digest}}"}, layers...)...)
}

// login is the Secret that kubectl create secret docker-registry makes.
func (r registry) login(password string) map[string]string {
	return map[string]string{".dockerconfigjson": fmt.Sprintf(`{"auths":{%q:{"username":%q,"password":%q,"auth":%q}}}`,
		r.address, username, password, base64.StdEncoding.EncodeToString([]byte(username+":"+password)))}
}
