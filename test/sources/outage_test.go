//go:build sources

package sources

import (
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

func TestRegistryChangesAndOutage(t *testing.T) {
	t.Parallel()
	open := plainRegistry(t)
	private, setPassword := open.withPassword(t)
	f := startFunction(t, harness.Options{Args: []string{interval}})
	at := func(name string) step { return ociStep(private.address+"/"+name, private.login(password)) }
	first, deleted := open.push(t, "m:moving", marked("first")), open.push(t, "m:deleted", marked("deleted"))

	f.gives(t, at("m:moving"), "Resolved", "first")
	open.push(t, "m:moving", marked("second"))
	f.comesToGive(t, at("m:moving"), "Resolved", "second")

	f.gives(t, at("m:deleted"), "Resolved", "deleted")
	run(t, "", nil, "oras", "manifest", "delete", "--plain-http", "--force", open.address+"/m@"+deleted)
	f.comesToGive(t, at("m:deleted"), "NotFound", "no such repository, tag or digest")

	revoked := ociStep(private.address+"/m:moving", private.login("a-former-password"))
	setPassword("a-former-password")
	f.gives(t, revoked, "Resolved", "second")
	setPassword(password)
	f.comesToGive(t, revoked, "Unauthorized", "still valid")

	private.stop()
	for range 2 {
		f.comesToGive(t, at("m:moving"), "Stale", "second")
		// Resolved, not Stale: the registry was not asked.
		f.gives(t, at("m@"+first), "Resolved", "first")
		for _, s := range []step{at("m:deleted"), revoked, ociStep(private.address+"/m@"+first, nil), ociStep(private.address+"/m:moving", nil)} {
			f.comesToGive(t, s, "Unreachable", "connection refused")
		}
		f.restart(t)
	}
}

func TestGitChangesAndOutage(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	first := r.commit(marked("first"))
	r.git("tag", "deleted")
	web := r.serveHTTP(httptest.NewServer, password)
	f := startFunction(t, harness.Options{Args: []string{interval}})
	at := func(revision string) step {
		return gitStep(web.url+"?ref="+revision, map[string]string{"token": password})
	}

	f.gives(t, at("trunk"), "Resolved", "first")
	r.commit(marked("second"))
	f.comesToGive(t, at("trunk"), "Resolved", "second")

	f.gives(t, at("deleted"), "Resolved", "first")
	r.git("tag", "--delete", "deleted")
	f.comesToGive(t, at("deleted"), "NotFound", `"deleted"`)

	revoked := gitStep(web.url, map[string]string{"token": "a-former-token"})
	web.secret.Store("a-former-token")
	f.gives(t, revoked, "Resolved", "second")
	web.secret.Store(password)
	f.comesToGive(t, revoked, "Unauthorized", "still valid")
	if got := web.fetches.Load(); got != 2 {
		t.Errorf("%d fetches of two commits", got)
	}

	web.Close()
	for range 2 {
		f.comesToGive(t, at("trunk"), "Stale", "second")
		f.gives(t, at(first), "Resolved", "first")
		for _, s := range []step{at("deleted"), revoked, gitStep(web.url+"?ref="+first, nil)} {
			f.comesToGive(t, s, "Unreachable", "connection refused")
		}
		f.restart(t)
	}
}

// proxy stands before a registry, and lets alter see each layer on its way.
func (r registry) proxy(t *testing.T, alter func(*http.Response)) string {
	p := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: r.address})
	p.ModifyResponse = func(resp *http.Response) error {
		if strings.Contains(resp.Request.URL.Path, "/blobs/") {
			alter(resp)
		}
		return nil
	}
	s := httptest.NewServer(p)
	t.Cleanup(s.Close)
	return s.Listener.Addr().String()
}

