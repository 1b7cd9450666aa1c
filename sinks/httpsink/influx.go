package httpsink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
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
		err := s.post(ctx, loanOf(p.text), len(p.text), s.keyOf(batch.Runs...))
		if quoted, ok := errors.AsType[*sinks.Quoted](err); ok && !errors.Is(err, sinks.ErrRefused) && strings.Contains(quoted.Answer, "cache-max-memory-size exceeded") {
			return fmt.Errorf("%w: %w", sinks.ErrBusy, err)
		} else if err != nil {
			return err
		}
	}
	return store.Outcome(failed, records)
}

// point writes records as lines.
type point struct {
	text      []byte
	problem   error
	separator byte
}

func (p *point) write(record *ringbuf.Record, timeField string) (ok bool) {
	object := store.Parse(record.Data)
	var name, tags, fields, stamp, unsigned, eventTime gjson.Result
	others := 0
	for key, value := range object.ForEach {
		switch {
		case key.Str == "name" && value.Str != "":
			name = value
		case key.Str == "tags" && value.IsObject():
			tags = value
		case key.Str == "fields" && value.IsObject():
			fields = value
		case key.Str == "timestamp":
			stamp = value
		case key.Str == "unsigned" && value.IsArray():
			unsigned = value
		case key.Str == timeField:
			eventTime = value
		default:
			others++
		}
	}
	if !eventTime.Exists() {
		eventTime, stamp = stamp, eventTime
	}
	p.problem, p.separator = nil, ' '
	p.writeSeries(name.Str, tags)
	for key, value := range fields.ForEach {
		if fields.Exists() {
			p.writeField(key.Str, value, integerMark(key.Str, value, unsigned))
		}
	}
	if others > 0 || stamp.Exists() {
		for key, value := range object.ForEach {
			if at := value.Index; at != name.Index && at != tags.Index && at != fields.Index && at != eventTime.Index && at != unsigned.Index {
				p.writeField(key.Str, value, "")
			}
		}
	}
	if p.separator == ' ' && p.problem == nil {
		p.problem = errors.New("it has no field with a value")
	}
	p.writeTime(record, eventTime, fields.Exists())
	return p.problem == nil
}

func (p *point) writeSeries(name string, tags gjson.Result) {
	if name == "" {
		name = defaultMeasurement
	} else if name[0] == '#' || name[0] == '\t' || name[0] == 0 {
		p.problem = errors.New("its name begins like a comment or a blank line")
	}
	p.writeName(name, measurementEscaper)
	for key, value := range tags.ForEach {
		if text := store.Text(value); text != "" && value.Type != gjson.Null {
			p.text = append(p.text, ',')
			p.writeName(key.Str, keyEscaper)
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
func integerMark(name string, value, unsigned gjson.Result) string {
	for _, listed := range unsigned.ForEach {
		if listed.Str == name {
			return "u"
		}
	}
	if _, err := strconv.ParseInt(value.Raw, 10, 64); value.Type == gjson.Number && err == nil {
		return "i"
	}
	return ""
}

func (p *point) writeField(name string, value gjson.Result, mark string) {
	if value.IsObject() {
		for key, inner := range value.ForEach {
			p.writeField(name+"."+key.Str, inner, "")
		}
		return
	}
	if value.Type == gjson.Null {
		return
	}
	if name == "time" { // InfluxDB would drop it in silence
		name = "time_"
	}
	p.text, p.separator = append(p.text, p.separator), ','
	p.writeName(name, keyEscaper)
	switch p.text = append(p.text, '='); value.Type {
	case gjson.String, gjson.JSON:
		p.text = append(append(append(p.text, '"'), stringEscaper.Replace(store.Text(value))...), '"')
	case gjson.Number:
		if math.IsInf(value.Num, 0) {
			p.problem = errors.New("a number is beyond the range of a float")
		}
		p.text = append(append(p.text, value.Raw...), mark...)
	default:
		p.text = append(p.text, value.Raw...)
	}
}

// writeTime sets apart, by nanoseconds, the records that are no metrics: points of one series and time replace each other.
func (p *point) writeTime(record *ringbuf.Record, given gjson.Result, isMetric bool) {
	at := time.UnixMilli(record.Arrival.Milliseconds())
	if given.Type != gjson.Null {
		var err error
		if at, err = store.Time(given); err != nil || at.Year() < 1678 || at.Year() > 2261 {
			p.problem = errors.New("its time cannot be read, or is not between 1678 and 2261")
		}
	}
	nanoseconds := at.UnixNano()
	if !isMetric || given.Type == gjson.Null {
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
