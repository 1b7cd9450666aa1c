package httpsink

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

var (
	headerName  = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")
	controlByte = regexp.MustCompile(`[\x00-\x08\x0a-\x1f\x7f]`)
	hostAndPort = regexp.MustCompile(`^([-\pL\pN._~]+|\[[0-9A-Fa-f:.]+\])(:[0-9]+)?$`)
)

// newTemplate builds what all requests share. Its errors quote nothing that may be a secret.
func newTemplate(rawURL string, opts Options, contentType string) (*http.Request, error) {
	request, err := http.NewRequest(http.MethodPost, rawURL, nil)
	if err != nil {
		return nil, errors.New("the URL is malformed: write http://HOST:PORT/PATH, with special characters percent-encoded")
	}
	if err := checkURL(request.URL); err != nil {
		return nil, err
	}
	for name, values := range opts.Header {
		for _, value := range values {
			if err := addHeader(request, name, value); err != nil {
				return nil, err
			}
		}
	}
	if opts.Gzip {
		if coding := request.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "gzip") {
			return nil, errors.New("--sink-gzip sets header Content-Encoding: leave the header out")
		}
		request.Header.Set("Content-Encoding", "gzip")
	}
	if user := request.URL.User; user != nil && request.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	for name, values := range (http.Header{
		"Content-Type": {contentType},
		"User-Agent":   {"tidegate"},
	}) {
		if _, set := request.Header[name]; !set {
			request.Header[name] = values
		}
	}
	return request, nil
}

func checkURL(target *url.URL) error {
	port, err := strconv.ParseUint(target.Port(), 10, 16)
	switch {
	case target.Scheme != "http" && target.Scheme != "https":
		return errors.New("the URL must begin with http:// or https://")
	case target.Hostname() == "":
		return errors.New("the URL has no host: write http://HOST:PORT/PATH")
	case target.Port() != "" && (err != nil || port == 0):
		return errors.New("the URL's port must be from 1 to 65535")
	case strings.Contains(target.RawQuery, " "):
		return errors.New("the URL's query holds a space: write it as %20")
	}
	return nil
}

func addHeader(request *http.Request, name, value string) error {
	if !headerName.MatchString(name) {
		return errors.New("a header name is empty or holds a space or separator: write NAME: VALUE")
	}
	name = http.CanonicalHeaderKey(name)
	switch {
	case controlByte.MatchString(value):
		return fmt.Errorf("the value of header %s holds a line break or another control character: remove it", name)
	case name == "Content-Length" || name == "Transfer-Encoding":
		return fmt.Errorf("header %s depends on each batch: leave it out", name)
	case name == "Host":
		if request.Host = strings.TrimSpace(value); !hostAndPort.MatchString(request.Host) {
			return errors.New("header Host must be HOST or HOST:PORT")
		}
	default:
		request.Header.Add(name, value)
	}
	return nil
}
