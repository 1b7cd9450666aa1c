package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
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

var updateReference = flag.Bool("update-reference", false, "write the reference of flags and metrics anew")

// wantGenerated compares what follows the mark on a page of the reference. What precedes it is written by hand.
func wantGenerated(t *testing.T, name, want string) {
	t.Helper()
	const mark = "<!-- Generated: go test ./cmd/tidegate -run Reference -update-reference -->\n"
	introduction, got, _ := strings.Cut(readDoc(t, name), mark)
	if *updateReference {
		if err := os.WriteFile("../../docs/"+name, []byte(introduction+mark+want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if got != want {
		t.Errorf("docs/%s is out of date; run the test with -update-reference", name)
	}
}

var tableCell = strings.NewReplacer("|", `\|`, "<", "&lt;")

func flagRow(f cli.Flag) string {
	doc, name := f.(cli.DocGenerationFlag), "--"+f.Names()[0]
	usage, byDefault, _ := strings.Cut(doc.GetUsage(), " (default: ")
	byDefault = cmp.Or(strings.TrimSuffix(byDefault, ")"), strings.Trim(doc.GetDefaultText(), `"`))
	if !doc.TakesValue() {
		byDefault = ""
	} else if value := captures("`([^`]+)`", usage); len(value) > 0 {
		name += " " + value[0]
	}
	if f.Names()[0] == "max-memory" { // the text would depend on the machine
		byDefault = "256 MiB, or half the cgroup's limit if that is less"
	}
	if _, repeats := f.(*cli.StringSliceFlag); repeats {
		usage += " (repeats)"
	}
	return fmt.Sprintf("| `%s` | %s | %s |\n", name, tableCell.Replace(byDefault), tableCell.Replace(usage))
}

func writeFlags(page *strings.Builder, path string, command *cli.Command, inherited []string) {
	fmt.Fprintf(page, "\n## %s\n\n`%s`: %s.\n", path, strings.TrimSpace("tidegate "+path+" "+command.ArgsUsage), command.Usage)
	byCategory := map[string]string{}
	for _, f := range command.Flags {
		if !slices.Contains(inherited, f.Names()[0]) {
			byCategory[f.(cli.CategorizableFlag).GetCategory()] += flagRow(f)
		}
	}
	for _, category := range slices.Sorted(maps.Keys(byCategory)) {
		if category != "" {
			fmt.Fprintf(page, "\n### %s\n", category)
		}
		page.WriteString("\n| Flag | Default | Meaning |\n|---|---|---|\n" + byCategory[category])
	}
	for _, sub := range command.Subcommands {
		writeFlags(page, path+" "+sub.Name, sub, inherited)
	}
}

func TestReferenceOfFlags(t *testing.T) {
	var page strings.Builder
	for _, command := range newApp(allCommands()...).Commands {
		inherited := []string{"config"}
		if command.Name == "check" {
			inherited = slices.AppendSeq(inherited, maps.Keys(newServeSettings().flags.getters))
		}
		writeFlags(&page, command.Name, command, inherited)
	}
	wantGenerated(t, "reference/flags.md", page.String())
}

// fullServers are a coordinator, and its site with every feature that adds a route or a metric.
func fullServers(t *testing.T) map[string]*server {
	dir, spec := t.TempDir(), []string{"--skyline", "x min, y min", "--window", "1m"}
	coordinator := launch(t, exec.Command(program, append([]string{"coordinator", "--http", "127.0.0.1:0", "--expect-site", "absent"}, spec...)...))
	site := serve(t, append(spec, "--upstream", "http://"+coordinator.HTTP, "--sink", "null",
		"--priority", "level=error", "--fair-by", "tenant", "--shed", "sample", "--shed-to", "file:"+filepath.Join(dir, "shed"),
		"--query", "all=SELECT * FROM events", "--query-sink", "all=null", "--history", "1m",
		"--archive", filepath.Join(dir, "archive"), "--data-dir", filepath.Join(dir, "data"))...)
	site.post(t, `{"x":1,"y":2,"tenant":"a"}`)
	eventually(t, "both have an open finding", func() bool {
		site.request(t, "POST", "/v1/ingest", "no record")
		return strings.Contains(site.metrics(t), "tidegate_finding_open{") && strings.Contains(coordinator.metrics(t), "tidegate_finding_open{")
	})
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

func metricRows(page string) (rows string) {
	for _, family := range regexp.MustCompile(`(?m)^# HELP (tidegate_\w+) (.*)\n# TYPE \w+ (\w+)\n(?:\w+\{(.*)\})?`).FindAllStringSubmatch(page, -1) {
		labels := slices.DeleteFunc(captures(`(\w+)="(?:[^"\\]|\\.)*"`, family[4]), func(label string) bool { return label == "le" })
		rows += fmt.Sprintf("| `%s` | %s | %s | %s |\n", family[1], family[3], strings.Join(labels, ", "), family[2])
	}
	return rows
}

func TestReferenceOfRoutesAndMetrics(t *testing.T) {
	var metrics string
	var served []string
	servers := fullServers(t)
	for _, command := range []string{"serve", "coordinator"} {
		s := servers[command]
		served = append(served, s.routes(t)...)
		metrics += fmt.Sprintf("\n## %s\n\n| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n%s", command, metricRows(s.metrics(t)))
	}
	wantGenerated(t, "reference/metrics.md", metrics)

	listed := captures("`((?:GET|POST|DELETE) /[^`]*)`", strings.Join(captures(`(?m)^(\|[^|]*)`, readDoc(t, "reference/http-api.md")), ""))
	slices.Sort(listed)
	slices.Sort(served)
	if served = slices.Compact(served); !slices.Equal(listed, served) {
		t.Errorf("docs/reference/http-api.md lists\n%q\nbut there are\n%q", listed, served)
	}
}
