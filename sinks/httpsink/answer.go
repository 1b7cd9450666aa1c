package httpsink

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
)

const (
	answerBytes = 1 << 10
	// The start of a failure's body gets this long to arrive.
	answerTimeout = 250 * time.Millisecond
	// Shorter values are no secrets, and hiding them would garble the answer.
	leastSecretBytes, leastPathTokenBytes = 6, 16
	hidden                                = "…"
)

// publicHeaders describe the body.
var publicHeaders = []string{"Accept", "Content-Encoding", "Content-Type", "User-Agent"}

// secretsOf lists what a job could echo of the request, the longest first.
func secretsOf(request *http.Request) []string {
	address := request.URL
	secrets := []string{address.EscapedPath(), address.Path}
	for segment := range strings.SplitSeq(address.Path, "/") {
		if len(segment) >= leastPathTokenBytes {
			secrets = append(secrets, segment)
		}
	}
	for parameter := range strings.SplitSeq(address.RawQuery, "&") {
		_, value, _ := strings.Cut(parameter, "=")
		plain, _ := url.QueryUnescape(value)
		secrets = append(secrets, value, plain)
	}
	for name, values := range request.Header {
		for _, value := range values {
			if !slices.Contains(publicHeaders, name) {
				secrets = append(append(secrets, value), strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" ;,=", r) })...)
			}
		}
	}
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < leastSecretBytes })
	if _, password, _ := request.BasicAuth(); password != "" {
		secrets = append(secrets, password)
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return secrets
}

// quote is the start of a failure's body, on one line and without the request's secrets.
func quote(reply *http.Response, template *http.Request, end context.CancelFunc) string {
	if reply.StatusCode < http.StatusBadRequest || isDenial(reply.StatusCode) { // those speak of addresses and credentials
		return ""
	}
	defer time.AfterFunc(answerTimeout, end).Stop()
	const readBytes = 4 * answerBytes
	body, err := io.ReadAll(io.LimitReader(reply.Body, readBytes))
	text := string(body)
	for _, secret := range secretsOf(template) {
		text = strings.ReplaceAll(text, secret, hidden)
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	if cutShort := err != nil || len(body) == readBytes; cutShort && len(words) > 0 { // perhaps inside a secret
		last := &words[len(words)-1]
		*last = strings.TrimRightFunc(*last, func(r rune) bool { return !strings.ContainsRune(`"',:;<>()[]{}`, r) })
	}
	text = strings.Join(words, " ")
	return strings.ToValidUTF8(text[:min(len(text), answerBytes)], "")
}
