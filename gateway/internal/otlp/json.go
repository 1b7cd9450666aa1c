package otlp

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"github.com/tidwall/gjson"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// JSON is OTLP's JSON encoding.
type JSON struct{}

// ContentType names the encoding.
func (JSON) ContentType() string { return "application/json" }

// Success is {} unless records were rejected.
func (JSON) Success(rejected int, message string) []byte {
	if rejected == 0 {
		return []byte("{}")
	}
	return fmt.Appendf(nil, `{"partialSuccess":{"rejectedLogRecords":"%d","errorMessage":%s}}`, rejected, gjson.AppendJSONString(nil, message))
}

// Status explains a refusal.
func (JSON) Status(code int, message string) []byte {
	return fmt.Appendf(nil, `{"code":%d,"message":%s}`, code, gjson.AppendJSONString(nil, message))
}

func (JSON) check(request []byte) error {
	mend(request)
	if mendSurrogates(request); !json.Valid(request) || !view(request).IsObject() {
		return fmt.Errorf(`%w: it is not one JSON object; send {"resourceLogs":[…]}`, ErrMalformed)
	}
	return nil
}

// view saves a copy of the body at each level. Nothing changes the bytes after check.
func view(text []byte) gjson.Result {
	return gjson.Parse(unsafe.String(unsafe.SliceData(text), len(text)))
}

func (JSON) each(message []byte, f field, visit func([]byte) error) (err error) {
	visitObject := func(_, value gjson.Result) bool {
		if value.IsObject() {
			err = visit(unsafe.Slice(unsafe.StringData(value.Raw), len(value.Raw)))
		} else {
			err = fmt.Errorf("%w: %s must hold objects", ErrMalformed, f.name)
		}
		return err == nil
	}
	view(message).ForEach(func(key, value gjson.Result) bool {
		switch {
		case key.Str != f.name && key.Str != f.protoName, value.Type == gjson.Null:
		case value.IsArray():
			value.ForEach(visitObject)
		default:
			visitObject(key, value)
		}
		return err == nil
	})
	return err
}

func (JSON) prepare(raw []byte, _ proto.Message, _ int) int { return bytes.Count(raw, []byte("{")) }

func (JSON) unmarshal(raw []byte, into proto.Message, levels int) error {
	record, isRecord := into.(*logs.LogRecord)
	var trace, span []byte
	if isRecord {
		trace, span = takeIDs(raw)
	}
	err := protojson.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: levels}.Unmarshal(raw, into)
	if isRecord {
		record.TraceId, record.SpanId = trace, span
	}
	return err
}

// takeIDs reads a log record's ids, and hides them from protojson, which takes their hex for base64 and fails over a bad one.
func takeIDs(record []byte) (trace, span []byte) {
	for key, value := range view(record).ForEach {
		switch key.Str {
		case "traceId", "trace_id":
			trace = readID(value.Str, traceIDBytes)
		case "spanId", "span_id":
			span = readID(value.Str, spanIDBytes)
		default:
			continue
		}
		if at := key.Index + 1; record[at] != '\\' {
			record[at] = '_'
		}
	}
	return trace, span
}

// readID also takes base64, as from an exporter that uses protobuf's own JSON.
func readID(text string, size int) []byte {
	if id, err := hex.DecodeString(text); err == nil {
		return id
	}
	if id, err := base64.StdEncoding.DecodeString(text); err == nil && len(id) == size {
		return id
	}
	return nil
}

// mendSurrogates puts U+FFFD for half a pair, as is left of an emoji that was cut.
func mendSurrogates(text []byte) {
	const escapeBytes = len(`\ud83d`)
	unit := func(at int) rune {
		if at+escapeBytes > len(text) || text[at] != '\\' || text[at+1] != 'u' {
			return 0
		}
		value, _ := strconv.ParseUint(string(text[at+2:at+escapeBytes]), 16, 16)
		return rune(value)
	}
	for at := 0; at < len(text); at += 2 {
		next := bytes.IndexByte(text[at:], '\\')
		if next < 0 {
			return
		}
		if at += next; !utf16.IsSurrogate(unit(at)) {
			continue
		}
		if utf16.DecodeRune(unit(at), unit(at+escapeBytes)) == utf8.RuneError {
			copy(text[at:], `\ufffd`)
		} else {
			at += escapeBytes
		}
	}
}
