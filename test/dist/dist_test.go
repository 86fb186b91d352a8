//go:build dist

// Package dist tests the binary as users get it, outside the checkout: make test-dist.
package dist

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

const (
	modulePath = "github.com/functioncuegraph/function-cuegraph"
	version    = "v0.99.0"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestArchive(t *testing.T) {
	output, unpacked := t.TempDir(), t.TempDir()
	harness.Run(t, harness.Root(), "make", "dist", "DIST="+output, "VERSION="+version, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)

	archive := fmt.Sprintf("function-cuegraph_%s_%s_%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)
	want := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(harness.ReadFile(t, output, archive))), archive)
	if got := harness.ReadFile(t, output, "checksums.txt"); got != want {
		t.Errorf("checksums.txt is %q, want %q", got, want)
	}
	harness.Run(t, unpacked, "tar", "-xzf", filepath.Join(output, archive))
	if harness.ReadFile(t, unpacked, "LICENSE") != harness.ProjectFile(t, "LICENSE") {
		t.Error("the archive's LICENSE is not the project's")
	}
	checkBinary(t, filepath.Join(unpacked, "function-cuegraph"))
}

// TestGoInstall installs the last commit. Git stands in for GitHub with a local clone, and the module
// cache for the proxy.
func TestGoInstall(t *testing.T) {
	repository, bin := t.TempDir(), t.TempDir()
	harness.Run(t, repository, "git", "init", "--quiet", "--bare")
	harness.Run(t, repository, "git", "fetch", "--quiet", "--update-shallow", harness.Root(), "HEAD:refs/heads/main")
	harness.Run(t, repository, "git", "symbolic-ref", "HEAD", "refs/heads/main")
	harness.Run(t, repository, "git", "tag", "--no-sign", version, "main")

	cache := strings.TrimSpace(harness.Run(t, "", "go", "env", "GOMODCACHE"))
	for name, value := range map[string]string{
		"GIT_ALLOW_PROTOCOL":  "file",
		"GIT_CONFIG_GLOBAL":   os.DevNull,
		"GIT_CONFIG_NOSYSTEM": "1",
		"GIT_CONFIG_COUNT":    "1",
		"GIT_CONFIG_KEY_0":    "url.file://" + repository + ".insteadOf",
		"GIT_CONFIG_VALUE_0":  "https://" + modulePath,
		"GOPROXY":             "file://" + filepath.Join(cache, "cache", "download"),
		"GONOPROXY":           modulePath,
		"GOSUMDB":             "off",
		"GOTOOLCHAIN":         "local",
		"GOMODCACHE":          t.TempDir(),
		"GOBIN":               bin,
		// With these, the build shares its compiled packages with make dist.
		"GOFLAGS":     "-modcacherw -trimpath",
		"CGO_ENABLED": "0",
	} {
		t.Setenv(name, value)
	}
	harness.Run(t, t.TempDir(), "go", "install", modulePath+"@"+version)
	checkBinary(t, filepath.Join(bin, "function-cuegraph"))
}

// checkBinary runs the README's first example in a directory that has nothing but the example's XR.
func checkBinary(t *testing.T, binary string) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("PEQUOD_CACHE_DIR", t.TempDir())
	if got, want := harness.Run(t, dir, binary, "--version"), "function-cuegraph "+version+"\n"; got != want {
		t.Errorf("--version prints %q, want %q", got, want)
	}

	const xr = "example/webservice/xr.yaml"
	harness.WriteFiles(t, dir, map[string]string{xr: harness.ProjectFile(t, xr)})
	checkRender(t, harness.Run(t, dir, binary, "render", "embedded:webservice", xr))
}

func checkRender(t *testing.T, output string) {
	t.Helper()
	var kinds []string
	for _, o := range harness.Objects(t, output) {
		kinds = append(kinds, o.Identity().Kind)
	}
	if !slices.Equal(kinds, []string{"Deployment", "Service"}) {
		t.Errorf("render prints %v, want a Deployment and a Service:\n%s", kinds, output)
	}
}
