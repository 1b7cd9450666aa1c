package dashboard_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

var patience = flag.Duration("patience", time.Minute, "how long to wait for what a page should show")

var screenshots = flag.String("screenshots", "", "keep pictures of the pages in this folder")

// tab is a page in a real browser. Its test fails if a script throws, or if the page asks another origin for anything.
type tab struct {
	t       *testing.T
	ctx     context.Context
	origins *sync.Map // that it has visited
	kill    func()    // ends the browser with no word to the page
}

func browserPath(t *testing.T) string {
	for _, name := range []string{os.Getenv("CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("no Chromium on PATH; install it, or name it in CHROMIUM, to test the dashboard")
	return ""
}

func open(t *testing.T, addr string) tab {
	t.Helper()
	t.Parallel() // the tests mostly wait for the page's next reading
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browserPath(t)), chromedp.DisableGPU,
		chromedp.WindowSize(1280, 900), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")) // the browser itself stays on loopback too
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	origins, messages, requests := new(sync.Map), chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)

	var watchers sync.WaitGroup
	watchers.Go(func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Source == "security") {
				t.Errorf("the page reports: %v", message)
			}
		}
	})
	watchers.Go(func() {
		for event, err := range requests {
			if err != nil {
				continue
			}
			host, _, _ := strings.Cut(strings.TrimPrefix(event.Request.URL, "http://"), "/")
			if _, visited := origins.Load(host); !visited {
				t.Errorf("the page asked for %s", event.Request.URL)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		watchers.Wait()
	})
	page := tab{t, ctx, origins, stopBrowser}
	page.visit(addr)
	return page
}

func (p tab) visit(addr string) {
	p.t.Helper()
	p.origins.Store(addr, true)
	p.do(chromedp.Navigate("http://" + addr + "/"))
}

// drawnText is the labels of the last drawing on the canvas that watchCanvas has chosen, between bars, with "shade" for each shaded span.
const drawnText = "`|${globalThis.drawn.join('|')}|`"

func (p tab) watchCanvas(id string) {
	p.t.Helper()
	p.eval(fmt.Sprintf(`((context, real) => {
		globalThis.drawn = [];
		context.clearRect = (...args) => (drawn.length = 0, real.clearRect.apply(context, args));
		context.fillText = (...args) => (drawn.push(args[0]), real.fillText.apply(context, args));
		context.fillRect = (...args) => (drawn.push("shade"), real.fillRect.apply(context, args));
	})(document.querySelector("#%s canvas").getContext("2d"), CanvasRenderingContext2D.prototype)`, id))
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, time.Minute)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

// eval is the value of a script, as text.
func (p tab) eval(script string) string {
	p.t.Helper()
	text, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("(async () => String(await ("+script+")))()", chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatalf("%s: %v", script, err)
	}
	return text
}

// await waits until the value of a script holds all parts.
func (p tab) await(script string, parts ...string) {
	p.t.Helper()
	p.until(func() {}, script, parts...)
}

// until is await with a step before each look.
func (p tab) until(step func(), script string, parts ...string) {
	p.t.Helper()
	for giveUp := time.Now().Add(*patience); ; time.Sleep(20 * time.Millisecond) {
		step()
		text, missing := p.eval(script), ""
		for _, part := range parts {
			if !strings.Contains(text, part) {
				missing = part
			}
		}
		if missing == "" {
			return
		}
		if time.Now().After(giveUp) {
			p.t.Fatalf("%s never held %q; it is %q", script, missing, text)
		}
	}
}

// shows waits until an element is visible with all parts in its text. A tab stands between the cells of a table.
func (p tab) shows(id string, parts ...string) {
	p.t.Helper()
	p.await(fmt.Sprintf("((e) => e?.checkVisibility() ? e.innerText : '')(document.getElementById(%q))", id), parts...)
}

func (p tab) want(script, want string) {
	p.t.Helper()
	if got := p.eval(script); got != want {
		p.t.Errorf("%s is %q, want %q", script, got, want)
	}
}

// tabTo presses Tab until an element has the focus.
func (p tab) tabTo(id string) {
	p.t.Helper()
	for range 30 {
		if p.do(chromedp.KeyEvent("\t")); p.eval("document.activeElement.id") == id {
			return
		}
	}
	p.t.Fatalf("the Tab key never reaches #%s", id)
}

func (p tab) photograph(name string) {
	p.t.Helper()
	if *screenshots == "" {
		return
	}
	picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
	if err == nil {
		err = os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644)
	}
	if err != nil {
		p.t.Fatal(err)
	}
}
