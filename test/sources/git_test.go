//go:build sources

package sources

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

func TestGitCredentials(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	commit := r.commit(marked("private"))
	web, ssh := r.serveHTTP(httptest.NewTLSServer, password), r.serveSSH()
	caFile := filepath.Join(harness.WriteFiles(t, t.TempDir(), map[string]string{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}))}), "ca.pem")
	with := func(key, name, value string) map[string]string {
		login := ssh.login(key)
		login[name] = value
		return login
	}
	run(t, harness.WriteFiles(t, ssh.dir, map[string]string{"hashed": ssh.knownHosts("ed25519")}), nil, "ssh-keygen", "-H", "-f", "hashed")
	fingerprint := strings.Fields(run(t, ssh.dir, nil, "ssh-keygen", "-l", "-f", "host_ed25519.pub"))[1]

	for _, asSecret := range []bool{false, true} {
		f := startFunction(t, harness.Options{Args: []string{"--ca-file", caFile}})
		for _, c := range []struct {
			ref            string
			login          map[string]string
			reason, detail string
		}{
			{web.url, map[string]string{"token": password + "\n"}, "Resolved", "private"},
			{web.url, map[string]string{"bearerToken": password}, "Resolved", "private"},
			{web.url + "?ref=" + commit, map[string]string{"username": username, "password": password}, "Resolved", "private"},
			{web.url, map[string]string{"token": "a-wrong-token"}, "Unauthorized", "still valid"},
			{web.url + "?ref=" + commit, map[string]string{"token": "a-wrong-token"}, "Unauthorized", "still valid"},
			{web.url, nil, "Unauthorized", "no credentials were given"},
			{web.url + "?ref=" + commit, nil, "Unauthorized", "no credentials were given"},
			{web.url, ssh.login("plain"), "Unauthorized", "needs token"},
			{web.url, map[string]string{".dockerconfigjson": "{}"}, "Unauthorized", "(HTTP 401); the credential in pullSecretRef is for registries"},
			{strings.Replace(web.url, "://", "://robot:"+password+"@", 1), nil, "InputInvalid", "pullSecretRef"},

			{ssh.url, ssh.login("plain"), "Resolved", "private"},
			{ssh.url, with("plain", "ssh-privatekey", "\uFEFF"+strings.ReplaceAll(strings.TrimSpace(ssh.file("plain")), "\n", "\r\n")), "Resolved", "private"},
			{ssh.url, with("locked", "passphrase", passphrase+"\n"), "Resolved", "private"},
			{ssh.url, with("pem", "passphrase", passphrase), "Resolved", "private"},
			{ssh.url, with("plain", "known_hosts", ssh.knownHosts("ecdsa")), "Resolved", "private"},
			{ssh.url, with("plain", "known_hosts", ssh.file("hashed")), "Resolved", "private"},
			{ssh.url, ssh.login("locked"), "Unauthorized", "is encrypted"},
			{ssh.url, with("locked", "passphrase", "a-wrong-passphrase"), "Unauthorized", "does not open"},
			{ssh.url + "?ref=" + commit, ssh.login("stranger"), "Unauthorized", "refused the SSH key"},
			{ssh.url, nil, "Unauthorized", "needs a key"},
			{ssh.url, with("plain", "known_hosts", ""), "Unauthorized", "[127.0.0.1]:" + ssh.port + " " + strings.Join(strings.Fields(ssh.file("host_ed25519.pub"))[:2], " ")},
			{ssh.url, with("plain", "known_hosts", "[127.0.0.1]:"+ssh.port+" "+ssh.file("stranger.pub")), "Unauthorized", fingerprint},
		} {
			f.gives(t, step{kind: "git", ref: c.ref, login: c.login, asSecret: asSecret}, c.reason, c.detail)
		}
	}

	f := startFunction(t, harness.Options{Args: []string{interval}, Env: []string{"SSH_KNOWN_HOSTS=" + filepath.Join(ssh.dir, "hashed")}})
	key := gitStep(ssh.url, map[string]string{"ssh-privatekey": ssh.file("plain")})
	f.gives(t, key, "Resolved", "private")
	f.gives(t, gitStep(web.url, map[string]string{"token": password}), "Unreachable", "--ca-file")
	ssh.stop()
	f.comesToGive(t, key, "Stale", "private")
}

