package gateway

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	"google.golang.org/protobuf/proto"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/intake"
	"github.com/tidegate/tidegate/gateway/internal/otlp"
	"github.com/tidegate/tidegate/gateway/internal/telegraf"
)

const (
	goldenLine   = `cpu,host=a\ b n=9007199254740993i,u=18446744073709551615u,f=0.5,ok=t,s="x` + "\n" + `\"y" 1700000000012345678`
	goldenMetric = `{"name":"cpu","tags":{"host":"a b"},"fields":{"n":9007199254740993,"u":18446744073709551615,"f":0.5,"ok":true,"s":"x\n\"y"},"unsigned":["u"],"timestamp":1700000000.012345678}`
	goldenLog    = `{"timestamp":1700000000.5,"severity_number":9,"body":"a?b","trace_id":"000102030405060708090a0b0c0d0eff","scope_name":"lib",` +
		`"attributes.body":"NaN","host":9007199254740993,"resource.host":"AP8=","service.name":"shop"}`
	goldenLogJSON = `{"resourceLogs":[{"scopeLogs":[{"scope":{"name":"lib"},"logRecords":[{"timeUnixNano":1700000000500000000,"severityNumber":9,` +
		`"body":{"stringValue":"a` + "\xff" + `b"},"traceId":"000102030405060708090A0B0C0D0EFF","future":[1],"attributes":[` +
		`{"key":"body","value":{"doubleValue":"NaN"}},{"key":"host","value":{"intValue":"9007199254740993"}}]}]}],` +
		`"resource":{"attributes":[{"key":"host","value":{"bytesValue":"AP8="}},{"key":"service.name","value":{"stringValue":"shop"}}]}}]}`
	protobufType, jsonType = "application/x-protobuf", "application/json"
)

func otlpText(text string) *common.AnyValue {
	return &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: text}}
}

func otlpRequest(t testing.TB, records ...*logs.LogRecord) string {
	request, err := proto.Marshal(&logs.LogsData{ResourceLogs: []*logs.ResourceLogs{{
		Resource: &resource.Resource{Attributes: []*common.KeyValue{
			{Key: "host", Value: &common.AnyValue{Value: &common.AnyValue_BytesValue{BytesValue: []byte{0, 255}}}},
			{Key: "service.name", Value: otlpText("shop")},
		}},
		ScopeLogs: []*logs.ScopeLogs{{Scope: &common.InstrumentationScope{Name: "lib"}, LogRecords: records}},
	}}})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Replace(string(request), "a~b", "a\xffb", 1)
}

func goldenLogRecord() *logs.LogRecord {
	return &logs.LogRecord{
		TimeUnixNano: 1700000000500000000, SeverityNumber: 9, Body: otlpText("a~b"),
		TraceId: []byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 255},
		Attributes: []*common.KeyValue{
			{Key: "body", Value: &common.AnyValue{Value: &common.AnyValue_DoubleValue{DoubleValue: math.NaN()}}},
			{Key: "host", Value: &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: 9007199254740993}}},
		},
	}
}

