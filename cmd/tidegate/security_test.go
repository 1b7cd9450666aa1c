package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// newIdentity writes a self-signed certificate for loopback and its key into one PEM file, which also serves as its CA.
func newIdentity(t testing.TB) (path string) {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	return writeFile(t, "identity.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

func tlsOf(t testing.TB, settings clientSettings) *tls.Config {
	config, err := settings.tls()
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// statusOf makes a request on a new connection, and returns 0 if that fails. headers are "Name: value".
func statusOf(t *testing.T, secure *tls.Config, method, url string, headers ...string) int {
	request, _ := http.NewRequestWithContext(t.Context(), method, url, nil)
	request.Header, _ = parseHeaders(headers)
	request.Host = request.Header.Get("Host")
	response, err := (&http.Transport{TLSClientConfig: secure, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestTokensGuardEveryRouteButTheProbes(t *testing.T) {
	tokens := writeFile(t, "tokens", "# operators\r\nhush-all\r\n\r\nhush-send ingest\r\n")
	s := serve(t, "--token-file", tokens, "--skyline", "x min", "--window", "1m", "--sink", "null")
	for _, c := range []struct {
		route               string
		none, ingest, admin int
	}{
		{"GET /healthz", 200, 200, 200}, {"GET /readyz", 200, 200, 200},
		{"POST /v1/ingest", 401, 202, 202}, {"HEAD /v1/ingest", 401, 200, 200}, {"POST /write", 401, 204, 204},
		{"GET /v1/stats", 401, 403, 200}, {"GET /v1/window", 401, 403, 200}, {"GET /metrics", 401, 403, 200},
		{"GET /v1/skyline", 401, 403, 200}, {"GET /v1/skyline/changes", 401, 403, 200}, {"GET /other", 401, 403, 404},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		for header, want := range map[string]int{"Bearer hush": c.none, "": c.none, "bearer hush-send": c.ingest, "Basic OmhhbmQ=": c.none, "Token hush-all": c.admin} {
			if got := statusOf(t, nil, method, "http://"+s.HTTP+path, "Authorization: "+header); got != want {
				t.Errorf("%s with %q: %d, want %d", c.route, header, got, want)
			}
		}
	}
	if err := os.WriteFile(tokens, []byte("hush-new\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s.signal(t, syscall.SIGHUP)
	eventually(t, "the new token works", func() bool {
		return statusOf(t, nil, "GET", "http://"+s.HTTP+"/v1/stats", "Authorization: Bearer hush-new") == 200
	})
	if statusOf(t, nil, "GET", "http://"+s.HTTP+"/v1/stats", "Authorization: Bearer hush-all") != 401 || strings.Contains(s.log.String(), "hush") {
		t.Errorf("the old token works, or one was logged:\n%s", &s.log)
	}
}

func TestPagesOfOtherOriginsAreKeptOut(t *testing.T) {
	s := serve(t, "--sink", "null", "--allow-host", "gate.example")
	const browser = "Accept-Language: en"
	for _, c := range []struct {
		method  string
		headers []string
		want    int
	}{
		{"POST", []string{"Origin: http://other.example"}, 403},
		{"POST", []string{"Origin: null"}, 403},
		{"POST", []string{"Origin: http://other.example", "Host: other.example"}, 403},
		{"POST", []string{"Origin: http://" + s.HTTP}, 202},
		{"POST", []string{"Host: any.example"}, 202},
		{"GET", []string{browser, "Sec-Fetch-Site: cross-site", "Sec-Fetch-Mode: no-cors"}, 403},
		{"GET", []string{browser, "Host: other.example:7070"}, 403},
		{"GET", []string{"Accept-Language:", "Host: other.example:7070"}, 403},
		{"GET", []string{browser, "Host: gate.example:7070"}, 200},
		{"GET", []string{browser}, 200},
		{"GET", []string{"Host: any.example"}, 200},
	} {
		path := map[string]string{"POST": "/v1/ingest", "GET": "/v1/window"}[c.method]
		if got := statusOf(t, nil, c.method, "http://"+s.HTTP+path, c.headers...); got != c.want {
			t.Errorf("%s %q: %d, want %d", c.method, c.headers, got, c.want)
		}
	}
}

func TestTLSWithClientCertificatesAndRotation(t *testing.T) {
	own, client, next := newIdentity(t), newIdentity(t), newIdentity(t)
	s := serve(t, "--tls-cert", own, "--tls-key", own, "--tls-client-ca", client, "--deadline", "1m")
	stranger, known := tlsOf(t, clientSettings{caFile: own}), tlsOf(t, clientSettings{caFile: own, certFile: client, keyFile: client})
	url := "https://" + s.HTTP
	if got := fmt.Sprint(statusOf(t, stranger, "GET", url+"/healthz"), statusOf(t, stranger, "GET", url+"/v1/stats"), statusOf(t, known, "GET", url+"/v1/stats")); got != "200 403 200" {
		t.Errorf("statuses %s", got)
	}
	if conn, err := tls.Dial("tcp", s.TCP, stranger); err == nil {
		_, _ = fmt.Fprintln(conn, `{"from":"stranger"}`)
		_, _ = io.Copy(io.Discard, conn) // until it is hung up on
	}
	conn, err := tls.Dial("tcp", s.TCP, known)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()

	if err := os.Rename(next, own); err != nil {
		t.Fatal(err)
	}
	s.signal(t, syscall.SIGHUP)
	eventually(t, "the new certificate is served", func() bool { return statusOf(t, tlsOf(t, clientSettings{caFile: own}), "GET", url+"/healthz") == 200 })
	_, _ = io.WriteString(conn, logLines(3000))
	if s.stop(t); s.stdout.String() != logLines(3000) {
		t.Errorf("delivered: %.200s", &s.stdout)
	}
}

func TestSinksAndUpstreamUseAPrivateCAAndTokens(t *testing.T) {
	identity, token := newIdentity(t), writeFile(t, "token", "hush ingest\n")
	guarded := []string{"--tls-cert", identity, "--tls-key", identity, "--token-file", token}
	spec := []string{"--skyline", "x min", "--window", "1m"}
	hub := launch(t, exec.Command(program, append(append([]string{"coordinator", "--http", "127.0.0.1:0"}, spec...), guarded...)...))
	job := serve(t, append(guarded, "--deadline", "1m")...)
	site := serve(t, append(spec, "--deadline", "1m", "--ca-file", identity, "--upstream", "https://"+hub.HTTP, "--upstream-token-file", token,
		"--sink", "https://"+job.HTTP+"/v1/ingest", "--sink-header", "Authorization: Bearer hush", "--sink-format", "array", "--sink-gzip")...)
	site.post(t, `{"x":1}`)
	site.waitFor(t, "/v1/stats", `"sent":1`)
	eventually(t, "the job has the record", func() bool { return job.stdout.String() == "{\"x\":1}\n" })
	if got := statusOf(t, tlsOf(t, clientSettings{caFile: identity}), "GET", "https://"+hub.HTTP+"/v1/skyline"); got != 401 {
		t.Errorf("the coordinator answers %d without a token", got)
	}
}
