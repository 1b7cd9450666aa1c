// Package postgres copies records into a table of PostgreSQL. A batch is one transaction.
//
// Fields go to the columns of the same name, and a missing one gets its column's default.
package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/internal/store"
)

// Form is how the URL is written.
const Form = "postgres://USER:PASSWORD@HOST:5432/DATABASE?table=TABLE"

// Sink is a [sinks.Processor] for one table. It is safe for concurrent use.
type Sink struct {
	destination string
	name        string   // of the table, as in the URL
	whole       string   // the column for the whole record, if any
	key         []string // rows are ignored whose values in these columns are there already
	pool        *pool
	schema      store.Schema[table]
	unknown     store.Unknown
}

// New checks the URL, and connects to nothing. Beside table, column and key, the URL takes libpq's parameters.
// secure may be nil. If it has authorities or a certificate, the server must offer TLS.
func New(rawURL string, secure *tls.Config, log zerolog.Logger) (*Sink, error) {
	address, err := url.Parse(rawURL)
	if err != nil || address.Fragment != "" {
		return nil, errors.New("the URL is malformed: write " + Form + ", with special characters percent-encoded")
	}
	query := address.Query()
	s := &Sink{destination: sinks.WithoutCredentials(rawURL), name: query.Get("table"), whole: query.Get("column"), unknown: store.Unknown{Log: log}}
	if s.name == "" {
		return nil, errors.New("the URL names no table: write " + Form)
	}
	s.key = strings.FieldsFunc(query.Get("key"), func(r rune) bool { return r == ',' })
	for _, own := range []string{"table", "column", "key"} {
		query.Del(own)
	}
	address.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	s.pool, err = newPool(address.String(), secure)
	return s, err
}

// Process copies the batch.
func (s *Sink) Process(ctx context.Context, batch *ringbuf.Batch) error {
	var failed sinks.Partial
	committing := false
	err := s.pool.with(ctx, func(conn *pgconn.PgConn) error {
		t, err := s.schema.For(batch, func() (*table, error) { return s.describe(ctx, conn) })
		if err != nil {
			return err
		}
		err = conn.Exec(ctx, "BEGIN").Close()
		_, failed = t.fields.Groups(batch, t.appendRow, func(rows *store.Group) {
			if err == nil {
				err = s.copyRows(ctx, conn, t, rows)
			}
		})
		if err != nil {
			_ = conn.Exec(ctx, "ROLLBACK").Close() // the pool drops a connection that is still in it
			return err
		}
		committing = true
		return conn.Exec(ctx, "COMMIT").Close()
	})
	if err != nil {
		s.schema.Forget()
		return classify(err, committing)
	}
	return store.Outcome(failed, batch.Len())
}

// copyRows goes by way of a staging table where COPY cannot do the job alone.
func (s *Sink) copyRows(ctx context.Context, conn *pgconn.PgConn, t *table, r *store.Group) error {
	const staging = "pg_temp.tidegate_staging"
	columns := strings.Join(r.Names(t.quoted), ", ")
	copyTo := func(name string) error {
		_, err := conn.CopyFrom(ctx, r.Rows, fmt.Sprintf("COPY %s (%s) FROM STDIN", name, columns))
		return err
	}
	if len(s.key) == 0 && t.takesCopy {
		return copyTo(t.name)
	}
	err := conn.Exec(ctx, fmt.Sprintf("CREATE TABLE %s AS SELECT %s FROM %s WITH NO DATA", staging, columns, t.name)).Close()
	if err == nil {
		err = copyTo(staging)
	}
	if err != nil {
		return err
	}
	return conn.Exec(ctx, fmt.Sprintf("%s; DROP TABLE %s", s.insertion(t, columns, staging), staging)).Close()
}

func (s *Sink) insertion(t *table, columns, from string) string {
	sql := fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %[2]s FROM %s", t.name, columns, from)
	if len(s.key) == 0 {
		return sql
	}
	quoted := make([]string, len(s.key))
	for i, name := range s.key {
		quoted[i] = quoteName(name)
	}
	return sql + " ON CONFLICT (" + strings.Join(quoted, ", ") + ") DO NOTHING"
}

// Check is for [sinks.Checker].
func (s *Sink) Check(ctx context.Context) error {
	return classify(s.pool.with(ctx, func(conn *pgconn.PgConn) error {
		t, err := s.describe(ctx, conn)
		if err != nil {
			return err
		}
		columns := strings.Join(t.quoted, ", ")
		return conn.Exec(ctx, "EXPLAIN "+s.insertion(t, columns, "json_populate_record(NULL::"+t.name+", '{}')")).Close() // it needs the rights and the unique index
	}), false)
}

// TakeCredentials is for [sinks.Credentialed].
func (s *Sink) TakeCredentials(from sinks.Credentialed) {
	if fresh, ok := from.(*Sink); ok && fresh.destination == s.destination {
		s.pool.config.Store(fresh.pool.config.Load())
	}
}

// Concurrent is true.
func (*Sink) Concurrent() bool { return true }

// Close closes the idle connections.
func (s *Sink) Close() error {
	s.pool.closeIdle()
	return nil
}
