//go:build sources

package sources

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"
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
	address := freeAddress()
	dir := writeFiles(t, t.TempDir(), map[string]string{"config.yml": fmt.Sprintf(
		"version: 0.1\nlog: {level: error}\nstorage: {filesystem: {rootdirectory: %q}, delete: {enabled: true}}\nhttp: {addr: %q, %s}\n%s\n",
		storage, address, httpSettings, sections)})
	return registry{startDaemon(t, address, "docker-registry", "serve", filepath.Join(dir, "config.yml")), storage}
}

func plainRegistry(t *testing.T) registry { return startRegistry(t, t.TempDir(), "", "") }

// withPassword serves the same storage behind htpasswd. setPassword takes effect at once.
func (r registry) withPassword(t *testing.T) (private registry, setPassword func(string)) {
	dir := t.TempDir()
	setPassword = func(p string) {
		writeFiles(t, dir, map[string]string{"htpasswd": fmt.Sprintf("%s:%s\n", username, must(bcrypt.GenerateFromPassword([]byte(p), bcrypt.MinCost)))})
	}
	setPassword(password)
	return startRegistry(t, r.storage, "", fmt.Sprintf("auth: {htpasswd: {realm: test, path: %s/htpasswd}}", dir)), setPassword
}

func (r registry) withTLS(t *testing.T, c certificate) registry {
	return startRegistry(t, r.storage, fmt.Sprintf("tls: {certificate: %s, key: %s}", c.file, c.keyFile), "")
}

// withTokens serves the same storage to holders of a token, which the password buys as it is or as an
// identity token.
func (r registry) withTokens(t *testing.T, c certificate) registry {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if _, p, _ := req.BasicAuth(); p != password && req.FormValue("refresh_token") != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		encode := base64.RawURLEncoding.EncodeToString
		token := encode(fmt.Appendf(nil, `{"typ":"JWT","alg":"ES256","x5c":[%q]}`, base64.StdEncoding.EncodeToString(c.der))) + "." +
			encode(fmt.Appendf(nil, `{"iss":"test","aud":"test","sub":"robot","exp":%d,"access":[{"type":"repository","name":"private","actions":["pull"]}]}`, time.Now().Add(time.Minute).Unix()))
		sum := sha256.Sum256([]byte(token))
		x, y, _ := ecdsa.Sign(rand.Reader, c.key, sum[:])
		signature := append(x.FillBytes(make([]byte, 32)), y.FillBytes(make([]byte, 32))...)
		_ = json.NewEncoder(w).Encode(map[string]string{"access_token": token + "." + encode(signature)})
	}))
	t.Cleanup(issuer.Close)
	return startRegistry(t, r.storage, "", fmt.Sprintf("auth: {token: {realm: %q, service: test, issuer: test, rootcertbundle: %s}}", issuer.URL, c.file))
}

// push publishes files as "repository:tag" with zip and oras, and returns the manifest's digest.
func (r registry) push(t *testing.T, name string, files map[string]string) string {
	t.Helper()
	dir := writeFiles(t, t.TempDir(), files)
	run(t, dir, nil, "zip", "-r", "module.zip", ".", "-x", "*.git*")
	writeFiles(t, dir, map[string]string{"module.cue.blob": files["cue.mod/module.cue"]})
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

// A certificate is for loopback, and is its own authority.
type certificate struct {
	key           *ecdsa.PrivateKey
	der           []byte
	file, keyFile string
}

func newCertificate(t *testing.T) certificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key))
	dir := writeFiles(t, t.TempDir(), map[string]string{
		"cert.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		"key.pem":  string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(key))})),
	})
	return certificate{key, der, filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")}
}
