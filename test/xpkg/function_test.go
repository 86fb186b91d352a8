//go:build crossplane && linux

package xpkg

import (
	"crypto/x509"
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

func TestFunctionPackage(t *testing.T) {
	registry := startRegistry(t)
	harness.Run(t, harness.Root(), "make", "publish", "REPOSITORY="+registry+"/function-cuegraph", "VERSION=v0.1.0", "ARCHS="+runtime.GOARCH, "DIST="+t.TempDir())
	root, image := repositoryAt(registry, "function-cuegraph").pull(t, "v0.1.0")

	if image.Architecture != runtime.GOARCH || image.OS != "linux" || image.Config.User != "2000:2000" || len(image.Config.Entrypoint) != 1 {
		t.Fatalf("the image's configuration is %+v", image)
	}
	crd := objectsOf(t, root, "Function", "CustomResourceDefinition")["CustomResourceDefinition"]
	if got, want := crd.Annotation(uiAnnotation), "---\n"+harness.ProjectFile(t, "package/ui-schema.yaml")+"---\n"+harness.ProjectFile(t, "package/input.ui-schema.yaml"); got != want {
		t.Errorf("the Input CRD's annotation is not that of package/; run make generate:\n%s", got)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(harness.Must(os.ReadFile(filepath.Join(root, "etc/ssl/certs/ca-certificates.crt")))) {
		t.Error("the image has no CA certificates")
	}
	entrypoint := image.Config.Entrypoint[0]
	binary := harness.Must(elf.Open(filepath.Join(root, entrypoint)))
	defer binary.Close()
	if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary is not static")
	}

	// An OCI module is the one that would go to the disk cache.
	module := publishModule(t, registry)
	server := harness.StartCommand(t, contained(t, root, entrypoint, "--insecure", "--address=127.0.0.1:0", "--metrics-address="))
	rsp := server.Reconcile(t, harness.Request(t, "cueRef: {type: oci, ref: '"+module+"'}", harness.ProjectFile(t, "example/network/xr.yaml")))
	if rsp.Fatal() != "" || rsp.GetDesired().GetResources()["vpc"] == nil {
		t.Errorf("want the node vpc, got %v\n%s", rsp, server.Log())
	}
	if n := strings.Count(server.Log(), `"level":"WARN"`); n != 1 || !strings.Contains(server.Log(), "memory") {
		t.Errorf("want one warning that the cache is in memory, got:\n%s", server.Log())
	}
	if uid := containedUser(t, server.PID()); uid != "2000" {
		t.Errorf("the server runs as uid %s", uid)
	}
}

// contained runs a program as a pod does: as uid 2000, seeing only the image, /proc and /dev/null. No
// directory is writable.
func contained(t *testing.T, root string, command ...string) *exec.Cmd {
	t.Helper()
	for _, dir := range []string{"proc", "dev"} {
		if err := os.Mkdir(filepath.Join(root, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	// A plain file stands in for the device, which only root could make.
	null := filepath.Join(root, "dev/null")
	if err := os.WriteFile(null, nil, 0o600); err != nil || os.Chmod(null, 0o666) != nil {
		t.Fatal("cannot make", null, err)
	}
	setDirectories(t, root, 0o555)
	t.Cleanup(func() { setDirectories(t, root, 0o755) })

	user := []string{"--setuid=2000", "--setgid=2000"}
	if os.Getuid() != 0 {
		user = []string{"--map-user=2000", "--map-group=2000"}
	}
	cmd := exec.Command("unshare", slices.Concat(user, []string{"--pid", "--fork", "--kill-child", "--mount-proc", "--root=" + root}, command)...)
	cmd.Env = []string{"HOME=/"}
	// A change of user cancels --kill-child, so the whole group has to be ended.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Second
	t.Cleanup(func() {
		if cmd.Process != nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		}
	})
	return cmd
}

func setDirectories(t *testing.T, root string, mode fs.FileMode) {
	t.Helper()
	if err := filepath.WalkDir(root, func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() {
			return err
		}
		return os.Chmod(name, mode)
	}); err != nil {
		t.Error(err)
	}
}

// containedUser returns the uid that unshare's child has in its own eyes.
func containedUser(t *testing.T, unshare int) string {
	t.Helper()
	child := strings.TrimSpace(harness.ReadFile(t, fmt.Sprintf("/proc/%d/task/%[1]d/children", unshare)))
	if os.Getuid() != 0 {
		return strings.Fields(harness.ReadFile(t, "/proc", child, "uid_map"))[0]
	}
	_, uids, _ := strings.Cut(harness.ReadFile(t, "/proc", child, "status"), "\nUid:")
	return strings.Fields(uids)[1]
}
