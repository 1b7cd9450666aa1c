package dashboard_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/coordinator"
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
	// scatterImage tells two drawings apart.
	scatterImage = "document.querySelector('#scatter canvas').toDataURL()"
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
	page.shows("p", "since the start 1.000")
	page.shows("age", "T 60\u00a0s")
	page.want("document.getElementById('sites')", "null")

	send(t, g, `{"refuse":true}`)
	page.shows("ledger", "shed\t1\t25%", "refused\t1\t25%")
	page.shows("verdict", "Shedding", markup, "refuses these records")
	page.want("document.querySelectorAll('img').length", "1") // the logo
	page.photograph("gateway")

	page.tabTo("lane")
	page.do(chromedp.KeyEvent(kb.ArrowDown))
	page.shows("ledger", "processed\t4\t", "shed\t0")

	_ = g.Close()
	page.shows("verdict", "No reading", "has stopped")
}

func TestSkylineByKeyboard(t *testing.T) {
	g := startWithSkyline(t, gateway.Access{})
	send(t, g, offers)
	page := open(t, g.HTTPAddr())
	page.shows("skyline-size", "2 records that nothing beats; exact")
	page.tabTo("scatter")
	page.do(chromedp.KeyEvent(kb.ArrowRight))
	page.shows("picked", `"price":1,`, markup)

	byPrice := page.eval(scatterImage)
	page.tabTo("across")
	page.do(chromedp.KeyEvent(kb.End))
	page.want("document.getElementById('across').selectedOptions[0].text", "size.m2 (more is better)")
	page.await(scatterImage+" === '"+byPrice+"'", "false")
	page.tabTo("scatter")
	page.do(chromedp.KeyEvent(kb.ArrowLeft)) // the dearer offer is now to the left
	page.shows("picked", `"price":5,`)
}

func TestSkylineOfExtremeAndEqualValues(t *testing.T) {
	g := startWithSkyline(t, gateway.Access{})
	twin := `{"price":1766677293000000000,"days":1e308,"size":{"m2":1e-300}}`
	send(t, g, twin+twin+`{"price":1766677293000000300,"days":-1e308,"size":{"m2":2e-300}}`)
	page := open(t, g.HTTPAddr())
	page.shows("skyline-size", "3 records")
	page.tabTo("scatter")
	page.do(chromedp.KeyEvent(kb.ArrowRight + kb.ArrowRight))
	send(t, g, `{"price":1766677293000000900,"days":0,"size":{"m2":1}}`)
	page.shows("skyline-size", "4 records")
	page.do(chromedp.KeyEvent(kb.ArrowRight))
	page.shows("picked", "1766677293000000300")
	page.photograph("extremes")
	page.want(`import("./dashboard/scale.js").then(({ scaleOf }) =>
		[[0.07, 0.33], [5], [-1e308, 1e308], [1766677293001, 1766677293004]].map((values) => scaleOf(values).ticks(() => 9)).join(" "))`,
		"0.1,0.15,0.2,0.25,0.3 5 -1e+308,-5e+307,0,5e+307,1e+308 "+
			"1766677293001,1766677293001.5,1766677293002,1766677293002.5,1766677293003,1766677293003.5,1766677293004")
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
	page.shows("verdict", "Waiting")
	page.want("document.getElementById('scatter')", "null")
}

func TestQueryConsole(t *testing.T) {
	g := startWithSkyline(t, gateway.Access{})
	page := open(t, g.HTTPAddr())
	page.shows("verdict", "Waiting")
	run := func(sql string) {
		page.tabTo("sql")
		page.eval("document.activeElement.select()")
		page.do(chromedp.KeyEvent(sql), chromedp.KeyEvent("\t"), chromedp.KeyEvent("\r"))
	}
	run("SELECT FROM")
	page.shows("query-error", "column 8")
	run("SELECT price FROM events")
	page.shows("query-state", "running, 0 rows")
	first := page.eval("document.getElementById('queries').value")
	run(`SELECT id, note AS "<b>" FROM events WHERE price < 6`)
	page.await("document.getElementById('queries').innerText.includes('"+first+"')", "false")

	send(t, g, offers)
	page.shows("rows", "id\t<b>\n9007199254740993\tnull\nnull\t"+markup)
	page.want("document.querySelectorAll('#rows img, #rows b').length", "0")
	send(t, g, `{"price":2,"note":"later"}`)
	page.shows("rows", "later")

	run("SELECT k FROM events [RANGE 1s] WHERE k > 0 GROUP BY k ORDER BY k DESC")
	page.shows("query-state", "running, 0 rows")
	var keys strings.Builder
	for k := range 300 {
		fmt.Fprintf(&keys, `{"k":%d}`, k+1)
	}
	send(t, g, keys.String())
	page.shows("query-state", "300 rows, 50 shown")
	page.shows("rows", "window_end\n300\t")

	page.do(chromedp.Reload())
	page.shows("ledger", "received")
	page.await("fetch('v1/queries').then((r) => r.json()).then((list) => list.queries?.length ?? 0)", "0")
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
	page.shows("latest", "xxx…")
	page.await("document.documentElement.scrollWidth", "360")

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

func TestCoordinatorPage(t *testing.T) {
	c := must(coordinator.Start(coordinator.Config{HTTPAddr: "127.0.0.1:0", Spec: offerSpec(t), SiteTimeout: time.Hour}))(t)
	t.Cleanup(func() { _ = c.Close() })
	page := open(t, c.HTTPAddr())
	page.shows("verdict", "Waiting: no site has reported yet")

	site := must(skyline.NewProcessor(skyline.Options{Spec: offerSpec(t), Site: markup}))(t)
	g := start(t, gateway.Config{Lanes: []gateway.Lane{{Name: "skyline", Processor: site}}})
	t.Cleanup(must(coordinator.NewLink("http://"+c.HTTPAddr(), nil, zerolog.Nop()))(t).Forward(site))
	send(t, g, offers)
	page.shows("sites", markup+"\tlive\tbocs\t")
	page.shows("skyline-size", "2 records")
	page.shows("verdict", "Exact", "1 live site")
	page.want("document.querySelectorAll('img, #ledger, #console').length", "1") // the logo
	page.photograph("coordinator")

	sitePage := open(t, g.HTTPAddr())
	sitePage.shows("link", markup, "are connected")
	_ = c.Close()
	sitePage.shows("link", "not connected", "connection refused")
}
