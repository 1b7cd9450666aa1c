package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestARecordThatCrashesOrHangsAProgramIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	good, refused := filepath.Join(dir, "good"), filepath.Join(dir, "refused")
	job := `exec:sh -c 'while read -r r; do case $r in *crash*) exit 3;; *hang*) sleep 60;; esac; echo "$r" >>` + good + `; echo ok; done'`
	s := serve(t, "--sink", job, "--exec-ack", "--overflow", "reject", "--deadline", "200ms", "--sink-timeout", "500ms", "--refused-to", "file:"+refused)
	s.post(t, logLines(20)+`{"do":"crash"}`+"\n"+logLines(20)+`{"do":"hang"}`+"\n"+logLines(20))
	lane := s.settle(t)
	done, _ := os.ReadFile(good)
	letters, _ := os.ReadFile(refused)
	if string(done) != strings.Repeat(logLines(20), 3) || lane.Shed["refused"] != 2 {
		t.Errorf("%d bytes are done; %+v", len(done), lane)
	}
	wantParts(t, string(letters), "exit status 3", `"record":{"do":"crash"}`, "in time", `"record":{"do":"hang"}`)
}

func TestADenialReadsCredentialsFromFilesAgain(t *testing.T) {
	t.Parallel()
	job := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != "new" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer job.Close()
	key := writeFile(t, "key", "old")
	s := serve(t, "--config", writeFile(t, "c.yaml", "{overflow: reject, sink: '"+job.URL+"', sink-header: 'X-Key: ${file:"+key+"}'}"))
	s.post(t, logLines(10))
	eventually(t, "the job denies", func() bool { return s.stats(t).Lanes[0].LastError != nil })
	if err := os.WriteFile(key, []byte("new"), 0o600); err != nil {
		t.Fatal(err)
	}
	if lane := s.settle(t); lane.Processed != 10 {
		t.Errorf("%+v", lane)
	}
}

func TestAHangupAppliesAClientCertificateAndAPassword(t *testing.T) {
	t.Parallel()
	own, old, next := newIdentity(t), newIdentity(t), newIdentity(t)
	job := serve(t, "--tls-cert", own, "--tls-key", own, "--tls-client-ca", next, "--token-file", writeFile(t, "tokens", "new-password"))
	settings := func(identity, password string) string {
		return fmt.Sprintf("{ca-file: '%s', client-cert: '%s', client-key: '%[2]s', sink: 'https://u:%s@%s/v1/ingest'}", own, identity, password, job.HTTP)
	}
	config := writeFile(t, "c.yaml", settings(old, "old-password"))
	s := serve(t, "--config", config)
	if err := os.WriteFile(config, []byte(settings(next, "new-password")), 0o600); err != nil {
		t.Fatal(err)
	}
	s.signal(t, syscall.SIGHUP)
	eventually(t, "the reload", func() bool { return strings.Contains(s.log.String(), "settings reloaded") })
	s.post(t, logLines(3))
	if lane := s.settle(t); lane.Processed != 3 || lane.LastError != nil || strings.Contains(s.log.String(), "restart") {
		t.Errorf("%+v\n%s", lane, &s.log)
	}
}