func TestProtocols(t *testing.T) {
	deep := otlpText("x")
	for range 4 {
		deep = &common.AnyValue{Value: &common.AnyValue_ArrayValue{ArrayValue: &common.ArrayValue{Values: []*common.AnyValue{deep}}}}
	}
	const metric, log, plain = goldenMetric + "\n", goldenLog + "\n", "text/plain"
	envelope := `{"metrics":[` + strings.Repeat(goldenMetric+",", 499) + goldenMetric + "]}\n"
	for name, c := range map[string]struct {
		path, contentType, body string
		status                  int
		reply, records          string
		invalid                 uint64
	}{
		"line protocol": {"/telegraf", plain, "# note\r\n\r\n" + goldenLine + "\r\n", 204, "", metric, 0},
		"bad lines":     {"/write", plain, "m\nm s=\"open\n" + goldenLine + "\nm s=\"" + strings.Repeat("x", 2000) + "\nm f=1\"\nm f=1 1e3\n" + goldenLine, 204, "", metric + metric, 4},
		"precision":     {"/api/v2/write?precision=ms", plain, "m f=1 -1500", 204, "", `{"name":"m","tags":{},"fields":{"f":1.0},"timestamp":-1.5}` + "\n", 0},
		"bad precision": {"/write?precision=x", plain, goldenLine, 400, "precision", "", 0},
		"envelopes":     {"/telegraf", plain, envelope + envelope, 204, "", strings.Repeat(metric, 1000), 0},
		"single JSON":   {"/telegraf", plain, metric + metric, 204, "", metric + metric, 0},
		"create":        {"/query", plain, "q=CREATE+DATABASE+%22t%22", 200, "results", "", 0},
		"select":        {"/query", plain, "q=SELECT+1", 400, "not InfluxDB", "", 0},
		"protobuf":      {"/v1/logs", protobufType, otlpRequest(t, goldenLogRecord()), 200, "", log, 0},
		"JSON":          {"/v1/logs", jsonType + "; charset=utf-8", goldenLogJSON, 200, "{}", log, 0},
		"limits": {"/v1/logs", protobufType, otlpRequest(t, &logs.LogRecord{Body: deep}, goldenLogRecord(), &logs.LogRecord{Body: otlpText(strings.Repeat("x", 2000))}),
			200, "\x08\x02\x12", log, 2},
		"bad record":   {"/v1/logs", jsonType, `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"flags":"x"}]}]}]}`, 200, `"rejectedLogRecords":"1"`, "", 1},
		"cut protobuf": {"/v1/logs", protobufType, otlpRequest(t, goldenLogRecord()) + "\x0a\x05", 400, "\x08\x03\x12", "", 0},
		"cut JSON":     {"/v1/logs", jsonType, goldenLogJSON[:50], 400, `{"code":3,"message":"cannot read`, "", 0},
		"too large":    {"/v1/logs", jsonType, strings.Repeat(" ", 1<<20+1), 413, `{"code":8,`, "", 0},
		"other type":   {"/v1/logs", plain, "{}", 415, "Content-Type", "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			g, got := startListening(t, Config{MaxRecordBytes: 1024, MaxDepth: 4, MaxRequestBytes: 1 << 20})
			call(t, g, "POST", c.path, strings.NewReader(c.body), "Content-Type", c.contentType).want(t, c.status, c.reply)
			waitProcessed(t, g, uint64(strings.Count(c.records, "\n")))
			if got.String() != c.records || g.Stats().Invalid != c.invalid {
				t.Errorf("%d invalid and %.600s\nwant %d and %.600s", g.Stats().Invalid, got, c.invalid, c.records)
			}
		})
	}
}

// strictOutput checks each record, and lends memory.
type strictOutput struct {
	t         *testing.T
	freeBytes int
}

func (o *strictOutput) Records(lines []byte, count int) error {
	for line := range bytes.Lines(lines) {
		if count--; line[0] != '{' || !json.Valid(line) || !utf8.Valid(line) || len(line) > 513 {
			o.t.Errorf("bad record %q", line)
		}
	}
	if count != 0 {
		o.t.Errorf("the count is off by %d", count)
	}
	return nil
}

func (*strictOutput) Invalid(int, error)  {}
func (o *strictOutput) Release(bytes int) { o.freeBytes += bytes }

func (o *strictOutput) Reserve(bytes int) bool {
	if bytes > o.freeBytes {
		return false
	}
	o.freeBytes -= bytes
	return true
}

func fuzzProtocol(f *testing.F, read intake.Reader, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, uint32(1<<20))
		f.Add(seed, uint32(17<<10))
	}
	f.Fuzz(func(t *testing.T, body string, memoryBytes uint32) {
		out := &strictOutput{t, int(memoryBytes)}
		_ = read(strings.NewReader(body), decode.Options{MaxRecordBytes: 512, MaxDepth: 4, Memory: out}, out)
		if out.freeBytes != int(memoryBytes) {
			t.Errorf("%d bytes were not released", int(memoryBytes)-out.freeBytes)
		}
	})
}

func FuzzTelegraf(f *testing.F) {
	fuzzProtocol(f, func(body io.Reader, options decode.Options, out decode.Output) error {
		return telegraf.Read(body, time.Nanosecond, time.Unix(1, 0), options, out)
	}, goldenLine, goldenMetric, `{"metrics":[`+goldenMetric+`]}`)
}

func otlpReader(encoding otlp.Encoding) intake.Reader {
	return func(body io.Reader, options decode.Options, out decode.Output) error {
		return otlp.Read(body, encoding, options, out)
	}
}

func FuzzOTLPProtobuf(f *testing.F) {
	fuzzProtocol(f, otlpReader(otlp.Protobuf{}), otlpRequest(f, goldenLogRecord()))
}

func FuzzOTLPJSON(f *testing.F) { fuzzProtocol(f, otlpReader(otlp.JSON{}), goldenLogJSON) }
