package decode

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"
)

var (
	errUnfinishedRecord    = errors.New("input ends inside a record; send the whole object, up to its closing '}'")
	errCutShort            = errors.New("record is cut short: another begins before it ends; send the whole object, up to its closing '}'")
	errUnclosedArray       = errors.New("array is not closed, so elements may be missing; end it with ']'")
	errMissingComma        = errors.New("array element follows another without a comma; put ',' between them, or end the array with ']'")
	errStrayComma          = errors.New("array has a comma with no element beside it; remove the comma")
	errIndentedAfterBroken = errors.New("indented object may be part of the broken record above; begin each record at the start of a line")
)

// syntaxProblem explains why the scanner refused c.
func (d *JSON) syntaxProblem(c byte) error {
	if d.line == d.record.line {
		return fmt.Errorf("found %s %s", describe(c), d.scanner.Problem())
	}
	return fmt.Errorf("record is cut short or broken: on line %d, found %s %s", d.line, describe(c), d.scanner.Problem())
}

func tooLarge(maxBytes int) error {
	return fmt.Errorf("record is over --max-record (%s); send smaller records or raise the limit", humanize.IBytes(uint64(maxBytes)))
}

func tooDeep(maxDepth int) error {
	return fmt.Errorf("record is nested deeper than --max-depth (%d); flatten it or raise the limit", maxDepth)
}

func notAnObject(c byte) error {
	remedy := `send JSON objects, such as {"value":1}`
	switch c {
	case 0x00, 0xFE, 0xFF:
		remedy = "if this is UTF-16, convert it to UTF-8"
	case 0x1F:
		remedy = "if this is gzip, send it over HTTP with Content-Encoding: gzip"
	case ',':
		remedy = "separate records by newlines, or put '[' and ']' around them"
	}
	return fmt.Errorf("found %s where a JSON object should begin; %s", describe(c), remedy)
}

func notAnElement(c byte) error {
	return fmt.Errorf(`array element begins with %s and is no JSON object; send objects, such as [{"value":1}]`, describe(c))
}

// describe names a byte of the input in a way that is safe to print.
func describe(c byte) string {
	switch {
	case c == '\n' || c == '\r':
		return "the end of the line"
	case c < ' ' || c > '~':
		return fmt.Sprintf("byte 0x%02X", c)
	default:
		return strconv.QuoteRune(rune(c))
	}
}
