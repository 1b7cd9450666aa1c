// Package deadletter writes the lines of --refused-to.
package deadletter

import (
	"bytes"
	"encoding/json"
	"time"
)

// Letter is the start of a line, up to the record or the text.
type Letter []byte

// New dates a letter now. lane is empty for input that reached none.
func New(reason, lane string) Letter {
	head := appendString([]byte(`{"reason":`), reason)
	head = appendString(append(head, `,"lane":`...), lane)
	return time.Now().UTC().AppendFormat(append(head, `,"at":`...), `"2006-01-02T15:04:05.000Z",`)
}

// AppendRecord appends the line for a record, which ends in a newline.
func (l Letter) AppendRecord(dst, record []byte) []byte {
	dst = append(append(dst, l...), `"record":`...)
	return append(append(dst, record[:len(record)-1]...), "}\n"...)
}

// AppendText appends the line for input that was no record.
func (l Letter) AppendText(dst, text []byte) []byte {
	dst = append(append(dst, l...), `"text":`...)
	return append(appendString(dst, string(text)), "}\n"...)
}

func appendString(dst []byte, text string) []byte {
	out := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string cannot fail
	return out.Bytes()[:out.Len()-1]
}
