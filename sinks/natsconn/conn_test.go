package natsconn_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/sinks/natsconn"
	"github.com/tidegate/tidegate/sinks/natsconn/testdata/natstest"
)

func TestBadURLsAreRefusedWithoutTheirSecrets(t *testing.T) {
	for _, url := range []string{
		"u:secret@h/s", "http://secret@h/s", "nats://secret@h", "nats://secret@/s", "nats://u:secret%zz@h/s",
		"nats://u:secret/x@h/s", "nats://u:secret/s", "nats://h:99999/s", "nats://h,/s", "nats://h/a..b",
		"nats://h/a b", "nats://h/a.>.b", "nats://h/a*", "nats://h/s?token=secret",
	} {
		if _, err := natsconn.Parse(url, natsconn.Options{}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func connect(t *testing.T, url string, opts natsconn.Options) *natsconn.Conn {
	t.Helper()
	target, err := natsconn.Parse(url, opts)
	natstest.Must(t, err)
	conn, err := target.Connect()
	natstest.Must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

type logLines struct {
	mu   sync.Mutex
	text string
}

func (l *logLines) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text += string(line)
	return len(line), nil
}

func (l *logLines) count(text string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.text, text)
}

func TestEachOutageIsLoggedOnce(t *testing.T) {
	broker, lines := natstest.New(t, `authorization { user: u, password: "secret@" }, max_payload: 4096`), new(logLines)
	conn := connect(t, "nats://u:secret%40@"+broker.Addr+"/s", natsconn.Options{Log: zerolog.New(lines)})
	for outage := 1; outage <= 2; outage++ {
		natstest.Eventually(t, func() error {
			if lines.count("retrying") != outage || conn.Ready() == nil {
				return errors.New("the outage does not show")
			}
			return nil
		})
		broker.Start()
		natstest.Eventually(t, conn.Ready)
		if lines.count("retrying") != outage || lines.count("connected to") != outage || lines.count("secret") != 0 || conn.MaxPayload() != 4096 {
			t.Fatal(lines.text, conn.MaxPayload())
		}
		broker.Stop()
		<-conn.Lost()
	}
}

func TestAClientThatIsThrownOutComesBack(t *testing.T) {
	t.Parallel()
	conn := connect(t, natstest.New(t, "").Start().URL("s"), natsconn.Options{})
	natstest.Eventually(t, conn.Ready)
	lost := conn.Lost()
	natstest.Must(t, conn.JetStream().Conn().Publish(strings.Repeat("s", 20000), nil))
	<-lost
	natstest.Must(t, conn.Wait(t.Context()))
	_, err := conn.EnsureStream(t.Context(), "s", 0)
	natstest.Must(t, err)
}

func TestAWrongTokenShowsInReady(t *testing.T) {
	broker := natstest.New(t, `authorization { token: right }`).Start()
	natstest.Eventually(t, connect(t, "nats://right@"+broker.Addr+"/s", natsconn.Options{}).Ready)
	wrong := connect(t, "nats://wrong@"+broker.Addr+"/s", natsconn.Options{})
	natstest.Eventually(t, func() error {
		if err := wrong.Ready(); !errors.Is(err, nats.ErrAuthorization) {
			return fmt.Errorf("ready: %w", err)
		}
		return nil
	})
}

func TestTLS(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	natstest.Must(t, err)
	path := filepath.Join(t.TempDir(), "both.pem")
	natstest.Must(t, os.WriteFile(path, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	broker := natstest.New(t, fmt.Sprintf("tls { cert_file: %q, key_file: %q }", path, path)).Start()
	roots := x509.NewCertPool()
	roots.AddCert(donor.Certificate())
	url := "nats+tls://" + broker.Addr + "/s"
	natstest.Eventually(t, connect(t, url, natsconn.Options{TLS: &tls.Config{RootCAs: roots}}).Ready)
	distrustful := connect(t, url, natsconn.Options{})
	natstest.Eventually(t, func() error {
		if err := distrustful.Ready(); !strings.Contains(fmt.Sprint(err), "certificate") {
			return fmt.Errorf("ready: %w", err)
		}
		return nil
	})
}

func TestCloseLeavesAMuteBroker(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	natstest.Must(t, err)
	defer listener.Close()
	conn := connect(t, "nats://"+listener.Addr().String()+"/s", natsconn.Options{})
	socket, err := listener.Accept()
	natstest.Must(t, err)
	defer socket.Close()
	conn.Close()
	if _, err := socket.Read(make([]byte, 1)); err == nil || conn.Wait(t.Context()) == nil {
		t.Fatal("still open")
	}
}

func TestEnsureStreamKeepsWhatExists(t *testing.T) {
	conn := connect(t, natstest.New(t, "").Start().URL("s"), natsconn.Options{})
	natstest.Eventually(t, conn.Ready)
	_, err := conn.EnsureStream(t.Context(), "a.*", time.Second)
	natstest.Must(t, err)
	stream, err := conn.EnsureStream(t.Context(), "a.b", time.Hour)
	natstest.Must(t, err)
	if config := stream.CachedInfo().Config; config.MaxAge != time.Second || config.Replicas != 1 {
		t.Fatalf("%+v", config)
	}
}
