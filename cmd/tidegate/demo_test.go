package main

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestDemoEndsWithASummary(t *testing.T) {
	wantParts(t, succeed(t, "", "demo", "--for", "300ms", "--deadline", "1m", "--http", "off"), "records arrived", "P = 1.000")
}

func TestDemoServesTheDashboardAtTheAddressThatItPrints(t *testing.T) {
	demo := &server{cmd: exec.CommandContext(t.Context(), program, "demo", "--for", "5m", "--http", "127.0.0.1:0")}
	demo.cmd.Stdout, demo.cmd.Stderr = &demo.stdout, &demo.log
	if err := demo.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	printed := regexp.MustCompile(`Dashboard: http://(\S+)/\n`)
	eventually(t, "the demo prints its address", func() bool { return printed.MatchString(demo.log.String()) })
	demo.HTTP = printed.FindStringSubmatch(demo.log.String())[1]

	_, page := demo.request(t, "GET", "/", "")
	wantParts(t, page, "<title>Tidegate", " /v1/skyline ")
	eventually(t, "the skyline has offers", func() bool {
		_, plot := demo.request(t, "GET", "/dashboard/skyline", "")
		return strings.Contains(plot, "region")
	})
	demo.post(t, `{"mine":true}`)
	demo.stop(t)
	wantParts(t, demo.stdout.String(), "records arrived")
}
