package kafkaconn

import (
	"crypto/tls"
	"crypto/x509"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
)

func TestAddressListsBrokers(t *testing.T) {
	got, err := parseAddress("KAFKA://u:p@ss@one:1,[::1]:2/a.b?sasl=plain")
	if err != nil || !slices.Equal(got.brokers, []string{"one:1", "[::1]:2"}) || got.topic != "a.b" || got.login.Name() != "PLAIN" {
		t.Fatalf("%+v, %v", got, err)
	}
}

func TestBadURLsNameTheCauseAndNoSecret(t *testing.T) {
	for url, want := range map[string]string{
		"http://u:secret@h:1/t":              "starts with",
		"kafka://u:secret@h/t":               "HOST:PORT",
		"kafka://u:secret@h:1,/t":            "HOST:PORT",
		"kafka://u:secret/t":                 "HOST:PORT",
		"kafka://u:secret@h:1":               "topic",
		"kafka://u:secret@h:1/a/b":           "topic",
		"kafka://u:1/secret@h:1/t":           "%2F",
		"kafka://u:secret%@h:1/t":            "%25",
		"kafka://secret@h:1/t":               "a user and a password",
		"kafka://h:1/t?sasl=plain":           "a user and a password",
		"kafka://u:secret@h:1/t?sasl=secret": "scram-sha-256",
		"kafka://h:1/t?password=secret":      "only option",
	} {
		if _, err := New(url, Options{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestLoginOverTLS(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	roots := x509.NewCertPool()
	roots.AddCert(certified.Certificate())
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"), kfake.EnableSASL(),
				kfake.Superuser(strings.ToUpper(mechanism), "u", "secret/"), kfake.TLS(&tls.Config{Certificates: certified.TLS.Certificates}))
			if err != nil {
				t.Fatal(err)
			}
			defer cluster.Close()
			connect := func(password string, config *tls.Config) error {
				conn, err := New("kafka+tls://u:"+password+"@"+cluster.ListenAddrs()[0]+"/t?sasl="+mechanism, Options{TLS: config})
				if err != nil {
					t.Fatal(err)
				}
				defer conn.Close()
				if _, err := conn.Open(); err != nil {
					t.Fatal(err)
				}
				_, err = conn.Session(t.Context())
				return err
			}
			if err := connect("secret%2F", &tls.Config{RootCAs: roots}); err != nil {
				t.Error(err)
			}
			if mechanism != "plain" {
				return
			}
			if err := connect("secret2", &tls.Config{RootCAs: roots}); err == nil || !strings.Contains(err.Error(), "login") || strings.Contains(err.Error(), "secret") {
				t.Errorf("wrong password: %v", err)
			}
			if err := connect("secret%2F", nil); err == nil || !strings.Contains(err.Error(), "certificate") {
				t.Errorf("unknown authority: %v", err)
			}
		})
	}
}

func TestANewLoginReplacesTheConnections(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"), kfake.EnableSASL(), kfake.Superuser("PLAIN", "u", "right"))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	with := func(password, topic string) *Conn {
		conn, _ := New("kafka://u:"+password+"@"+cluster.ListenAddrs()[0]+"/"+topic, Options{})
		return conn
	}
	conn := with("right", "t")
	defer conn.Close()
	if _, err := conn.Open(); err != nil {
		t.Fatal(err)
	}
	session, err := conn.Session(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	conn.TakeCredentials(with("wrong", "t"))
	<-session.Done()
	conn.TakeCredentials(with("right", "t"))
	conn.TakeCredentials(with("wrong", "other"))
	for session, err = conn.Session(t.Context()); err != nil; session, err = conn.Session(t.Context()) {
		<-session.Done()
	}
}
