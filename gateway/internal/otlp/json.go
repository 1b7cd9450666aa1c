package otlp

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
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
	if mend(request); !json.Valid(request) || !view(request).IsObject() {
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
	err := protojson.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: levels}.Unmarshal(raw, into)
	if record, ok := into.(*logs.LogRecord); ok && err == nil {
		return errors.Join(rereadAsHex(&record.TraceId), rereadAsHex(&record.SpanId))
	}
	return err
}

// rereadAsHex mends an id, which OTLP writes in hex and protojson has taken for base64.
func rereadAsHex(id *[]byte) (err error) {
	if *id, err = hex.DecodeString(base64.StdEncoding.EncodeToString(*id)); err != nil {
		return errors.New("traceId and spanId must be in hex")
	}
	return nil
}
