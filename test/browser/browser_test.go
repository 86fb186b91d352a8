//go:build browser

// Package browser tests the page that "ui form" writes, in a real Chromium.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

var (
	program string
	// chromium is shared, and each form has a tab of it.
	chromium context.Context
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "browser")
	if err != nil {
		log.Fatal(err)
	}
	program = filepath.Join(dir, "function-cuegraph.exe") // Windows needs the suffix, and no other system minds it.
	status := 1
	if out, err := exec.Command("go", "build", "-o", program, "../..").CombinedOutput(); err != nil {
		log.Printf("go build: %v\n%s", err, out)
	} else if stop, err := startChromium(); err != nil {
		log.Printf("these tests need Chromium: %v", err)
	} else {
		status = m.Run()
		stop()
	}
	os.RemoveAll(dir)
	os.Exit(status)
}

// ui runs a ui command.
func ui(stdin string, args ...string) (string, error) {
	return run(stdin, append([]string{"ui"}, args...)...)
}

// run runs the program, and returns all that it prints.
func run(stdin string, args ...string) (string, error) {
	command := exec.Command(program, args...)
	command.Stdin = strings.NewReader(stdin)
	out, err := command.CombinedOutput()
	return string(out), err
}

// A tab shows a form.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// open draws a schema, or with none the flags' definition, and opens the page.
func open(t *testing.T, schema string, flags ...string) tab {
	t.Helper()
	file := filepath.Join(t.TempDir(), "form.html")
	if schema != "" {
		flags = append([]string{"-"}, flags...)
	}
	if out, err := ui(schema, append([]string{"form", "--output", file}, flags...)...); err != nil || out != "" {
		t.Fatalf("ui form: %v\n%s", err, out)
	}
	return visit(t, file)
}

// visit opens a page as a file. The test fails if the page ever throws, breaks its content security
// policy, or asks for anything but itself.
func visit(t *testing.T, file string) tab {
	t.Helper()
	address := (&url.URL{Scheme: "file", Path: filepath.ToSlash(file)}).String()

	ctx, cancel := context.WithTimeout(chromium, 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	page := tab{t, ctx}
	page.do(chromedp.EmulateViewport(1200, 900))
	var mu sync.Mutex
	var faults []string
	err := chromedp.Listen(page.ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			faults = append(faults, fmt.Sprintf("exception: %+v", e.ExceptionDetails.Exception))
		case *cdplog.EventEntryAdded:
			if e.Entry.Level == "error" {
				faults = append(faults, e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if u := e.Request.URL; u != address && !strings.HasPrefix(u, "blob:") && !strings.HasPrefix(u, "data:") {
				faults = append(faults, "request for "+u)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	page.do(chromedp.Navigate(address))
	return page
}

func startChromium() (stop func(), err error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // As root, Chromium does not start with one.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
	}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
		"disable-component-update", "disable-sync", "disable-dev-shm-usage", "no-proxy-server",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	allocator, kill := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	chromium, stop = ctx, func() { cancel(); kill() }
	if err := chromedp.Do(ctx, chromedp.Navigate("about:blank")); err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

// press sends keys to whatever has the focus.
func (p tab) press(keys ...string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// call waits until the form has checked all that was typed, and then calls a JavaScript function.
func call[T any](p tab, function string, args ...any) T {
	p.t.Helper()
	list, err := json.Marshal(append([]any{}, args...))
	if err != nil {
		p.t.Fatal(err)
	}
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(`(async () => {
		while (document.querySelector("[aria-busy=true]")) await new Promise((wake) => setTimeout(wake, 5));
		return (%s)(...%s);
	})()`, function, list), chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatal(err)
	}
	return result
}

func (p tab) yaml() string {
	p.t.Helper()
	return call[string](p, `() => document.getElementById("yaml").textContent`)
}

// errors are the messages that can be seen.
func (p tab) errors() []string {
	p.t.Helper()
	return call[[]string](p, `() => [...document.querySelectorAll(".errors p")].filter((p) => p.checkVisibility()).map((p) => p.textContent)`)
}

// focus is the label of what has the focus.
func (p tab) focus() string {
	p.t.Helper()
	return call[string](p, `() => (document.activeElement.labels?.[0] ?? document.activeElement).textContent.replace("*", "").trim()`)
}
