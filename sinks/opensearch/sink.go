// Package opensearch stores records as documents in OpenSearch or Elasticsearch, by the bulk API.
package opensearch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/httpsink"
	"github.com/tidegate/tidegate/sinks/internal/store"
)

// Form is how the URL is written.
const Form = "opensearch://USER:PASSWORD@HOST:9200/INDEX"

const (
	maxIDBytes = 512
	// maxDocuments bounds the answer, which has an item for each.
	maxDocuments = 20_000
	answerParts  = "items.*.status,items.*.error"
)

var indexName = regexp.MustCompile(`^[^-_+A-Z\\/*?"<>| ,#:][^A-Z\\/*?"<>| ,#:]*$`)

// Options are a sink's optional settings.
type Options struct {
	httpsink.Options        // of which Header, TLS and TimeField count
	KeyField         string // gives the document's id
}

// Sink is a [sinks.Processor] for one index, or one for each date. It is safe for concurrent use.
type Sink struct {
	server       *httpsink.Sink
	index        string
	key, time    field.Path
	keyIsID      bool        // the field is _id, which a document may not have
	isDataStream atomic.Bool // which replaces no document
}

// New checks the URL, and connects to nothing. In the index's name, %Y, %m, %d and %H stand for the record's time in UTC.
func New(rawURL string, opts Options) (s *Sink, err error) {
	address, index, err := store.HTTPAddress(rawURL, Form, "9200", "9200")
	if err != nil {
		return nil, err
	}
	s = &Sink{index: index, keyIsID: opts.KeyField == "_id"}
	if name := s.indexAt(time.Time{}); !indexName.MatchString(name) || strings.Contains(name, "%") {
		return nil, errors.New("the URL must end in an index's name, in small letters, with %Y, %m, %d or %H for the date: write " + Form)
	}
	if opts.KeyField != "" {
		if s.key, err = field.Parse(opts.KeyField); err != nil {
			return nil, fmt.Errorf("--sink-key: %w", err)
		}
	}
	s.time, _ = field.Parse(opts.TimeField) // with none, it finds nothing
	s.server, err = httpsink.New(address.String(), httpsink.Options{Header: opts.Header, TLS: opts.TLS, Gzip: opts.Gzip})
	return s, err
}

func (s *Sink) indexAt(at time.Time) string {
	return strings.NewReplacer("%Y", at.Format("2006"), "%m", at.Format("01"), "%d", at.Format("02"), "%H", at.Format("15")).Replace(s.index)
}

// Process makes one bulk request. Its error says which documents failed.
func (s *Sink) Process(ctx context.Context, batch *ringbuf.Batch) error {
	failed, body := sinks.Partial{}, new(bytes.Buffer)
	sent := s.writeBulk(body, batch, failed)
	if len(sent) > 0 {
		answer, err := s.server.Exchange(ctx, httpsink.Request{
			Path: "_bulk", Query: url.Values{"filter_path": {answerParts}}, Body: func(w io.Writer) { _, _ = body.WriteTo(w) },
		})
		if err == nil {
			err = s.readItems(answer.Text, sent, failed)
		}
		if err != nil {
			return err
		}
	}
	return store.Outcome(failed, batch.Len())
}

// writeBulk returns the records that it has written, by their place in the batch.
func (s *Sink) writeBulk(body *bytes.Buffer, batch *ringbuf.Batch, failed sinks.Partial) (sent []int) {
	fields, editor, isDated := field.NewSet(s.key, s.time), field.NewEditor(s.key), strings.Contains(s.index, "%")
	var hour time.Time
	var index []byte
	body.Grow(batch.Bytes() + batch.Len()*(len(s.index)+32))
	for record := range batch.Records() {
		values, place := fields.Find(record.Data), len(sent)+len(failed)
		id, at := values[0], time.Unix(0, int64(record.Arrival)).UTC()
		if len(id.Bare()) > maxIDBytes || string(id) == `""` { // the server would refuse the whole request
			failed[place] = fmt.Errorf("%w: a document's id must have 1 to %d bytes", sinks.ErrRefused, maxIDBytes)
			continue
		}
		if isDated && !values[1].IsNull() {
			if own, err := store.Time(values[1]); err == nil {
				at = own
			}
		}
		if index == nil || isDated && !at.Truncate(time.Hour).Equal(hour) {
			hour, index = at.Truncate(time.Hour), gjson.AppendJSONString(index[:0], s.indexAt(at))
		}
		line := append(body.AvailableBuffer(), `{"create":{"_index":`...)
		if !id.IsNull() && !s.isDataStream.Load() {
			line = append(line[:0], `{"index":{"_index":`...)
		}
		if line = append(line, index...); !id.IsNull() {
			line = gjson.AppendJSONString(append(line, `,"_id":`...), store.Text(id))
		}
		if line = append(line, "}}\n"...); s.keyIsID {
			line = editor.Append(line, record.Data, nil)
		} else {
			line = append(line, record.Data...)
		}
		body.Write(append(line, '\n'))
		sent = append(sent, place)
	}
	return sent
}

// Check is for [sinks.Checker]. An index that is missing is no fault where the server makes it at the first write.
func (s *Sink) Check(ctx context.Context) error {
	answer, err := s.server.Exchange(ctx, httpsink.Request{Method: http.MethodGet, Path: s.indexAt(time.Now().UTC()) + "/_count"})
	if answer.Status == http.StatusForbidden { // the user is known, and may well be one that only writes
		return nil
	}
	if !bytes.Contains(answer.Text, []byte("index_not_found_exception")) {
		return err
	}
	settings, _ := s.server.Exchange(ctx, httpsink.Request{Method: http.MethodGet, Path: "_cluster/settings", Query: url.Values{"include_defaults": {"true"}}})
	made := func(level string) string {
		return gjson.GetBytes(settings.Text, level+".action.auto_create_index").String()
	}
	if cmp.Or(made("transient"), made("persistent"), made("defaults")) == "false" {
		return errors.New("there is no such index, and the server makes none by itself; create it")
	}
	return nil
}

// TakeCredentials is for [sinks.Credentialed].
func (s *Sink) TakeCredentials(from sinks.Credentialed) {
	if fresh, ok := from.(*Sink); ok && fresh.index == s.index {
		s.server.TakeCredentials(fresh.server)
	}
}

// MaxBatchRecords is for [sinks.BatchLimiter].
func (*Sink) MaxBatchRecords() int { return maxDocuments }

// Concurrent is true.
func (*Sink) Concurrent() bool { return true }

// Close closes the idle connections.
func (s *Sink) Close() error { return s.server.Close() }
