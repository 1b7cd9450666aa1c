package httpsink

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"regexp"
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
	leastSecretBytes = 6
	// A shorter part of the path, in small letters, is taken for a word.
	longestWordBytes = 16
	hidden           = "…"
)

var plainWord, unescaped = regexp.MustCompile(`^[a-z_]*$`), regexp.MustCompile(`[A-Za-z0-9_-]+`)

// publicHeaders describe the body.
var publicHeaders = []string{"Accept", "Content-Encoding", "Content-Type", "User-Agent"}

// secretsOf lists what a job could echo of the request, the longest first.
func secretsOf(request *http.Request) []string {
	address := request.URL
	values := []string{address.Path}
	for segment := range strings.SplitSeq(address.Path, "/") {
		if len(segment) >= longestWordBytes || !plainWord.MatchString(segment) {
			values = append(values, segment)
		}
	}
	for _, parameter := range address.Query() {
		values = append(values, parameter...)
	}
	for name, header := range request.Header {
		for _, value := range header {
			if !slices.Contains(publicHeaders, name) {
				values = append(append(values, value), strings.Fields(value)...)
			}
		}
	}
	_, password, _ := request.BasicAuth()
	var secrets []string
	for _, value := range append(values, password) {
		secrets = append(secrets, value, url.QueryEscape(value), url.PathEscape(value))
		if value != address.Path && !strings.Contains(value, " ") { // however it is escaped, these parts stay as they are
			secrets = append(secrets, unescaped.FindAllString(value, -1)...)
		}
	}
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" || len(secret) < leastSecretBytes && secret != password })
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
