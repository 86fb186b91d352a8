//go:build sources

package sources

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

// A repository is a work tree whose .git directory the servers serve.
type repository struct {
	t   *testing.T
	dir string
}

func newRepository(t *testing.T) repository {
	r := repository{t, t.TempDir()}
	r.git("init", "--initial-branch=trunk")
	return r
}

func (r repository) git(args ...string) string {
	r.t.Helper()
	return run(r.t, r.dir, nil, "git", args...)
}

func (r repository) commit(files map[string]string) string {
	r.t.Helper()
	harness.WriteFiles(r.t, r.dir, files)
	r.git("add", ".")
	r.git("commit", "--message=change")
	return r.git("rev-parse", "HEAD")
}

// allowFilter makes the server as capable as GitHub's and GitLab's.
func (r repository) allowFilter() {
	r.git("config", "uploadpack.allowFilter", "true")
	r.git("config", "uploadpack.allowAnySHA1InWant", "true")
}

// A gitServer is git http-backend.
type gitServer struct {
	*httptest.Server
	url string
	// secret, unless empty, is wanted as a password or a bearer token.
	secret         atomic.Value
	fetches, bytes atomic.Int64
}

type countingWriter struct {
	http.ResponseWriter
	bytes *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.bytes.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

func (r repository) serveHTTP(start func(http.Handler) *httptest.Server, secret string) *gitServer {
	return r.serveHTTPWith(start, secret, nil)
}

// serveHTTPWith gives git the variables that env has for each request.
func (r repository) serveHTTPWith(start func(http.Handler) *httptest.Server, secret string, env func(*http.Request) []string) *gitServer {
	common := cgi.Handler{Path: harness.Must(exec.LookPath("git")), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: append(isolated(r.t.TempDir()), "GIT_PROJECT_ROOT="+filepath.Dir(r.dir), "GIT_HTTP_EXPORT_ALL=1")}
	s := &gitServer{}
	s.secret.Store(secret)
	s.Server = start(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		want := s.secret.Load().(string)
		if _, password, _ := req.BasicAuth(); want != "" && password != want && req.Header.Get("Authorization") != "Bearer "+want {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			// A careless server repeats what it was sent.
			http.Error(w, "bad password "+password, http.StatusUnauthorized)
			return
		}
		if req.Method == http.MethodPost {
			s.fetches.Add(1)
		}
		backend := common
		if env != nil {
			backend.Env = slices.Concat(common.Env, env(req))
		}
		backend.ServeHTTP(countingWriter{w, &s.bytes}, req)
	}))
	r.t.Cleanup(s.Close)
	s.url = s.URL + "/" + filepath.Base(r.dir)
	return s
}

const passphrase = "open sesame 8d1f"

// An sshServer is sshd, which lets the keys in its directory in as the current user.
type sshServer struct {
	daemon
	dir, url, user, port string
}

func (r repository) serveSSH(settings ...string) sshServer {
	t := r.t
	s := sshServer{dir: t.TempDir(), user: harness.Must(user.Current()).Username}
	for name, args := range map[string][]string{
		"host_ed25519": {"-t", "ed25519", "-N", ""}, "host_ecdsa": {"-t", "ecdsa", "-N", ""},
		"plain": {"-t", "ed25519", "-N", ""}, "stranger": {"-t", "ed25519", "-N", ""},
		"locked": {"-t", "ed25519", "-a", "1", "-N", passphrase}, "pem": {"-t", "rsa", "-b", "2048", "-m", "PEM", "-N", passphrase},
	} {
		run(t, s.dir, nil, "ssh-keygen", append(args, "-q", "-f", name)...)
	}
	address := harness.FreeAddress(t)
	_, s.port, _ = strings.Cut(address, ":")
	harness.WriteFiles(t, s.dir, map[string]string{
		"authorized_keys": s.file("plain.pub") + s.file("locked.pub") + s.file("pem.pub"),
		"config": fmt.Sprintf("ListenAddress %s\nHostKey %[2]s/host_ed25519\nHostKey %[2]s/host_ecdsa\nAuthorizedKeysFile %[2]s/authorized_keys\n"+
			"PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nDisableForwarding yes\nSetEnv HOME=%[2]s\n", address, s.dir) +
			strings.Join(settings, "\n"),
	})
	if os.Geteuid() == 0 {
		// sshd needs this of root, and its service would have made it.
		if err := os.MkdirAll("/run/sshd", 0o755); err != nil {
			t.Fatal(err)
		}
	}
	s.daemon = startDaemon(t, address, "sshd", "-D", "-e", "-f", filepath.Join(s.dir, "config"))
	s.url = "ssh://" + s.user + "@" + address + r.dir
	return s
}

func (s sshServer) file(name string) string {
	return string(harness.Must(os.ReadFile(filepath.Join(s.dir, name))))
}

// knownHosts has the line for one of the host's two keys.
func (s sshServer) knownHosts(kind string) string {
	return "[127.0.0.1]:" + s.port + " " + s.file("host_"+kind+".pub")
}

func (s sshServer) login(key string) map[string]string {
	return map[string]string{"ssh-privatekey": s.file(key), "known_hosts": s.knownHosts("ed25519")}
}

// agent serves a key to the first few connections, and returns the socket.
func (s sshServer) agent(t *testing.T, key string) string {
	keys := agent.NewKeyring()
	if err := keys.Add(agent.AddedKey{PrivateKey: harness.Must(ssh.ParseRawPrivateKey([]byte(s.file(key))))}); err != nil {
		t.Fatal(err)
	}
	l := harness.Must(net.Listen("unix", filepath.Join(t.TempDir(), "agent")))
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for range 10 {
			if conn, err := l.Accept(); err == nil {
				_ = agent.ServeAgent(keys, conn)
				_ = conn.Close()
			}
		}
	}()
	return l.Addr().String()
}