func TestHundredRequestsForAColdModuleShareOneDownload(t *testing.T) {
	t.Parallel()
	reg, r := plainRegistry(t), newRepository(t)
	reg.push(t, "m:v1", marked("shared"))
	r.commit(marked("shared"))
	var layers atomic.Int64
	address, web := reg.proxy(t, func(*http.Response) { layers.Add(1) }), r.serveHTTP(httptest.NewServer, "")
	f := startFunction(t, harness.Options{})
	for _, s := range []step{ociStep(address+"/m:v1", nil), gitStep(web.url, nil)} {
		var wg sync.WaitGroup
		for range 100 {
			wg.Go(func() { f.gives(t, s, "Resolved", "shared") })
		}
		wg.Wait()
	}
	if layers.Load() != 1 || web.fetches.Load() != 1 {
		t.Errorf("%d downloads of the layer and %d Git fetches, want one of each", layers.Load(), web.fetches.Load())
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestKillDuringADownloadLeavesNothing(t *testing.T) {
	t.Parallel()
	// The layer is large enough to go through a file, and its first part through any buffer.
	noise := make([]byte, 20<<20)
	_, _ = rand.Read(noise)
	reg, files := plainRegistry(t), marked("whole")
	files["noise.bin"] = string(noise)
	digest := reg.push(t, "m:v1", files)
	var layers atomic.Int64
	midway := make(chan struct{})
	address := reg.proxy(t, func(resp *http.Response) {
		if layers.Add(1) > 1 {
			return
		}
		stall := readerFunc(func([]byte) (int, error) {
			close(midway)
			<-resp.Request.Context().Done()
			return 0, resp.Request.Context().Err()
		})
		resp.Body = struct {
			io.Reader
			io.Closer
		}{io.MultiReader(io.LimitReader(resp.Body, 18<<20), stall), resp.Body}
	})

	f, s := startFunction(t, harness.Options{}), ociStep(address+"/m@"+digest, nil)
	req, _ := s.request(t)
	client := f.Client
	go func() { _, _ = client.RunFunction(t.Context(), req) }()
	select {
	case <-midway:
	case <-time.After(time.Minute):
		t.Fatal("the download did not start")
	}
	f.restart(t)
	if left := harness.Must(filepath.Glob(filepath.Join(f.cacheDir, "*", "*"))); len(left) > 0 {
		t.Errorf("the killed process left %v", left)
	}
	f.gives(t, s, "Resolved", "whole")
	if layers.Load() != 2 {
		t.Errorf("%d downloads, want 2", layers.Load())
	}
}

func TestCacheVariables(t *testing.T) {
	t.Parallel()
	reg := plainRegistry(t)
	var layers atomic.Int64
	address := reg.proxy(t, func(*http.Response) { layers.Add(1) })
	a, b := ociStep(address+"/m@"+reg.push(t, "m:a", marked("a")), nil), ociStep(address+"/m@"+reg.push(t, "m:b", marked("b")), nil)
	downloads := func(env string) (int64, *function) {
		layers.Store(0)
		f := startFunction(t, harness.Options{Env: []string{env}})
		f.gives(t, a, "Resolved", "a")
		f.gives(t, b, "Resolved", "b")
		f.gives(t, a, "Resolved", "a")
		return layers.Load(), f
	}
	if n, f := downloads("PEQUOD_CACHE_MAX_ENTRIES=1"); n != 3 || len(harness.Must(os.ReadDir(filepath.Join(f.cacheDir, "modules")))) != 1 {
		t.Errorf("with one entry: %d downloads, want 3 and one file", n)
	}
	if n, _ := downloads("PEQUOD_CACHE_TTL=1ns"); n != 3 {
		t.Errorf("with no time to live: %d downloads, want 3", n)
	}
	if n, f := downloads("PEQUOD_CACHE_DIR=" + filepath.Join(reg.logFile, "cache")); n != 2 || strings.Count(f.Log(), "not writable") != 1 {
		t.Errorf("with no directory: %d downloads, want 2 and one warning in\n%s", n, f.Log())
	}
}
