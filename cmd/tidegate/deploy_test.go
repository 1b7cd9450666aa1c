package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"
)

func grafanaQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(readDoc(t, "deploy/grafana.json")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("grafana.json has no panel: %v", err)
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	return queries
}

func TestAlertsAndGrafanaPassPromtool(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("promtool is not installed; it comes with Prometheus")
	}
	panels := "groups:\n- name: panels\n  rules:\n"
	for i, query := range grafanaQueries(t) {
		panels += fmt.Sprintf("  - {record: panel%d, expr: %q}\n", i, strings.ReplaceAll(query, "$__rate_interval", "1m"))
	}
	for _, args := range []string{"check rules " + writeFile(t, "panels.yml", panels), "check rules --lint-fatal alerts.yml", "test rules alerts_test.yml"} {
		promtool := exec.CommandContext(t.Context(), "promtool", strings.Fields(args)...)
		promtool.Dir = "../../docs/deploy"
		if out, err := promtool.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, out)
		}
	}
	tested := captures(`- alertname: (\w+)`, readDoc(t, "deploy/alerts_test.yml"))
	if alerts := captures(`- alert: (\w+)`, readDoc(t, "deploy/alerts.yml")); !slices.Equal(alerts, tested) {
		t.Errorf("the alerts are %q, but alerts_test.yml fires %q", alerts, tested)
	}
}

func TestAlertsAndGrafanaNameRealMetrics(t *testing.T) {
	var pages string
	for _, s := range fullServers(t) {
		pages += s.metrics(t)
	}
	rules := readDoc(t, "deploy/alerts.yml") + strings.Join(grafanaQueries(t), "\n")
	exposed, named := captures(`(?m)^(?:# TYPE )?(\w+)`, pages), captures(`(tidegate_\w+)`, rules)
	for _, name := range named {
		if !slices.Contains(exposed, name) {
			t.Errorf("alerts.yml or grafana.json names %s, which /metrics does not have", name)
		}
	}
	for _, reasons := range captures(`reason[!=~]+"([^"]+)"`, rules) {
		for reason := range strings.SplitSeq(reasons, "|") {
			wantParts(t, pages, `reason="`+reason+`"`)
		}
	}
}

// checkServeArgs passes the arguments of a deployed serve through check, with dir in place of /etc/tidegate.
func checkServeArgs(t *testing.T, args []string, dir string) {
	t.Helper()
	if len(args) == 0 || args[0] != "serve" {
		t.Fatalf("%q does not run serve", args)
	}
	check := []string{"check"}
	for _, arg := range args[1:] {
		check = append(check, strings.ReplaceAll(arg, "/etc/tidegate", dir))
	}
	if _, stderr, code := run(t, "", check...); code != 0 {
		t.Errorf("%q: %s", args, stderr)
	}
}

func wantRoomForTheProcess(t *testing.T, args []string, limit string) {
	t.Helper()
	const processBytes = 40 << 20 // beyond --max-memory, as the reference promises
	capBytes, capErr := humanize.ParseBytes(onlyCapture(t, `--max-memory[ =](\S+)`, strings.Join(args, " ")))
	limitBytes, limitErr := humanize.ParseBytes(limit)
	if capErr != nil || limitErr != nil || limitBytes < capBytes+processBytes {
		t.Errorf("a limit of %q leaves no room for %q", limit, args)
	}
}

func onlyCapture(t *testing.T, pattern, text string) string {
	t.Helper()
	found := captures(pattern, text)
	if len(found) != 1 {
		t.Fatalf("%s matches %d times in %s", pattern, len(found), text)
	}
	return found[0]
}

func TestUnitHasValidSettings(t *testing.T) {
	unit := readDoc(t, "deploy/tidegate.service")
	args := strings.Fields(onlyCapture(t, `(?m)^ExecStart=\S+ (.*)`, unit))
	checkServeArgs(t, args, "../../docs/deploy")
	wantParts(t, unit, "tidegate check "+strings.Join(args[1:], " ")+"\n")
	wantRoomForTheProcess(t, args, onlyCapture(t, `(?m)^MemoryMax=(.*)`, unit)+"iB")
}

func TestDockerfileHasValidSettings(t *testing.T) {
	var args []string
	if err := json.Unmarshal([]byte(onlyCapture(t, `(?m)^CMD (.*)`, readDoc(t, "deploy/Dockerfile"))), &args); err != nil {
		t.Fatal(err)
	}
	checkServeArgs(t, args, "")
}

func TestManifestHasValidSettings(t *testing.T) {
	type container struct {
		Args      []string
		Resources struct{ Limits struct{ Memory string } }
	}
	var deployment struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []container }
			}
		}
	}
	manifest := readDoc(t, "deploy/sidecar.yaml")
	err := yaml.Unmarshal([]byte(manifest), &deployment)
	containers := deployment.Spec.Template.Spec.Containers
	if err != nil || len(containers) != 1 {
		t.Fatalf("%d containers, error %v", len(containers), err)
	}
	secret := t.TempDir()
	if err := os.WriteFile(filepath.Join(secret, "tokens"), []byte("token-for-this-test\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	checkServeArgs(t, containers[0].Args, secret)
	wantRoomForTheProcess(t, containers[0].Args, containers[0].Resources.Limits.Memory)

	guarded := serve(t, "--token-file", filepath.Join(secret, "tokens"))
	for _, path := range captures(`httpGet: \{path: ([^,]+)`, manifest) {
		if status, answer := guarded.request(t, "GET", path, ""); status != http.StatusOK {
			t.Errorf("the probe of %s, which has no token, gets %d %s", path, status, answer)
		}
	}
}
