package otlp

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"

	common "go.opentelemetry.io/proto/otlp/common/v1"

	"github.com/tidegate/tidegate/gateway/internal/convert"
)

// ownNames are never an attribute's, even in a record that lacks them.
var ownNames = []string{
	"timestamp", "observed_timestamp", "severity_text", "severity_number", "body",
	"event_name", "trace_id", "span_id", "flags", "scope_name", "scope_version",
}

func (r *reader) writeRecord() {
	w, record := r.w, &r.record
	seconds := func(name string, nanoseconds uint64) {
		if int64(nanoseconds) > 0 {
			w.Key(name).Seconds(int64(nanoseconds))
		}
	}
	text := func(name, value string) {
		if value != "" {
			w.Key(name).Text(value)
		}
	}
	number := func(name string, value int64) {
		if value != 0 {
			w.Key(name).Literal(strconv.FormatInt(value, 10))
		}
	}
	w.Begin('{')
	seconds("timestamp", cmp.Or(record.TimeUnixNano, record.ObservedTimeUnixNano))
	seconds("observed_timestamp", record.ObservedTimeUnixNano)
	text("severity_text", record.SeverityText)
	number("severity_number", int64(record.SeverityNumber))
	if record.Body.GetValue() != nil {
		writeValue(w.Key("body"), record.Body)
	}
	text("event_name", record.EventName)
	text("trace_id", validID(record.TraceId, traceIDBytes))
	text("span_id", validID(record.SpanId, spanIDBytes))
	number("flags", int64(record.Flags))
	text("scope_name", r.scope.Name)
	text("scope_version", r.scope.Version)
	r.taken = make(map[string]bool)
	r.writeAttributes("attributes.", distinct(record.Attributes))
	r.writeAttributes("scope.", r.scope.Attributes)
	r.writeAttributes("resource.", r.resource.Attributes)
	w.End('}')
}

const traceIDBytes, spanIDBytes = 16, 8

// validID is empty for one of another size, or all zeros, which OTLP says to take for none.
func validID(id []byte, size int) string {
	if len(id) != size || slices.Max(id) == 0 {
		return ""
	}
	return hex.EncodeToString(id)
}

func (r *reader) writeAttributes(prefix string, attributes []*common.KeyValue) {
	for _, attribute := range attributes {
		if r.w.Failed() {
			return
		}
		name := attribute.Key
		for r.taken[name] || slices.Contains(ownNames, name) {
			name = prefix + name
		}
		r.taken[name] = true
		writeValue(r.w.Key(name), attribute.Value)
	}
}

// distinct keeps the first of attributes that share a key, which OTLP forbids.
func distinct(attributes []*common.KeyValue) []*common.KeyValue {
	seen := make(map[string]bool)
	return slices.DeleteFunc(attributes, func(attribute *common.KeyValue) bool {
		repeated := seen[attribute.Key]
		seen[attribute.Key] = true
		return repeated
	})
}

func writeValue(w *convert.Writer, value *common.AnyValue) {
	if w.Failed() {
		return
	}
	switch v := value.GetValue().(type) {
	case *common.AnyValue_StringValue:
		w.Text(v.StringValue)
	case *common.AnyValue_BoolValue:
		w.Literal(strconv.FormatBool(v.BoolValue))
	case *common.AnyValue_IntValue:
		w.Literal(strconv.FormatInt(v.IntValue, 10))
	case *common.AnyValue_DoubleValue:
		w.Float(v.DoubleValue)
	case *common.AnyValue_BytesValue:
		w.Text(base64.StdEncoding.EncodeToString(v.BytesValue))
	case *common.AnyValue_ArrayValue:
		w.Begin('[')
		for _, element := range v.ArrayValue.GetValues() {
			writeValue(w, element)
		}
		w.End(']')
	case *common.AnyValue_KvlistValue:
		w.Begin('{')
		for _, pair := range v.KvlistValue.GetValues() {
			writeValue(w.Key(pair.Key), pair.Value)
		}
		w.End('}')
	default:
		w.Literal("null")
	}
}
