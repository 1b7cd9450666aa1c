package dashboard_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tidegate/tidegate/gateway"
)

func (p tab) run(sql string) {
	p.t.Helper()
	p.eval(fmt.Sprintf("(document.getElementById('sql').value = %q, document.getElementById('console').requestSubmit())", sql))
}

func (p tab) runs(sql string) {
	p.t.Helper()
	p.run(sql)
	p.shows("query-sql", sql)
}

func records(count int, format string) string {
	var lines strings.Builder
	for n := range count {
		fmt.Fprintf(&lines, format, n+1)
	}
	return lines.String()
}

func TestConsoleRows(t *testing.T) {
	g := startWithSkyline(t, gateway.Access{})
	page := open(t, g.HTTPAddr())
	page.shows("verdict", "Waiting")
	page.tabTo("sql")
	page.eval("document.activeElement.select()")
	page.do(chromedp.KeyEvent(`SELECT note AS "<b>", id, price AS "7" FROM events WHERE price < 6`), chromedp.KeyEvent("\t"), chromedp.KeyEvent("\r"))
	page.shows("query-hint", "No record has reached")
	send(t, g, offers)
	page.shows("rows", "<b>\tid\t7\nnull\t9007199254740993\t5\n"+markup+"\tnull\t1")
	page.want("document.querySelectorAll('#rows img, #rows b').length", "0")

	page.runs("SELECT n FROM events [ROWS 200] ORDER BY n DESC")
	send(t, g, records(400, `{"n":%d}`))
	page.shows("rows", "200 rows, of which the first 50 are shown\n400\n399\n")
	page.runs("SELECT n FROM events [ROWS 2] ORDER BY n DESC")
	send(t, g, records(4, `{"n":%d}`))
	page.shows("rows", "Window: 2 rows\n4\n3\nWindow: 2 rows\n2\n1")

	page.runs("SELECT n, pad FROM events")
	send(t, g, records(60, `{"n":%d,"pad":"`+strings.Repeat("x", 40_000)+`"}`))
	page.shows("rows", "n\tpad\n60\txxx", "… (39,800 more bytes)")
	page.shows("query-state", "60 rows, 50 shown")

	page.runs("SELECT n FROM events WHERE lvl = 'error'")
	send(t, g, `{"n":1,"level":"error"}`)
	page.shows("query-hint", `no record so far has the field "lvl"`, "level")
	page.runs("SELECT n FROM events WHERE n < 0")
	send(t, g, `{"n":1}`)
	page.shows("query-hint", "1 record, and none matches")
}

func TestConsoleOnAPhone(t *testing.T) {
	g := startWithSkyline(t, gateway.Access{})
	send(t, g, `{"name":"caf\u00e9 \ud83d\ude00","a":"\u05d0\u05d1","b":"\u05d2\u05d3","trick":"\u202e\u0022"}`)
	page := open(t, g.HTTPAddr())
	page.do(chromedp.EmulateViewport(360, 640, chromedp.EmulateMobile, chromedp.EmulateTouch))
	page.shows("latest", `"name":"café 😀"`, `"trick":"\u202e\u0022"`)
	page.want(`((parts) => parts[3].offsetTop < parts[5].offsetTop || parts[3].offsetLeft < parts[5].offsetLeft)(document.querySelectorAll("#latest bdi"))`, "true")

	page.run("SELECT 'ü😀' AS a_long_name, another_long_name, a_third FROM events WHERE price > > 5")
	page.shows("query-error", "column 82")
	page.want("((mark) => mark.previousSibling.data.slice(-8) + '|' + mark.innerText)(document.querySelector('#query-error mark'))", "price > |>")
	page.want("document.querySelector('#query-error mark').getBoundingClientRect().right <= 360", "true")
}

func TestAConsolesQueryEndsWithItsPage(t *testing.T) {
	g := startWithSkyline(t, gateway.Access{})
	running := func(want int) {
		t.Helper()
		for giveUp := time.Now().Add(time.Minute); g.Stats().Queries.Running != want; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(giveUp) {
				t.Fatalf("%d queries run, want %d", g.Stats().Queries.Running, want)
			}
		}
	}
	page := open(t, g.HTTPAddr())
	page.shows("verdict", "Waiting")
	page.runs("SELECT a FROM events")
	page.runs("SELECT b FROM events")
	running(1)
	page.do(chromedp.Reload())
	running(0)
	page.shows("verdict", "Waiting")
	page.runs("SELECT c FROM events")
	page.kill()
	running(0)
}
