package access

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"os"
	"slices"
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
	digest  [sha256.Size]byte // so that a comparison does not depend on the length
	scope   Scope
	streams []string // the only ones that it may send to; none for all
}

// readTokens reads lines of "TOKEN", "TOKEN ingest" or "TOKEN ingest STREAM…".
func readTokens(path string, known []string) (tokens []token, err error) {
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
			tokens = append(tokens, token{sha256.Sum256([]byte(words[0])), Full, nil})
		case strings.EqualFold(words[1], "ingest"):
			streams := strings.Fields(strings.ReplaceAll(strings.Join(words[2:], " "), ",", " "))
			if unknown := slices.IndexFunc(streams, func(name string) bool { return !slices.Contains(known, name) }); unknown >= 0 {
				return nil, fmt.Errorf("%s, line %d: only names of streams may follow the word ingest, and there are %q", path, i+1, known)
			}
			tokens = append(tokens, token{sha256.Sum256([]byte(words[0])), Ingest, streams})
		default:
			return nil, fmt.Errorf("%s, line %d: write a token alone, or a token, the word ingest and any streams that it is limited to", path, i+1)
		}
	}
	if len(tokens) == 0 {
		return nil, fmt.Errorf("%s holds no token; write one on each line", path)
	}
	return tokens, nil
}

// tokenOf is the token in an Authorization header, or one that grants nothing.
func (r *Rules) tokenOf(authorization []byte) token {
	scheme, secret, _ := bytes.Cut(authorization, []byte(" "))
	secret = bytes.TrimSpace(secret)
	switch {
	case bytes.EqualFold(scheme, []byte("Bearer")), bytes.EqualFold(scheme, []byte("Token")): // InfluxDB's clients say Token
	case bytes.EqualFold(scheme, []byte("Basic")): // for clients that have only a user and a password
		pair, _ := base64.StdEncoding.AppendDecode(nil, secret)
		_, secret, _ = bytes.Cut(pair, []byte(":"))
	default:
		return token{scope: Probe}
	}
	return r.tokenWith(sha256.Sum256(secret))
}

func (t token) sendsTo(stream string) bool {
	return t.scope <= Ingest && (len(t.streams) == 0 || slices.Contains(t.streams, stream))
}

// tokenWith compares every token, in constant time.
func (r *Rules) tokenWith(digest [sha256.Size]byte) token {
	found := -1
	for i := range r.tokens {
		found = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(digest[:], r.tokens[i].digest[:]), i, found)
	}
	if found < 0 {
		return token{scope: Probe}
	}
	return r.tokens[found]
}
