// Package clickhouse inserts records into a table, over the server's HTTP interface.
//
// Fields go to the columns of the same name. A value that its column would change without a word makes its record a bad one.
package clickhouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/httpsink"
	"github.com/tidegate/tidegate/sinks/internal/store"
)

// Form is how the URL is written.
const Form = "clickhouse://USER:PASSWORD@HOST:8123/DATABASE?table=TABLE"

// maxRows keeps an insert within one block, which the server stores whole or not at all.
const maxRows = 1_000_000

// Sink is a [sinks.Processor] for one table. It is safe for concurrent use.
type Sink struct {
	server  *httpsink.Sink
	name    string // of the table, quoted
	schema  store.Schema[table]
	unknown store.Unknown
}

// New checks the URL, and connects to nothing. Of opts, it uses Header and TLS. Other parameters than table are the server's settings.
func New(rawURL string, opts httpsink.Options, log zerolog.Logger) (*Sink, error) {
	address, path, err := store.HTTPAddress(rawURL, Form, "8123", "8443")
	if err != nil {
		return nil, err
	}
	query := address.Query()
	database, err := url.PathUnescape(path)
	if err != nil || query.Get("table") == "" {
		return nil, errors.New("the URL names no table: write " + Form)
	}
	s := &Sink{name: quoteName(query.Get("table")), unknown: store.Unknown{Log: log}}
	if database != "" {
		s.name = quoteName(database) + "." + s.name
	}
	query.Del("table")
	address.RawQuery = query.Encode()
	s.server, err = httpsink.New(address.String(), httpsink.Options{Header: opts.Header, TLS: opts.TLS, Gzip: true})
	return s, err
}

func quoteName(name string) string {
	return "`" + strings.NewReplacer(`\`, `\\`, "`", "\\`").Replace(name) + "`"
}

// Process makes one insert, or several if the records differ in the defaults that they need.
func (s *Sink) Process(ctx context.Context, batch *ringbuf.Batch) error {
	t, err := s.schema.For(batch, func() (*table, error) { return s.describe(ctx) })
	if err != nil {
		return err
	}
	var outcomes []error
	inserts, failed := t.fields.Groups(batch, t.appendRow, func(in *store.Group) {
		if err == nil || errors.Is(err, sinks.ErrRefused) {
			err = s.insert(ctx, t, in, fmt.Sprint(s.server.Key(batch), "-", len(outcomes)))
		}
		outcomes = append(outcomes, err)
	})
	for i, err := range outcomes {
		if err == nil {
			continue
		}
		if s.schema.Forget(); len(inserts) == 1 {
			return err
		}
		if errors.Is(err, sinks.ErrRefused) || errors.Is(err, sinks.ErrTooLarge) { // not each record is: they come again, in a batch that can be split
			err = errors.New(err.Error())
		}
		for _, record := range inserts[i].Records {
			failed[int(record)] = err
		}
	}
	return store.Outcome(failed, batch.Len())
}

func (s *Sink) insert(ctx context.Context, t *table, in *store.Group, token string) error {
	settings := url.Values{}
	if t.takesToken {
		settings.Set("insert_deduplication_token", token)
	}
	_, err := s.ask(ctx, httpsink.Request{Query: settings, Body: func(w io.Writer) {
		_, _ = fmt.Fprintf(w, "INSERT INTO %s (%s) FORMAT JSONEachRow\n", s.name, strings.Join(in.Names(t.quoted), ", "))
		_, _ = io.Copy(w, in.Rows)
	}})
	return err
}

func (s *Sink) ask(ctx context.Context, request httpsink.Request) ([]byte, error) {
	answer, err := s.server.Exchange(ctx, request)
	return answer.Text, cmp.Or(exception(answer), err)
}

// Check is for [sinks.Checker].
func (s *Sink) Check(ctx context.Context) error {
	t, err := s.describe(ctx)
	if err != nil {
		return err
	}
	return s.insert(ctx, t, &store.Group{Lacking: string(make([]byte, len(t.columns))), Rows: http.NoBody}, "") // no rows, but it needs the rights
}

// TakeCredentials is for [sinks.Credentialed].
func (s *Sink) TakeCredentials(from sinks.Credentialed) {
	if fresh, ok := from.(*Sink); ok && fresh.name == s.name {
		s.server.TakeCredentials(fresh.server)
	}
}

// MaxBatchRecords is for [sinks.BatchLimiter].
func (*Sink) MaxBatchRecords() int { return maxRows }

// Concurrent is true.
func (*Sink) Concurrent() bool { return true }

// Close closes the idle connections.
func (s *Sink) Close() error { return s.server.Close() }
