package main

import (
	"bufio"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestSkylineOfFiles(t *testing.T) {
	offers := writeFile(t, "offers.csv", "Offers\nPrice;Rating\n10,5;4\n12;3\n20;5\n;5\n")
	if got := succeed(t, "", "skyline", "--of", "price min, rating max", offers); got != "{\"Price\":10.5,\"Rating\":4}\n{\"Price\":20,\"Rating\":5}\n" {
		t.Errorf("the skyline is %q", got)
	}
	east, west := writeFile(t, "east", `{"t":0,"x":2} {"t":9000,"x":3}`), writeFile(t, "west", `{"t":1000,"x":1}`)
	const changes = `{"end":1,"op":"add","record":{"t":0,"x":2}}
{"end":2,"op":"remove","record":{"t":0,"x":2}}
{"end":2,"op":"add","record":{"t":1000,"x":1}}
{"end":5,"op":"remove","record":{"t":1000,"x":1}}
{"end":10,"op":"add","record":{"t":9000,"x":3}}
`
	if got := succeed(t, "", "skyline", "--of", "x min", "--time", "t", "--time-unit", "ms", "--window", "3s", east, west); got != changes {
		t.Errorf("the changes are\n%s", got)
	}
	wantParts(t, succeed(t, `{"x":1}{"x":2}{"x":3}`, "skyline", "--of", "x min", "--window", "2"), `{"end":3,"op":"add","record":{"x":2}}`)
	const reports = `{"host":"a","t":5,"load":99}{"host":"b","t":2,"load":7}{"host":"a","t":1,"load":5}`
	if got := succeed(t, reports, "skyline", "--of", "load min", "--key", "host", "--time", "t"); got != `{"host":"b","t":2,"load":7}`+"\n" {
		t.Errorf("the least loaded is %q", got)
	}
}

func TestSkylineMistakes(t *testing.T) {
	for _, c := range []struct {
		args []string
		code int
		text string
	}{
		{[]string{"skyline", "--of", "prise min"}, 1, "price"},
		{[]string{"skyline", "--of", "price"}, 2, "min or max"},
		{[]string{"skyline", "--of", "price min", "--window", "1s", "--time", "t"}, 1, "--time-unit"},
		{[]string{"skyline", "--of", "price min", "-", "--window"}, 2, "needs an argument"},
		{[]string{"serve", "--skyline", "price min", "--window", "50", "--upstream", "http://127.0.0.1:1"}, 2, "only windows of time"},
	} {
		if _, message, code := run(t, `{"price":1,"t":1767225600000}`, c.args...); code != c.code || !strings.Contains(message, c.text) {
			t.Errorf("%v: exit code %d: %s", c.args, code, message)
		}
	}
}

func TestPublicSkylines(t *testing.T) {
	dir := outsideData(t, "skyline") + "/"
	for size, args := range map[int][]string{
		14:   {"--of", "Miles_per_Gallon max, Horsepower max", dir + "cars.json"},
		44:   {"--of", "Miles_per_Gallon max, Horsepower max, Weight_in_lbs min", dir + "cars.json"},
		1796: {"--no-header", "--of", "c1 min, c2 min, c3 min, c4 min, c5 min, c6 min, c7 min, c8 min", dir + "nba-U-8-17264.csv"},
	} {
		if got := strings.Count(succeed(t, "", append([]string{"skyline"}, args...)...), "\n"); got != size {
			t.Errorf("%v: %d records, want %d", args, got, size)
		}
	}
}

func (s *server) waitFor(t testing.TB, path string, parts ...string) {
	t.Helper()
	eventually(t, path+" has "+strings.Join(parts, " and "), func() bool {
		_, answer := s.request(t, "GET", path, "")
		for _, part := range parts {
			if !strings.Contains(answer, part) {
				return false
			}
		}
		return true
	})
}

func TestSitesAndARestartedCoordinator(t *testing.T) {
	spec := []string{"--skyline", "price min, days min", "--window", "24h", "--step", "1h"}
	coordinate := func(addr string) *server {
		return launch(t, exec.Command(program, append([]string{"coordinator", "--http", addr}, spec...)...))
	}
	hub := coordinate("127.0.0.1:0")
	site := func(name string, more ...string) *server {
		return serve(t, append(append(spec, "--deadline", "1m", "--time", "t", "--upstream", "http://"+hub.HTTP, "--site", name), more...)...)
	}
	east, west, odd := site("east"), site("west"), site("odd", "--window", "2h")
	response, err := http.Get("http://" + east.HTTP + "/v1/skyline/changes")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	events := bufio.NewReader(response.Body)
	if first, _ := events.ReadString('\n'); first != "event: snapshot\n" {
		t.Fatalf("the stream begins with %q", first)
	}

	east.post(t, `{"t":0,"price":5,"days":5} {"t":0,"price":1,"days":9} {"t":3600,"price":9,"days":1}`)
	west.post(t, `{"t":0,"price":4,"days":4} {"t":3600,"price":8,"days":8}`)
	const firstStep = `{"end":3600,"exact":true,"records":[`
	hub.waitFor(t, "/v1/skyline", firstStep, `"price":1,`, `"price":4,`)
	hub.stop(t)
	hub = coordinate(hub.HTTP)
	hub.waitFor(t, "/v1/skyline", firstStep, `"price":1,`, `"price":4,`)

	east.stop(t)
	west.stop(t)
	hub.waitFor(t, "/v1/skyline", `{"end":7200,"exact":true`, `"price":9,`)
	hub.waitFor(t, "/v1/sites", `"site":"east","state":"stopped"`, `"records_sent":3`)
	if _, answer := hub.request(t, "GET", "/v1/skyline", ""); strings.Count(answer, "price") != 3 {
		t.Errorf("the merged skyline is %s", answer)
	}
	rest, _ := events.ReadString(0)
	wantParts(t, rest, `data: {"end":7200,"op":"add","record":{"t":3600,"price":9,"days":1}}`+"\n\n", "event: step\n")
	wantParts(t, odd.log.String(), "--window 2h", "--window 24h")
}

// outsideData is a folder of public test data, which is no part of the project.
func outsideData(t *testing.T, folder string) string {
	t.Helper()
	root := os.Getenv("TIDEGATE_TEST_DATA")
	if root == "" {
		t.Skip("TIDEGATE_TEST_DATA names no folder of public test data")
	}
	return filepath.Join(root, folder)
}

func TestKeysAndGroupsOverFilesInAnyOrder(t *testing.T) {
	const head, old, rest = "t,host,zone,load\n", "1,a,x,5\n", "2,b,x,7\n3,a,x,99\n3,c,y,80\n"
	if got := succeed(t, "", "skyline", "--of", "load min", "--key", "host", "--by", "zone", writeFile(t, "loads.csv", head+old+rest)); got !=
		`{"t":2,"host":"b","zone":"x","load":7}`+"\n"+`{"t":3,"host":"c","zone":"y","load":80}`+"\n" {
		t.Errorf("the skyline is\n%s", got)
	}
	changes := func(rows string) string {
		return succeed(t, "", "skyline", "--of", "load min", "--key", "host", "--time", "t", "--window", "9s", writeFile(t, "loads.csv", head+rows))
	}
	if wantParts(t, changes(old+rest), `{"end":4,"op":"add","record":{"t":2,`); changes(old+rest) != changes(rest+old) {
		t.Errorf("out of order, the changes are\n%s", changes(rest+old))
	}
}

func TestASiteScreensAndACoordinatorWaitsForThoseItExpects(t *testing.T) {
	t.Parallel()
	spec := []string{"--skyline", "x min", "--window", "1m", "--step", "100ms"}
	hub := launch(t, exec.Command(program, append([]string{"coordinator", "--http", "127.0.0.1:0", "--site-timeout", "1s", "--expect-site", "west"}, spec...)...))
	site := serve(t, append(spec, "--deadline", "1m", "--upstream", "http://"+hub.HTTP, "--site", "east", "--protocol", "shared")...)
	site.post(t, `{"x":1} {"x":2} {"x":3}`)
	if lane := site.settle(t); lane.Processed != 3 || lane.Skyline.Screened != 2 {
		t.Errorf("%d were processed, and %d screened", lane.Processed, lane.Skyline.Screened)
	}
	hub.waitFor(t, "/v1/skyline", `"exact":false,"records":[{"x":1}],"sites":["east"]`)
	site.waitFor(t, "/v1/stats", `"connected":true`)
	hub.waitFor(t, "/v1/sites", `"missing"`)
	for name, want := range map[string]int{"west": http.StatusNoContent, "north": http.StatusNotFound} {
		if status, answer := hub.request(t, "DELETE", "/v1/sites/"+name, ""); status != want {
			t.Errorf("retiring %s: %d %s", name, status, answer)
		}
	}
	if _, sites := hub.request(t, "GET", "/v1/sites", ""); strings.Contains(sites, "west") || !strings.Contains(sites, "east") {
		t.Errorf("after west was retired: %s", sites)
	}
	if _, message, _ := run(t, "", append([]string{"serve", "--upstream", "nats://127.0.0.1:1/sky", "--protocol", "shared"}, spec...)...); !strings.Contains(message, "replies") {
		t.Error(message)
	}
}
