package httpsink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/internal/store"
)

const (
	// maxInfluxLines keeps the copy of a batch small. Larger writes gain nothing.
	maxInfluxLines     = 20_000
	defaultMeasurement = "events"
)

// These follow InfluxDB's parser, which knows no \n or \t.
var (
	measurementEscaper = strings.NewReplacer(",", `\,`, " ", `\ `)
	keyEscaper         = strings.NewReplacer(",", `\,`, " ", `\ `, "=", `\=`)
	stringEscaper      = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// postInflux leaves a partial write to the lane's search for bad records: a point that is written again only replaces itself.
func (s *Sink) postInflux(ctx context.Context, batch *ringbuf.Batch) error {
	p, failed, records := point{text: make([]byte, 0, batch.Bytes())}, sinks.Partial{}, 0
	for record := range batch.Records() {
		if start := len(p.text); !p.write(&record, s.timeField) {
			p.text, failed[records] = p.text[:start], fmt.Errorf("%w: line protocol cannot hold it: %w", sinks.ErrRefused, p.problem)
		}
		records++
	}
	if len(p.text) > 0 {
		if err := s.post(ctx, loanOf(p.text), len(p.text), s.keyOf(batch.Runs...)); err != nil {
			return influxError(err)
		}
	}
	return store.Outcome(failed, records)
}

// influxError corrects what a status suggests.
func influxError(err error) error {
	switch quoted, ok := errors.AsType[*sinks.Quoted](err); {
	case !ok:
	case quoted.Answer == `{"error":"database is required"}`:
		return fmt.Errorf("%w: InfluxDB needs ?db=DATABASE in the URL", sinks.ErrUnavailable)
	case !errors.Is(err, sinks.ErrRefused) && strings.Contains(quoted.Answer, "cache-max-memory-size exceeded"):
		return fmt.Errorf("%w: %w", sinks.ErrBusy, err)
	}
	return err
}

// point writes records as lines.
type point struct {
	text      []byte
	problem   error
	separator byte
	others    []member
}

type member struct {
	key   string
	value field.Value
}

func (p *point) write(record *ringbuf.Record, timeField string) (ok bool) {
	var name, tags, fields, stamp, unsigned, eventTime field.Value
	p.others = p.others[:0]
	for raw, value := range field.Value(record.Data).Members {
		switch key := store.Text(raw); {
		case key == "name" && value[0] == '"':
			name = value
		case key == "tags" && value[0] == '{':
			tags = value
		case key == "fields" && value[0] == '{':
			fields = value
		case key == "unsigned" && value[0] == '[':
			unsigned = value
		case key == timeField:
			eventTime = value
		case key == "timestamp":
			stamp = value
		default:
			p.others = append(p.others, member{key, value})
		}
	}
	if eventTime == nil {
		eventTime = stamp
	} else if stamp != nil {
		p.others = append(p.others, member{"timestamp", stamp})
	}
	p.problem, p.separator = nil, ' '
	p.writeSeries(store.Text(name), tags)
	for key, value := range fields.Members {
		p.writeField(store.Text(key), value, integerMark(key, value, unsigned))
	}
	for _, other := range p.others {
		p.writeField(other.key, other.value, "")
	}
	if p.separator == ' ' && p.problem == nil {
		p.problem = errors.New("it has no field with a value")
	}
	p.writeTime(record, eventTime, fields != nil)
	return p.problem == nil
}

func (p *point) writeSeries(name string, tags field.Value) {
	if name == "" {
		name = defaultMeasurement
	} else if name[0] == '#' || name[0] == '\t' || name[0] == 0 {
		p.problem = errors.New("its name begins like a comment or a blank line")
	}
	p.writeName(name, measurementEscaper)
	for key, value := range tags.Members {
		if text := store.Text(value); text != "" && !value.IsNull() {
			p.text = append(p.text, ',')
			p.writeName(store.Text(key), keyEscaper)
			p.text = append(p.text, '=')
			p.writeName(text, keyEscaper)
		}
	}
}

func (p *point) writeName(name string, escaper *strings.Replacer) {
	if name == "" || strings.HasSuffix(name, `\`) || strings.Contains(name, "\n") {
		p.problem = errors.New("a name or a tag is empty, holds a line break or ends in a backslash")
	}
	p.text = append(p.text, escaper.Replace(name)...)
}

// integerMark is the letter after a metric's number.
func integerMark(key, value, unsigned field.Value) string {
	for _, listed := range unsigned.Members {
		if bytes.Equal(listed, key) {
			return "u"
		}
	}
	if _, err := strconv.ParseInt(string(value), 10, 64); err == nil {
		return "i"
	}
	return ""
}

func (p *point) writeField(name string, value field.Value, mark string) {
	if value[0] == '{' {
		for key, inner := range value.Members {
			p.writeField(name+"."+store.Text(key), inner, "")
		}
		return
	}
	if value.IsNull() {
		return
	}
	if name == "time" { // InfluxDB would drop it in silence
		name = "time_"
	}
	p.text, p.separator = append(p.text, p.separator), ','
	p.writeName(name, keyEscaper)
	switch p.text = append(p.text, '='); value[0] {
	case '"', '[':
		p.text = append(append(append(p.text, '"'), stringEscaper.Replace(store.Text(value))...), '"')
	case 't', 'f':
		p.text = append(p.text, value...)
	default:
		if _, inRange := value.Number(); !inRange {
			p.problem = errors.New("a number is beyond the range of a float")
		}
		p.text = append(append(p.text, value...), mark...)
	}
}

// writeTime sets apart, by nanoseconds, the records that are no metrics: points of one series and time replace each other.
func (p *point) writeTime(record *ringbuf.Record, given field.Value, isMetric bool) {
	at := time.UnixMilli(record.Arrival.Milliseconds())
	if !given.IsNull() {
		var err error
		if at, err = store.Time(given); err != nil || !time.Unix(0, at.UnixNano()).Equal(at) {
			p.problem = errors.New("its time cannot be read, or is not between 1678 and 2262")
		}
	}
	nanoseconds := at.UnixNano()
	if !isMetric || given.IsNull() {
		room := int64(1)
		for room < 1e6 && nanoseconds%(10*room) == 0 {
			room *= 10
		}
		nanoseconds += int64(record.Seq % uint64(room))
	}
	p.text = append(strconv.AppendInt(append(p.text, ' '), nanoseconds, 10), '\n')
}

// withoutPrecision leaves the server its default, nanoseconds.
func withoutPrecision(query string) string {
	var kept bytes.Buffer
	for parameter := range strings.SplitSeq(query, "&") {
		if !strings.HasPrefix(parameter, "precision=") {
			kept.WriteString("&" + parameter)
		}
	}
	return strings.TrimPrefix(kept.String(), "&")
}
