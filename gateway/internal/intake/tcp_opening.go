package intake

import (
	"bytes"
	"errors"
	"regexp"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/access"
)

const tlsHandshakeByte = 0x16

var (
	errHTTPOverTCP = errors.New("this is an HTTP request, and the --tcp address takes bare records; send it to the --http address")
	errTLSOverTCP  = errors.New("this is a TLS handshake, and the --tcp address has no certificate; give it one, or turn off TLS in the sender")

	recordStart        = regexp.MustCompile(`^([{[<]|\d+ <)`)
	requestLinePattern = regexp.MustCompile(`^[A-Z]+ \S+ HTTP/\d\.\d\r?\n`)
	// A web page chooses the path, and can make it longer than the opening that is read.
	longRequestLinePattern = regexp.MustCompile(`^[A-Z]+ /[^ \n]*( [HTP/\d.\r]*)?$`)
)

// readOpening takes a token off the first bytes, and leaves the rest unread. It fails for another protocol, or a sender that may not send.
func (t *tcpSender) readOpening() error {
	door := t.server.door
	if door.NeedsToken() {
		defer time.AfterFunc(t.in.config.RequestTimeout, func() { _ = t.conn.Close() }).Stop()
	}
	for !openingIsKnown(t.unread) || mayBeToken(t.unread, door) {
		n, err := t.receive(t.small[len(t.unread):])
		if err != nil && len(t.unread) > 0 { // the decoder will meet it again
			break
		}
		if err != nil {
			return err
		}
		t.unread = t.small[:len(t.unread)+n]
	}
	if err := checkOpening(t.unread); err != nil {
		return err
	}
	t.isUTF16 = t.unread[0] >= 0xFE // never in UTF-8, and first in either mark of UTF-16
	t.endLinesAtNULs()
	if line, rest, _ := bytes.Cut(t.unread, []byte("\n")); t.pass.Show(line) {
		t.unread = rest
	}
	return t.pass.Check()
}

// mayBeToken is for a first line that has not ended yet.
func mayBeToken(opening []byte, door *access.Door) bool {
	return len(opening) < smallReadBytes && !bytes.ContainsAny(opening, "\n\x00") &&
		(door.NeedsToken() || door.KnowsTokens() && !recordStart.Match(opening))
}

// openingIsKnown reports whether the first bytes of a connection are enough for checkOpening.
// It never asks for more once they could hold a whole record.
func openingIsKnown(opening []byte) bool {
	switch {
	case len(opening) == 0:
		return false
	case 'A' <= opening[0] && opening[0] <= 'Z':
		return len(opening) >= smallReadBytes || bytes.ContainsAny(opening, "\n\x00")
	}
	return opening[0] < 0x80 || len(opening) > 1
}

// checkOpening refuses other protocols, parts of which could pass for records.
func checkOpening(opening []byte) error {
	switch {
	case len(opening) < 2:
	case isMessagePack(opening[0], opening[1]):
		return ErrMessagePack
	case requestLinePattern.Match(opening), len(opening) >= smallReadBytes && longRequestLinePattern.Match(opening):
		return errHTTPOverTCP
	}
	if len(opening) > 0 && opening[0] == tlsHandshakeByte {
		return errTLSOverTCP
	}
	return nil
}

// isMessagePack knows the start of a map or an array, short or long. Neither is UTF-8.
func isMessagePack(first, second byte) bool {
	return 0x80 <= first && first <= 0x9f && second >= 0x80 || 0xdc <= first && first <= 0xdf && second == 0
}
