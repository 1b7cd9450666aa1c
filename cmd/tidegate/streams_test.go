package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAConfigurationFileRoutesStreams(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("OUT", dir)
	s := serve(t, "--config", writeFile(t, "tidegate.yaml", `
deadline: 1m
time: nowhere
stream: [audit, {name: logs, format: csv, time: at, time-unit: ms}]
field: ['key=text:${file:`+writeFile(t, "key", "hush\n")+`}', 'raw=text:$${OUT}']
query: ["n=SELECT count(*) AS n, '${OUT}' AS sql FROM logs [RANGE 1s]"]
skyline: x min
skyline-from: logs
window: 1h
sink:
  - {to: 'file:${OUT}/alerts', from: logs, where: "status >= 500", select: "* EXCLUDE (client, at, x)"}
  - {to: 'file:${OUT}/audit', from: [audit], overflow: reject}
`))
	for stream, body := range map[string]string{"logs": "at,status,client,x\n1000,200,a,7\n2000,503,b,8\n", "audit": `{"key":1}`} {
		if status, answer := s.request(t, "POST", "/v1/ingest/"+stream, body); status != http.StatusAccepted {
			t.Fatal(answer)
		}
	}
	s.waitFor(t, "/v1/queries/n/results", `"window_start":"1970-01-01T00:00:01Z"`, `"n":1,"sql":"${OUT}"`)
	s.waitFor(t, "/v1/skyline", `"x":7`)
	s.stop(t)
	for name, want := range map[string]string{"alerts": `{"status":503,`, "audit": "{"} {
		if got, _ := os.ReadFile(filepath.Join(dir, name)); string(got) != want+`"key":"hush","raw":"${OUT}"}`+"\n" {
			t.Errorf("%s holds %s", name, got)
		}
	}
}

func TestReferencesInTheFileAreChecked(t *testing.T) {
	for text, want := range map[string]string{
		"\nsink: 'https://${NO_SUCH_HOST}/in'":               "line 2: sink: the environment variable NO_SUCH_HOST is not set",
		"sink: [{to: 'null', deadline: '${file:/no/such}'}]": "/no/such",
		"site: '${HOME:-x}'":                                 "write ${NAME}",
		"tcp: logs=127.0.0.1:0":                              `no stream "logs"`,
		"source: nats://127.0.0.1/a?stream=logs":             `no stream "logs"`,
		"sink: 'exec:echo ${NO_SUCH_HOST}'\ndry-run: 'yes'":  "valid",
	} {
		if out, message, _ := run(t, "", "check", "--config", writeFile(t, "tidegate.yaml", text)); !strings.Contains(out+message, want) {
			t.Errorf("%q: %s", text, out+message)
		}
	}
}

func TestStarDropsAndMasksFieldsOfFiles(t *testing.T) {
	const records = `{"id":1, "card":"4111","user":{"ip":"::1","n":1.0}}` + "\n" + `{"id":2,"card":"5500"}`
	got := succeed(t, records, "query", "SELECT * EXCLUDE user.ip REPLACE (-id AS id, '***' AS card) FROM events ORDER BY id")
	if want := `{"id":-2,"card":"***"}` + "\n" + `{"id":-1, "card":"***","user":{"n":1.0}}` + "\n"; got != want {
		t.Errorf("got %s", got)
	}
	if _, message, code := run(t, records, "query", "SELECT * FROM logs"); code != 2 || !strings.Contains(message, `column 15: there is no stream "logs"`) {
		t.Errorf("exit code %d: %s", code, message)
	}
}
