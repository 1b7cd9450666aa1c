package dashboard_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/coordinator"
	"github.com/tidegate/tidegate/sinks/skyline"
)

func TestSkylineAxesAndPoints(t *testing.T) {
	g := startWithSkyline(t, gateway.Access{})
	long := strings.Repeat("x", 900) + "the end"
	send(t, g, `{"price":400,"days":9,"size":{"m2":5},"note":"`+markup+long+`"}
		{"price":900,"days":2,"size":{"m2":1},"id":"twin-a"} {"price":900,"days":2,"size":{"m2":1},"id":"twin-b"}`)
	page := open(t, g.HTTPAddr())
	page.shows("skyline-size", "3 records that nothing beats; exact")
	page.watchCanvas("scatter")
	page.await(drawnText, "|400|", "|900|", "|×2|")

	page.tabTo("across")
	page.do(chromedp.KeyEvent(kb.End))
	page.want("document.getElementById('across').selectedOptions[0].text", "size.m2 (more is better)")
	page.await(drawnText+".includes('00')", "false")
	page.await(drawnText, "|1|", "|5|")

	pointAt := func(across, down float64) (x, y float64) {
		box := "(document.querySelector('#scatter').scrollIntoView(), document.querySelector('#scatter .u-over').getBoundingClientRect())"
		_, _ = fmt.Sscan(page.eval(fmt.Sprintf("((b) => `${b.x + %v * b.width} ${b.y + %v * b.height}`)(%s)", across, down, box)), &x, &y)
		return x, y
	}
	page.do(chromedp.MouseClickXY(pointAt(0.95, 0.05)))
	page.shows("picked", markup+long)
	x, y := pointAt(0.05, 0.95)
	page.do(chromedp.MouseEvent("mouseMoved", x, y))
	page.shows("picked-note", "Held")
	page.shows("picked", long)

	page.do(chromedp.KeyEvent(kb.ArrowLeft))
	page.shows("picked", "twin-a", "twin-b")
	page.shows("picked-note", "2 records on this spot")
}

func TestSkylineOfExtremeAndEqualValues(t *testing.T) {
	g := startWithSkyline(t, gateway.Access{})
	twin := `{"price":1766677293000000000,"days":1e308,"size":{"m2":1e-300}}`
	send(t, g, twin+twin+`{"price":1766677293000000300,"days":-1e308,"size":{"m2":2e-300}}`)
	page := open(t, g.HTTPAddr())
	page.shows("skyline-size", "3 records")
	page.tabTo("scatter")
	page.do(chromedp.KeyEvent(kb.ArrowRight))
	page.shows("picked-note", "2 records on this spot")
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

	page.visit(g.HTTPAddr())
	page.shows("link", markup, "are connected")
	_ = c.Close()
	page.shows("link", "not connected", "connection refused")
	page.shows("verdict", "Coordinator unreachable")
}

func TestAStoppedSiteIsNamedAndItsPointsExpire(t *testing.T) {
	spec := offerSpec(t)
	spec.Window = 2 * time.Second
	c := must(coordinator.Start(coordinator.Config{HTTPAddr: "127.0.0.1:0", Spec: spec, SiteTimeout: time.Second}))(t)
	t.Cleanup(func() { _ = c.Close() })
	site := must(skyline.NewProcessor(skyline.Options{Spec: spec, Site: "east"}))(t)
	g := start(t, gateway.Config{Lanes: []gateway.Lane{{Name: "skyline", Processor: site}}})
	stop := must(coordinator.NewLink("http://"+c.HTTPAddr(), nil, zerolog.Nop()))(t).Forward(site)
	page := open(t, c.HTTPAddr())
	page.until(func() { send(t, g, `{"price":1,"days":1,"size":{"m2":1}}`) }, "/^[1-9]/.test(document.getElementById('skyline-size').textContent)", "true")
	_ = g.Close()
	stop()
	page.shows("verdict", "Site stopped", "east")
	page.await("document.querySelector('#sites .stopped')?.innerText", "east\tstopped")
	page.await("document.getElementById('skyline-size').textContent.startsWith('0 records')", "true")
}
