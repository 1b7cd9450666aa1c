// Package otlp turns OTLP log requests into flat records, and writes OTLP's replies.
// Only one resource, one scope and one log record are unmarshalled at a time, in reserved memory.
package otlp

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/convert"
)

const (
	// sourceFactor is how many times the record limit a message may take up as it was sent.
	sourceFactor = 4
	// Unmarshalling takes up to copyFactor times a message's size, and messageBytes for each message within.
	copyFactor   = 3
	messageBytes = 256
	// levelsForDepth is how many messages make one level of a record: value, list and pair.
	levelsForDepth = 3
	// wasteFactor bounds the work for records that fail, each of which may repeat a large resource.
	wasteFactor = 32
	// maxRepeatedBytes bounds the copies of resources and scopes in the records of one request.
	maxRepeatedBytes = 256 << 20
)

// ErrMalformed is for a request that must not be sent again as it is.
var ErrMalformed = errors.New("cannot read this OTLP logs request")

// ErrSwollen is for a request whose records would repeat too much.
var ErrSwollen = errors.New("with their resources, its records come to over 256 MiB; send smaller batches")

// field names a part of a message in both encodings.
type field struct {
	number          protowire.Number
	name, protoName string
}

var (
	resourceLogsField = field{1, "resourceLogs", "resource_logs"}
	resourceField     = field{1, "resource", "resource"}
	scopeLogsField    = field{2, "scopeLogs", "scope_logs"}
	scopeField        = field{1, "scope", "scope"}
	logRecordsField   = field{2, "logRecords", "log_records"}
)

// Encoding is [Protobuf] or [JSON].
type Encoding interface {
	ContentType() string
	// Success is an ExportLogsServiceResponse, and Status a google.rpc.Status.
	Success(rejected int, message string) []byte
	Status(code int, message string) []byte

	check(request []byte) error
	each(message []byte, f field, visit func([]byte) error) error
	// prepare counts the messages within raw, and may mend it in place.
	prepare(raw []byte, into proto.Message, levels int) (messages int)
	unmarshal(raw []byte, into proto.Message, levels int) error
}

type reader struct {
	encoding  Encoding
	options   decode.Options
	w         *convert.Writer
	resource  resource.Resource
	scope     common.InstrumentationScope
	record    logs.LogRecord
	inherited error // why the resource or the scope is unreadable
	taken     map[string]bool
	count     int

	maxWastedBytes int
}

// Read decodes an ExportLogsServiceRequest. A log record that is invalid is reported by its number.
func Read(body io.Reader, encoding Encoding, options decode.Options, out decode.Output) error {
	request, err := convert.ReadAll(body, options.Memory)
	defer options.Memory.Release(cap(request))
	if err != nil {
		return err
	}
	if err := encoding.check(request); err != nil {
		return err
	}
	if err := survey(request, encoding); err != nil {
		return err
	}
	r := &reader{encoding: encoding, options: options, w: convert.NewWriter(options, out)}
	defer r.w.Close()
	r.maxWastedBytes = wasteFactor * (len(request) + options.MaxRecordBytes)
	return encoding.each(request, resourceLogsField, func(group []byte) error {
		return r.with(group, resourceField, &r.resource, func() error {
			r.resource.Attributes = distinct(r.resource.Attributes)
			return encoding.each(group, scopeLogsField, r.readScope)
		})
	})
}

// survey finds what would stop the reading halfway, since a request's first records may be committed before its last are read.
func survey(request []byte, encoding Encoding) error {
	repeatedBytes := 0
	err := encoding.each(request, resourceLogsField, func(group []byte) error {
		var resource, scope int
		sizeInto := func(size *int) func([]byte) error {
			return func(raw []byte) error { *size = len(raw); return nil }
		}
		return cmp.Or(encoding.each(group, resourceField, sizeInto(&resource)), encoding.each(group, scopeLogsField, func(group []byte) error {
			return cmp.Or(encoding.each(group, scopeField, sizeInto(&scope)), encoding.each(group, logRecordsField, func([]byte) error {
				repeatedBytes += resource + scope
				return nil
			}))
		}))
	})
	if err == nil && repeatedBytes > maxRepeatedBytes {
		err = ErrSwollen
	}
	return err
}

func (r *reader) readScope(group []byte) error {
	return r.with(group, scopeField, &r.scope, func() error {
		r.scope.Attributes = distinct(r.scope.Attributes)
		return r.encoding.each(group, logRecordsField, r.readRecord)
	})
}

func (r *reader) readRecord(raw []byte) error {
	if r.w.WastedBytes > r.maxWastedBytes {
		return fmt.Errorf("%w: with their resource, too many of its records are over --max-record or --max-depth", ErrMalformed)
	}
	return r.hold(raw, &r.record, func() error {
		if r.count++; r.inherited != nil {
			r.w.Fail(r.inherited)
		} else {
			r.writeRecord()
		}
		return r.w.Finish(r.count, nil)
	})
}

// with holds field f of group, wherever in it that stands, while use runs.
func (r *reader) with(group []byte, f field, into proto.Message, use func() error) error {
	var raw []byte
	if err := r.encoding.each(group, f, func(found []byte) error { raw = found; return nil }); err != nil {
		return err
	}
	return r.hold(raw, into, use)
}

// hold keeps raw unmarshalled while use runs. If it cannot be, the records within fail.
func (r *reader) hold(raw []byte, into proto.Message, use func() error) error {
	outer := r.inherited
	defer func() { r.inherited = outer; proto.Reset(into) }()
	switch levels := levelsForDepth * (r.options.MaxDepth + 1); {
	case outer != nil || len(raw) == 0:
	case len(raw)/sourceFactor > r.options.MaxRecordBytes:
		r.inherited = r.w.TooLarge
	default:
		bytes := copyFactor*len(raw) + messageBytes*r.encoding.prepare(raw, into, levels)
		if !r.options.Memory.Reserve(bytes) {
			return decode.ErrMemory
		}
		defer r.options.Memory.Release(bytes)
		if err := r.encoding.unmarshal(raw, into, levels); err != nil {
			r.inherited = fmt.Errorf("not a valid %s, or nested deeper than --max-depth: %.200s", proto.MessageName(into).Name(), err)
		}
	}
	return use()
}
