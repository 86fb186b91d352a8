//go:build dist

package dist

import (
	"net/http/httptest"
	"path/filepath"
	"testing"

	"cuelabs.dev/go/oci/ociregistry/ocimem"
	"cuelabs.dev/go/oci/ociregistry/ociserver"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

func TestNewModuleIsPlainCUE(t *testing.T) {
	binary := harness.Binary(t)
	registry := httptest.NewServer(ociserver.New(ocimem.New(), nil))
	defer registry.Close()
	host := registry.Listener.Addr().String()
	t.Setenv("CUE_REGISTRY", host)
	for _, name := range []string{"CUE_CACHE_DIR", "CUE_CONFIG_DIR", "DOCKER_CONFIG", "PEQUOD_CACHE_DIR"} {
		t.Setenv(name, t.TempDir())
	}

	dir := filepath.Join(t.TempDir(), "shop")
	harness.Run(t, "", binary, "init", dir)
	harness.Run(t, dir, "cue", "fmt", "--diff", "--files", ".", "cue.mod/module.cue")
	harness.Run(t, dir, "cue", "vet", "-c=false")
	harness.Run(t, dir, "cue", "mod", "publish", "v0.1.0")

	published := "oci://" + host + "/example.org/shop:v0.1.0"
	checkRender(t, harness.Run(t, dir, binary, "render", published, "xr.yaml"))
	harness.Run(t, dir, binary, "test", published, "tests")
	harness.Run(t, dir, binary, "diff", published, ".", "xr.yaml", "--fail-on", "create,change,delete,unknown")
}
