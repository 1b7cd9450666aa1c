package main

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

func readDoc(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../docs", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// captures is what the first group of pattern matches in text.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// referenceEntries are the names in the first column of a chapter's tables, without their labels, under
// the headings that name command or its parent. Those before the first heading are under the command "".
func referenceEntries(t *testing.T, chapter, command string) (entries []string) {
	_, text, _ := strings.Cut(readDoc(t, "reference/http-api.md"), "\n## "+chapter+"\n")
	text, _, _ = strings.Cut(text, "\n## ")
	parent, _, _ := strings.Cut(command, " ")
	applies := command == ""
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "### ") {
			applies = strings.Contains(line, "`"+command+"`") || strings.Contains(line, "`"+parent+"`")
		} else if applies && strings.HasPrefix(line, "|") {
			entries = append(entries, captures("`([^`{]+)[^`]*`", strings.Split(line, "|")[1])...)
		}
	}
	return entries
}

// wantInReference compares in both directions.
func wantInReference(t *testing.T, chapter, command string, names []string) {
	t.Helper()
	entries := referenceEntries(t, chapter, command)
	for _, name := range names {
		if !slices.Contains(entries, name) {
			t.Errorf("docs/reference.md lacks `%s`; add it under %s, for %q", name, chapter, command)
		}
	}
	for _, entry := range entries {
		if !slices.Contains(names, entry) {
			t.Errorf("docs/reference.md lists `%s` for %q, which has no such thing; remove it", entry, command)
		}
	}
}

func TestReferenceHasEveryCommandAndFlag(t *testing.T) {
	common := referenceEntries(t, "Flags", "")
	var seen []string
	var visit func(path string, command *cli.Command)
	visit = func(path string, command *cli.Command) {
		var own []string
		for _, flag := range command.Flags {
			if name := "--" + flag.Names()[0]; slices.Contains(common, name) {
				seen = append(seen, name)
			} else {
				own = append(own, name)
			}
		}
		if path == "" {
			seen = append(seen, own...)
		} else if len(own) > 0 {
			wantInReference(t, "Flags", path, own)
		}
		for _, sub := range command.VisibleCommands() {
			visit(strings.TrimSpace(path+" "+sub.Name), sub)
		}
	}
	app := newApp(allCommands()...)
	app.Setup()
	visit("", &cli.Command{Flags: app.Flags, Subcommands: app.Commands})
	wantInReference(t, "Flags", "", seen)

	introduction, _, _ := strings.Cut(readDoc(t, "reference/http-api.md"), "\n## ")
	for _, command := range app.VisibleCommands() {
		wantParts(t, introduction, "`"+command.Name+"`")
	}
}

// fullServers are a coordinator, and its site with every feature that adds a route or a metric.
func fullServers(t *testing.T) map[string]*server {
	dir, spec := t.TempDir(), []string{"--skyline", "x min, y min", "--window", "1m"}
	coordinator := launch(t, exec.Command(program, append([]string{"coordinator", "--http", "127.0.0.1:0"}, spec...)...))
	site := serve(t, append(spec, "--upstream", "http://"+coordinator.HTTP, "--sink", "null",
		"--priority", "level=error", "--fair-by", "tenant", "--shed", "sample", "--shed-to", "file:"+filepath.Join(dir, "shed"),
		"--query", "all=SELECT * FROM events", "--query-sink", "all=null", "--history", "1m",
		"--archive", filepath.Join(dir, "archive"), "--data-dir", filepath.Join(dir, "data"))...)
	site.post(t, `{"x":1,"y":2,"tenant":"a"}`)
	eventually(t, "the coordinator knows the site", func() bool { return strings.Contains(coordinator.metrics(t), "tidegate_site_up{") })
	return map[string]*server{"serve": site, "coordinator": coordinator}
}

func (s *server) metrics(t *testing.T) string {
	_, page := s.request(t, "GET", "/metrics", "")
	return page
}

// routes reads the server's own table: a 404 lists the paths, and a 405 a path's methods.
func (s *server) routes(t *testing.T) (routes []string) {
	list := func(method, path string, wantStatus int, before string) []string {
		var refusal struct{ Error string }
		status, answer := s.request(t, method, path, "")
		err := json.Unmarshal([]byte(answer), &refusal)
		_, items, found := strings.Cut(refusal.Error, before)
		if status != wantStatus || err != nil || !found {
			t.Fatalf("%s %s gave no list: %d %s", method, path, status, answer)
		}
		return strings.Split(items, ", ")
	}
	for _, path := range list("GET", "/no/such/route", http.StatusNotFound, "there are ") {
		for _, method := range list("PATCH", path, http.StatusMethodNotAllowed, "takes ") {
			if method != "HEAD" {
				routes = append(routes, method+" "+path)
			}
		}
	}
	return routes
}

func TestReferenceHasEveryRouteAndMetric(t *testing.T) {
	for command, s := range fullServers(t) {
		wantInReference(t, "Routes", command, s.routes(t))
		wantInReference(t, "Metrics", command, captures(`(?m)^# TYPE tidegate_(\w+)`, s.metrics(t)))
	}
}
