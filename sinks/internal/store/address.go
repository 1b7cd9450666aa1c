package store

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strings"
)

// HTTPAddress turns a store's URL into that of its HTTP interface, with no path. A scheme that ends in +tls means HTTPS.
// path is as it was written. Errors give form, and nothing of the URL.
func HTTPAddress(raw, form, port, securePort string) (server *url.URL, path string, err error) {
	scheme, rest, _ := strings.Cut(raw, "://")
	rest, query, _ := strings.Cut(rest, "?")
	host, path, _ := strings.Cut(rest, "/")
	server, err = url.Parse("http://" + host + "/?" + query)
	if _, badQuery := url.ParseQuery(query); err != nil || badQuery != nil || server.Hostname() == "" || server.Fragment != "" || strings.Contains(path, "@") {
		return nil, "", fmt.Errorf("the URL is malformed: write %s, with special characters percent-encoded", form)
	}
	if strings.HasSuffix(strings.ToLower(scheme), "+tls") {
		server.Scheme, port = "https", securePort
	}
	server.Host = net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), port))
	return server, strings.TrimSuffix(path, "/"), nil
}
