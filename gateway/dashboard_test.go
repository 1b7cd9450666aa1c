package gateway

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyTheDashboardsFilesAreOpen(t *testing.T) {
	file := filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(file, []byte("reads-everything-0123\nonly-sends-0123456789 ingest\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	g, _ := startListening(t, Config{Access: Access{TokenFile: file}})
	call(t, g, "GET", "/", nil).want(t, 401, `id="sign-in"`)
	call(t, g, "GET", "/", nil, "Authorization", "Bearer reads-everything-0123").want(t, 200, "<title>Tidegate")
	call(t, g, "HEAD", "/", nil).want(t, 401)
	call(t, g, "HEAD", "/", nil, "Authorization", "Bearer only-sends-0123456789").want(t, 200)
	call(t, g, "GET", "/dashboard/main.js", nil).want(t, 200, "import")
	call(t, g, "GET", "/dashboard/LICENSE", nil).want(t, 200, "MIT")
	call(t, g, "GET", "/dashboard/missing.js", nil).want(t, 404)
	call(t, g, "GET", "/dashboard/latest", nil).want(t, 401)
	call(t, g, "GET", "/dashboard/latest", nil, "Authorization", "Bearer only-sends-0123456789").want(t, 403)
}

func TestLatestRecordsAreFewAndShort(t *testing.T) {
	g, _ := startListening(t, Config{})
	ingest(t, g, numbered(0, 30, 0))
	ingest(t, g, numbered(30, 3, 0)+`{"a":"x`+strings.Repeat("é", 50_000)+`"}`)
	waitProcessed(t, g, 34)
	var latest []string
	if err := json.Unmarshal([]byte(call(t, g, "GET", "/dashboard/latest", nil).body), &latest); err != nil {
		t.Fatal(err)
	}
	if len(latest) != 10 || len(latest[0]) > 430 || !strings.HasSuffix(latest[0], "é… (99,610 more bytes)") || latest[9] != `{"n":24,"pad":""}` {
		t.Errorf("the latest records are %q", latest)
	}
	call(t, g, "GET", "/dashboard/latest?lane=none", nil).want(t, 404, "lane0")
}
