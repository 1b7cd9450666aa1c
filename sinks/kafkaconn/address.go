package kafkaconn

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// Compiled on first use: a counted repeat is costly, and most runs have no broker.
var topicName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`) })

type address struct {
	brokers     []string
	topic       string
	tls         bool
	login       sasl.Mechanism // nil for none
	credentials string
}

// parseAddress never quotes the URL: in a malformed one, any part may be a piece of the password.
// It splits the URL itself, because net/url refuses some lists of hosts.
func parseAddress(raw string) (address, error) {
	scheme, rest, _ := strings.Cut(raw, "://")
	scheme = strings.ToLower(scheme)
	if scheme != "kafka" && scheme != "kafka+tls" {
		return address{}, errors.New("a Kafka URL starts with kafka:// or kafka+tls://")
	}
	rest, query, _ := strings.Cut(rest, "?")
	hosts, topic, _ := strings.Cut(rest, "/")
	if strings.Contains(topic+query, "@") {
		return address{}, errors.New("the Kafka URL has an @ after its hosts; in a password, write / as %2F and ? as %3F")
	}
	var credentials string
	if at := strings.LastIndexByte(hosts, '@'); at >= 0 {
		credentials, hosts = hosts[:at], hosts[at+1:]
	}
	parsed := address{brokers: strings.Split(hosts, ","), topic: topic, credentials: credentials, tls: scheme == "kafka+tls"}
	for _, broker := range parsed.brokers {
		host, port, _ := net.SplitHostPort(broker)
		if number, err := strconv.ParseUint(port, 10, 16); host == "" || err != nil || number == 0 {
			return address{}, errors.New("write each broker in the Kafka URL as HOST:PORT, as in kafka://localhost:9092/events")
		}
	}
	if !topicName().MatchString(topic) || topic == "." || topic == ".." {
		return address{}, errors.New("the Kafka URL must end in a topic of up to 249 letters, digits, dots, dashes and underscores, as in kafka://localhost:9092/events")
	}
	var err error
	parsed.login, err = parseLogin(credentials, query)
	remote := func(broker string) bool {
		host, _, _ := net.SplitHostPort(broker)
		return host != "localhost" && !net.ParseIP(host).IsLoopback()
	}
	if parsed.login != nil && query == "" && !parsed.tls && slices.ContainsFunc(parsed.brokers, remote) {
		return address{}, errors.New("the password would go to Kafka in the clear; use kafka+tls:// or ?sasl=scram-sha-256, or add ?sasl=plain to allow it")
	}
	return parsed, err
}

func parseLogin(credentials, query string) (sasl.Mechanism, error) {
	if credentials == "" && query == "" {
		return nil, nil
	}
	mechanism, named := strings.CutPrefix(strings.ToLower(cmp.Or(query, "sasl=plain")), "sasl=")
	if !named || strings.Contains(mechanism, "&") {
		return nil, errors.New("the only option of a Kafka URL is sasl")
	}
	user, password, _ := strings.Cut(credentials, ":")
	user, userErr := url.PathUnescape(user)
	password, passwordErr := url.PathUnescape(password)
	switch {
	case userErr != nil || passwordErr != nil:
		return nil, errors.New("the Kafka URL has a bad escape in its user or password; write % as %25")
	case user == "" || password == "":
		return nil, errors.New("SASL needs a user and a password, as in kafka://USER:PASSWORD@HOST:PORT/TOPIC")
	case mechanism == "plain":
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	case mechanism == "scram-sha-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	case mechanism == "scram-sha-512":
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
	}
	return nil, errors.New("sasl in a Kafka URL is plain, scram-sha-256 or scram-sha-512")
}
