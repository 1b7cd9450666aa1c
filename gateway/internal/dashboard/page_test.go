package dashboard_test

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/skyline"
)

const (
	markup = `<img src=x onerror=alert(1)>`
	offers = `{"price":1,"days":9,"size":{"m2":5},"note":"` + markup + `"}
{"price":5,"days":2,"size":{"m2":1},"id":9007199254740993}
{"price":6,"days":3,"size":{"m2":0}}
`
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func offerSpec(t *testing.T) skyline.Spec {
	dimensions := must(skyline.ParseDimensions("price min, days min, size.m2 max"))(t)
	return skyline.Spec{Dimensions: dimensions, Window: time.Hour, Step: 100 * time.Millisecond}
}

func start(t *testing.T, config gateway.Config) *gateway.Gateway {
	config.HTTPAddr, config.Deadline = cmp.Or(config.HTTPAddr, "127.0.0.1:0"), time.Minute
	g := must(gateway.Start(config))(t)
	t.Cleanup(func() { _ = g.Close() })
	return g
}

// startWithSkyline has a first lane that refuses the records which ask for it, and is named in markup.
func startWithSkyline(t *testing.T, access gateway.Access) *gateway.Gateway {
	picky := sinks.Func(func(_ context.Context, batch *ringbuf.Batch) error {
		if bytes.Contains(batch.Runs[0].Lines, []byte("refuse")) {
			return sinks.ErrRefused
		}
		return nil
	})
	best := must(skyline.NewProcessor(skyline.Options{Spec: offerSpec(t)}))(t)
	return start(t, gateway.Config{Access: access, Lanes: []gateway.Lane{{Name: markup, Processor: picky}, {Name: "skyline", Processor: best}}})
}

func send(t *testing.T, g *gateway.Gateway, records string) {
	must(g.Ingest(strings.NewReader(records)))(t)
}

func TestGatewayPage(t *testing.T) {
	g := startWithSkyline(t, gateway.Access{})
	page := open(t, g.HTTPAddr())
	page.shows("verdict", "Waiting: no record has come yet")
	send(t, g, offers)
	page.shows("verdict", "Keeping up: 3 records just came")
	page.shows("ledger", "received\t3\t", "processed\t3\t", "pending\t0")
	page.shows("latest", markup, "9007199254740993")
	page.shows("zones", "window\t3")
	page.await("document.querySelectorAll('#arcs circle')[4].style.strokeDasharray.startsWith('0,')", "false")
	page.shows("rates", "offered", "predicted", "processed")
	page.shows("outside", "P since the start: 1.000")
	page.shows("age", "T 60\u00a0s")
	page.want("document.getElementById('sites')", "null")

	send(t, g, `{"refuse":true}`)
	page.shows("ledger", "shed\t1\t25%", "refused\t1\t25%")
	page.shows("verdict", "Bad records", markup, "1 shed")
	page.shows("lanes", markup+"\tevents\tok\t", "skyline\tevents\tok\t")
	page.shows("job", "Workers\nat least 1", "a request and", "Demand", "Last error", ", refused", "Refused\n1 record")
	page.want("document.getElementById('zone-notes').textContent.includes('wait for the job')", "true")
	page.do(chromedp.Click("#pause"))
	page.shows("paused", "Paused at")
	page.shows("verdict", "Bad records")
	page.do(chromedp.Click("#pause"))
	page.want("document.querySelectorAll('img').length", "1") // the logo
	page.photograph("gateway")

	page.tabTo("lane")
	page.do(chromedp.KeyEvent(kb.ArrowDown))
	page.shows("ledger", "processed\t4\t", "shed\t0")
	page.shows("job", "Watermark")

	_ = g.Close()
	page.shows("verdict", "No reading", "has stopped")
}

func TestPanelsFollowARestartWithOtherSettings(t *testing.T) {
	g := startWithSkyline(t, gateway.Access{})
	page := open(t, g.HTTPAddr())
	page.shows("skyline-size", "0 records")
	_ = g.Close()
	must(chromedp.RunResponse(page.ctx, chromedp.Func(func(context.Context, *chromedp.Target) error {
		discard := sinks.Func(func(context.Context, *ringbuf.Batch) error { return nil })
		start(t, gateway.Config{HTTPAddr: g.HTTPAddr(), Lanes: []gateway.Lane{{Name: "job", Processor: discard}}})
		return nil
	})))(t)
	page.shows("restarted", "Tidegate restarted at")
	page.want("document.getElementById('scatter')", "null")
}

func TestTokenIsAskedForAndKeptOutOfTheAddress(t *testing.T) {
	file := filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(file, []byte("reads-everything-0123\nonly-sends-0123456789 ingest\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	g := startWithSkyline(t, gateway.Access{TokenFile: file})
	send(t, g, offers)
	page := open(t, g.HTTPAddr())
	page.shows("verdict", "Token needed: give a token")
	page.photograph("token")
	page.do(chromedp.KeyEvent("wrong\r"))
	page.shows("verdict", "that token is not in --token-file")
	page.do(chromedp.KeyEvent("only-sends-0123456789\r"))
	page.shows("verdict", "may only send records")
	page.want("document.body.textContent.includes('9007199254740993')", "false")

	page.do(chromedp.KeyEvent("reads-everything-0123\r"))
	page.shows("latest", "9007199254740993")
	page.want("location.search + location.hash + document.cookie + JSON.stringify(localStorage)", "{}")
	page.do(chromedp.Reload())
	page.shows("latest", "9007199254740993")
	must(chromedp.RunResponse(page.ctx, chromedp.Click("#forget")))(t)
	page.shows("verdict", "Token needed")
}

func TestPhoneAndThemes(t *testing.T) {
	g := startWithSkyline(t, gateway.Access{})
	send(t, g, offers+`{"long":"`+strings.Repeat("x", 5000)+`"}`)
	page := open(t, g.HTTPAddr())
	page.do(chromedp.EmulateViewport(360, 640, chromedp.EmulateMobile, chromedp.EmulateTouch))
	page.shows("latest", "xxx… (4,611 more bytes)")
	page.await("document.documentElement.scrollWidth", "360")
	page.want("document.querySelector('#lanes td:last-child').getBoundingClientRect().right <= 360", "true")

	const card, light, dark = "getComputedStyle(document.querySelector('section')).backgroundColor", "rgb(255, 255, 255)", "rgb(26, 32, 42)"
	prefer := func(scheme string) {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		must(chromedp.Call(page.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}))(t)
	}
	prefer("light")
	page.await(card, light)
	prefer("dark")
	page.await(card, dark)
	page.photograph("phone")
	page.tabTo("theme")
	page.do(chromedp.KeyEvent("l"), chromedp.Reload())
	page.await(card, light)
}
