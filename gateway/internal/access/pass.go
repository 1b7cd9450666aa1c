package access

import (
	"bytes"
	"crypto/sha256"
	"errors"
)

var (
	errNoToken     = errors.New("the connection's first line is no token of --token-file; send one, or open this listener with --allow-anonymous")
	errOtherStream = errors.New("this token may not send to the listener's stream")
)

// Door is the way into a stream for connections that have no headers. Their token is their first line.
type Door struct {
	Guard     *Guard
	Stream    string
	Anonymous bool // the operator has opened it to all
}

// Pass is one connection's right to go through a door.
type Pass struct {
	door     *Door
	digest   [sha256.Size]byte
	passedBy *Rules
}

// NewPass holds no token yet.
func (d *Door) NewPass() Pass { return Pass{door: d} }

// KnowsTokens reports whether a first line can be a token.
func (d *Door) KnowsTokens() bool { return d.Guard.rules.Load().tokens != nil }

// NeedsToken reports whether it must be.
func (d *Door) NeedsToken() bool {
	rules := d.Guard.rules.Load()
	return rules.tokens != nil && rules.clientCAs == nil && !d.Anonymous
}

// Show reports whether a line is a token. Then it is no record, even where none was needed.
func (p *Pass) Show(line []byte) bool {
	p.digest = sha256.Sum256(bytes.Trim(line, "\ufeff \t\r\n"))
	return p.door.Guard.rules.Load().tokenWith(p.digest).scope <= Ingest
}

// Check fails if the rules in force turn the connection away, as after a reload that has revoked its token.
func (p *Pass) Check() error {
	rules := p.door.Guard.rules.Load()
	if rules == p.passedBy || !p.door.NeedsToken() {
		return nil
	}
	switch t := rules.tokenWith(p.digest); {
	case t.scope > Ingest:
		return errNoToken
	case !t.sendsTo(p.door.Stream):
		return errOtherStream
	}
	p.passedBy = rules
	return nil
}
