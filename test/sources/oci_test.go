//go:build sources

package sources

import (
	"crypto/sha256"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

func TestOCIReferencesAndArtifacts(t *testing.T) {
	t.Parallel()
	reg, f := plainRegistry(t), startFunction(t, harness.Options{})

	digest := reg.push(t, "org/zipped:v1", marked("zipped"))
	reg.push(t, "org/zipped:v2", marked("other"))
	name := reg.address + "/org/zipped"
	for _, ref := range []string{name + ":v1", name + "@" + digest, name + ":v2@" + digest, "oci://" + name + ":v1", strings.Replace(name, "127.0.0.1", "localhost", 1) + ":v1"} {
		f.gives(t, ociStep(ref, nil), "Resolved", "zipped")
	}
	for _, ref := range []string{name + ":v3", name + "-gone:v1", name + "@sha256:" + strings.Repeat("0", 64)} {
		f.gives(t, ociStep(ref, nil), "NotFound", ref)
	}

	run(t, harness.WriteFiles(t, t.TempDir(), marked("published")), []string{"CUE_REGISTRY=" + reg.address}, "cue", "mod", "publish", "v0.1.0")
	f.gives(t, ociStep(reg.address+"/t.example/m:v0.1.0", nil), "Resolved", "published")

	for i, mediaType := range []string{"application/vnd.cue.module.layer.v1+tar+gzip", "application/vnd.cue.module.v1+tar+gzip", "application/vnd.oci.image.layer.v1.tar+gzip", "text/plain"} {
		dir, name := t.TempDir(), fmt.Sprint("legacy:v", i)
		run(t, dir, nil, "tar", "-czf", "m.tgz", "-C", harness.WriteFiles(t, t.TempDir(), marked(mediaType)), ".")
		reg.pushLayers(t, dir, name, "m.tgz:"+mediaType)
		if mediaType == "text/plain" {
			f.gives(t, ociStep(reg.address+"/"+name, nil), "InvalidArtifact", mediaType)
		} else {
			f.gives(t, ociStep(reg.address+"/"+name, nil), "Resolved", mediaType)
		}
	}

	reg.push(t, "several:v1", map[string]string{
		"cue.mod/module.cue":               manifest("m"),
		"cue.mod/gen/gen.example/g/g.cue":  "package g\nx: \"gen\"",
		"cue.mod/pkg/pkg.example/p/p.cue":  "package p\nx: \"pkg\"",
		"cue.mod/usr/pkg.example/p/p2.cue": "package p\ny: \"usr\"",
		"lib/lib.cue":                      "package lib\nx: \"lib\"",
		"web/data/x.txt":                   "embed",
		"web/web.cue": "@extern(embed)\npackage web\nimport (\n\"gen.example/g\"\n\"pkg.example/p\"\n\"t.example/m/lib\"\n)\n_x: _ @embed(file=\"data/x.txt\")\n" +
			graph(`"\(g.x) \(p.x) \(p.y) \(lib.x) \(_x)"`),
	})
	f.gives(t, step{kind: "oci", ref: reg.address + "/several:v1", path: "web"}, "Resolved", "gen pkg usr lib embed")
	f.gives(t, step{kind: "oci", ref: reg.address + "/several:v1", path: "gone"}, "NotFound", "lib, web")
}

func TestBrokenManifestIsTheModulesFault(t *testing.T) {
	t.Parallel()
	reg, files := plainRegistry(t), marked("m")
	files["cue.mod/module.cue"] += "deps: {"
	reg.push(t, "m:v1", files)
	req, _ := ociStep(reg.address+"/m:v1", nil).request(t)
	rsp := startFunction(t, harness.Options{}).Reconcile(t, req)
	if rsp.Condition("GraphRendered").GetReason() != "ModuleInvalid" || !strings.Contains(rsp.Fatal(), "cue.mod/module.cue") {
		t.Errorf("got %v", rsp.GetConditions())
	}
}

func TestOCIContentThatIsRefused(t *testing.T) {
	t.Parallel()
	reg, f := plainRegistry(t), startFunction(t, harness.Options{})
	for i, c := range []struct {
		says string
		args []string
	}{
		{"escapes", []string{"../outside.cue"}},
		{"is a link", []string{"--symlinks", "link.cue"}},
		{"letter case", []string{"M.cue"}},
		{"does not match its digest", nil},
	} {
		dir := filepath.Join(harness.WriteFiles(t, t.TempDir(), map[string]string{"outside.cue": "", "m/m.cue": "original", "m/M.cue": ""}), "m")
		if err := os.Symlink("m.cue", filepath.Join(dir, "link.cue")); err != nil {
			t.Fatal(err)
		}
		run(t, dir, nil, "zip", append([]string{"m.zip", "m.cue"}, c.args...)...)
		name := fmt.Sprint("bad:v", i)
		reg.pushLayers(t, dir, name, "m.zip:application/zip")
		if c.args == nil {
			layer := harness.ReadFile(t, dir, "m.zip")
			sum := fmt.Sprintf("%x", sha256.Sum256([]byte(layer)))
			harness.WriteFiles(t, reg.storage, map[string]string{"docker/registry/v2/blobs/sha256/" + sum[:2] + "/" + sum + "/data": strings.Replace(layer, "original", "replaced", 1)})
		}
		f.gives(t, ociStep(reg.address+"/"+name, nil), "InvalidArtifact", c.says)
	}
}

func TestOCICredentials(t *testing.T) {
	t.Parallel()
	open, cert := plainRegistry(t), harness.NewCertificate(t)
	digest := open.push(t, "private:v1", marked("private"))
	basic, _ := open.withPassword(t)
	bearer, secure := open.withTokens(t, cert), open.withTLS(t, cert)
	config := filepath.Join(t.TempDir(), "config.json")
	run(t, "", nil, "oras", "login", "--plain-http", "--registry-config", config, "--username", username, "--password", password, basic.address)

	for _, asSecret := range []bool{false, true} {
		f := startFunction(t, harness.Options{})
		for _, c := range []struct {
			reg   registry
			login map[string]string
		}{
			{basic, basic.login(password)},
			{basic, map[string]string{".dockerconfigjson": harness.ReadFile(t, config)}},
			{basic, map[string]string{"username": username + "\n", "password": password + "\r\n"}},
			{bearer, bearer.login(password)},
			{bearer, map[string]string{".dockerconfigjson": fmt.Sprintf(`{"auths":{%q:{"identitytoken":%q}}}`, bearer.address, password)}},
		} {
			for _, ref := range []string{c.reg.address + "/private@" + digest, c.reg.address + "/private:v1"} {
				f.gives(t, step{kind: "oci", ref: ref, login: c.login, asSecret: asSecret}, "Resolved", "private")
				// Now it is in the cache.
				f.gives(t, step{kind: "oci", ref: ref, login: c.reg.login("a-wrong-password"), asSecret: asSecret}, "Unauthorized", "still valid")
				f.gives(t, step{kind: "oci", ref: ref, login: open.login(password), asSecret: asSecret}, "Unauthorized", "has no entry for")
				f.gives(t, ociStep(ref, nil), "Unauthorized", "no credentials were given")
			}
		}
		f.gives(t, ociStep("https://"+secure.address+"/private:v1", nil), "Unreachable", "--ca-file")
	}

	f := startFunction(t, harness.Options{Args: []string{"--ca-file", cert.File}})
	f.gives(t, ociStep("https://"+secure.address+"/private:v1", nil), "Resolved", "private")
	f.gives(t, ociStep(secure.address+"/private:v1", nil), "Unreachable", "begin the reference with https://")
	f.gives(t, ociStep("https://"+open.address+"/private:v1", nil), "Unreachable", "does not speak TLS")
}

func TestDependenciesAsTheCueCommandPublishesThem(t *testing.T) {
	t.Parallel()
	open := plainRegistry(t)
	publish := func(name, version, text string) string {
		dir, env := harness.WriteFiles(t, t.TempDir(), map[string]string{"cue.mod/module.cue": manifest(name), "a.cue": "package " + name + "\n" + text}), []string{"CUE_REGISTRY=" + open.address, "CUE_CACHE_DIR=" + removable(t)}
		run(t, dir, env, "cue", "mod", "tidy")
		run(t, dir, env, "cue", "mod", "publish", version)
		return dir
	}
	publish("base", "v0.1.0", `x: "base 1"`)
	publish("lib", "v0.1.0", "import \"t.example/base\"\nx: \"lib on \\(base.x)\"")
	dir := publish("app", "v0.1.0", "import \"t.example/lib\"\n"+graph("lib.x"))
	publish("base", "v0.2.0", `x: "base 2"`)

	private, _ := open.withPassword(t)
	r := newRepository(t)
	r.commit(map[string]string{"cue.mod/module.cue": harness.ReadFile(t, dir+"/cue.mod/module.cue"), "a.cue": harness.ReadFile(t, dir+"/a.cue")})
	web := r.serveHTTP(httptest.NewServer, password)
	both := private.login(password)
	both["token"] = password

	f := startFunction(t, harness.Options{Env: []string{"CUE_REGISTRY=" + private.address}})
	f.gives(t, ociStep(private.address+"/t.example/app:v0.1.0", private.login(password)), "Resolved", "lib on base 1")
	f.gives(t, gitStep(web.url, both), "Resolved", "lib on base 1")
	f.gives(t, gitStep(web.url, map[string]string{"token": password}), "Unauthorized", "dependency t.example/")
	f.gives(t, ociStep(open.address+"/t.example/app:v0.1.0", nil), "Unauthorized", "dependency t.example/")

	private.stop()
	f.restart(t)
	f.gives(t, ociStep(private.address+"/t.example/app:v0.1.0", private.login(password)), "Stale", "lib on base 1")
}

// removable is a temporary directory for the cue command's cache, which it makes read-only.
func removable(t *testing.T) string {
	dir := t.TempDir()
	t.Cleanup(func() {
		_ = filepath.WalkDir(dir, func(path string, _ os.DirEntry, _ error) error { return os.Chmod(path, 0o700) })
	})
	return dir
}
