package access

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Scope is what a route needs, and what a token grants.
type Scope int

// The scopes, from the most that can be needed to the least.
const (
	Full   Scope = iota
	Ingest       // sending records, and a shipper's health checks
	Probe        // open to all
)

type token struct {
	digest [sha256.Size]byte // so that a comparison does not depend on the length
	scope  Scope
}

// readTokens reads lines of "TOKEN" or "TOKEN ingest".
func readTokens(path string) (tokens []token, err error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(raw))
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(text, "\n") {
		switch words := strings.Fields(line); {
		case len(words) == 0 || words[0][0] == '#':
		case len(words) == 1:
			tokens = append(tokens, token{sha256.Sum256([]byte(words[0])), Full})
		case len(words) == 2 && strings.EqualFold(words[1], "ingest"):
			tokens = append(tokens, token{sha256.Sum256([]byte(words[0])), Ingest})
		default:
			return nil, fmt.Errorf("%s, line %d: write a token alone, or a token and the word ingest", path, i+1)
		}
	}
	if len(tokens) == 0 {
		return nil, fmt.Errorf("%s holds no token; write one on each line", path)
	}
	return tokens, nil
}

// scopeOf is what an Authorization header grants. Every token is compared, in constant time.
func (r *Rules) scopeOf(authorization []byte) Scope {
	scheme, secret, _ := bytes.Cut(authorization, []byte(" "))
	secret = bytes.TrimSpace(secret)
	switch {
	case bytes.EqualFold(scheme, []byte("Bearer")), bytes.EqualFold(scheme, []byte("Token")): // InfluxDB's clients say Token
	case bytes.EqualFold(scheme, []byte("Basic")): // for clients that have only a user and a password
		pair, _ := base64.StdEncoding.AppendDecode(nil, secret)
		_, secret, _ = bytes.Cut(pair, []byte(":"))
	default:
		return Probe
	}
	digest, granted := sha256.Sum256(secret), int(Probe)
	for i := range r.tokens {
		t := &r.tokens[i]
		granted = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(digest[:], t.digest[:]), int(t.scope), granted)
	}
	return Scope(granted)
}