func TestACachedCommitOfAHiddenBranchStaysHidden(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.commit(marked("public"))
	r.git("checkout", "-b", "hidden")
	commit := r.commit(marked("private"))
	r.git("checkout", "trunk")
	web := r.serveHTTPWith(httptest.NewServer, "", func(req *http.Request) []string {
		if _, given, _ := req.BasicAuth(); given == password {
			return nil
		}
		return []string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=uploadpack.hideRefs", "GIT_CONFIG_VALUE_0=refs/heads/hidden"}
	})
	f := startFunction(t, harness.Options{})
	f.gives(t, gitStep(web.url+"?ref="+commit, map[string]string{"token": password}), "Resolved", "private")
	f.gives(t, gitStep(web.url+"?ref="+commit, nil), "NotFound", commit)
}

func TestAServerThatHangsUpOnAKeyRefusesIt(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.commit(marked("private"))
	ssh := r.serveSSH("MaxAuthTries 1")
	f := startFunction(t, harness.Options{Args: []string{interval}})
	f.gives(t, gitStep(ssh.url, ssh.login("plain")), "Resolved", "private")
	harness.WriteFiles(t, ssh.dir, map[string]string{"authorized_keys": ""})
	f.comesToGive(t, gitStep(ssh.url, ssh.login("plain")), "Unauthorized", "refused the SSH key")
}

func TestCommandsUseTheUsersCredentials(t *testing.T) {
	t.Parallel()
	open, r := plainRegistry(t), newRepository(t)
	open.push(t, "private:v1", marked("from-afar"))
	private, _ := open.withPassword(t)
	r.commit(marked("from-afar"))
	web, ssh := r.serveHTTP(httptest.NewServer, password), r.serveSSH()

	render := func(module string, files map[string]string, env ...string) {
		t.Helper()
		home := harness.WriteFiles(t, harness.WriteFiles(t, t.TempDir(), files), map[string]string{"xr.yaml": xr})
		if helper := filepath.Join(home, "docker-credential-test"); files["docker-credential-test"] != "" && os.Chmod(helper, 0o700) != nil {
			t.Fatal("cannot make the helper executable")
		}
		env = append(env, "HOME="+home, "PATH="+home+":"+os.Getenv("PATH"))
		if out := run(t, home, env, harness.Binary(t), "render", module, "xr.yaml"); !strings.Contains(out, "mark: from-afar") {
			t.Errorf("%s: got\n%s", module, out)
		}
	}
	render("oci://"+private.address+"/private:v1", map[string]string{".docker/config.json": private.login(password)[".dockerconfigjson"]})
	render("oci://"+private.address+"/private:v1", map[string]string{
		".docker/config.json":    `{"credsStore":"test"}`,
		"docker-credential-test": "#!/bin/sh\necho '{\"Username\":\"" + username + "\",\"Secret\":\"" + password + "\"}'\n",
	})
	render("git+"+web.url+"?ref=trunk", map[string]string{
		".gitconfig":       "[credential]\nhelper = store\n",
		".git-credentials": strings.Replace(web.URL, "://", "://robot:"+strings.ReplaceAll(password, ":", "%3A")+"@", 1) + "\n",
	})
	render("git+"+ssh.url, map[string]string{".ssh/id_ed25519": ssh.file("plain"), ".ssh/known_hosts": ssh.knownHosts("ed25519")})
	// This form has no place for a port, so it takes one from the configuration.
	render("git+"+ssh.user+"@127.0.0.1:"+r.dir, map[string]string{
		".ssh/config": "Host 127.0.0.1\nPort " + ssh.port + "\nIdentityFile ~/key\n", "key": ssh.file("plain"), ".ssh/known_hosts": ssh.knownHosts("ed25519"),
	})
	render("git+"+ssh.url, map[string]string{".ssh/known_hosts": ssh.knownHosts("ed25519")}, "SSH_AUTH_SOCK="+ssh.agent(t, "plain"))
}
