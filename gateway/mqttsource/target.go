package mqttsource

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gofrs/flock"
)

const form = "mqtt://USER:PASSWORD@HOST:1883/TOPIC"

var topicFilter = regexp.MustCompile(`^((\+|[^/+#\x00]*)/)*(\+|#|[^/+#\x00]*)$`)

// target is a subscription, and how to get in.
type target struct {
	place
	login  *url.Userinfo
	secure *tls.Config // nil for none
}

type place struct{ address, filter, givenID string }

func parseTarget(raw string, opts Options) (*target, error) {
	u, err := url.Parse(strings.ReplaceAll(raw, "#", "%23")) // it is a wildcard here
	if err != nil || u.Hostname() == "" {
		return nil, errors.New("the URL is malformed: write " + form + ", with special characters percent-encoded")
	}
	query, port := u.Query(), "1883"
	t := &target{place: place{filter: strings.TrimPrefix(u.Path, "/"), givenID: query.Get("client_id")}, login: u.User}
	switch query.Del("client_id"); {
	case t.filter == "" || !topicFilter.MatchString(t.filter):
		return nil, errors.New("the URL must end in a topic, where + stands for a whole level and # for the rest: write " + form)
	case len(query) > 0:
		return nil, errors.New("the URL takes only the parameters client_id and stream")
	case strings.ContainsAny(opts.Group, "/+#"):
		return nil, fmt.Errorf("--group %q cannot name a shared subscription; leave out /, + and #", opts.Group)
	case opts.Group != "" && !strings.HasPrefix(t.filter, "$share/"):
		t.filter = "$share/" + opts.Group + "/" + t.filter
	}
	if u.Scheme == "mqtts" {
		t.secure, port = cmp.Or(opts.TLS, new(tls.Config)), "8883"
	}
	t.address = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	return t, nil
}

// clientID is the same after a restart, and differs between gateways that run at once, since a broker throws the first of two off.
// Those on one host number themselves by file locks.
func (t *target) clientID() (id string, release func()) {
	if t.givenID != "" {
		return t.givenID, func() {}
	}
	host, _ := os.Hostname()
	sum := sha256.Sum256(fmt.Append(nil, host, 0, os.Getuid(), t.address, 0, t.filter))
	for number := 0; ; number++ {
		id = fmt.Sprintf("tidegate%x%d", sum[:6], number)
		lock := flock.New(filepath.Join(os.TempDir(), id+".lock"))
		if locked, err := lock.TryLock(); locked || err != nil { // a container may have no such folder, and then has no other gateway
			return id, func() { _ = lock.Close() }
		}
	}
}
