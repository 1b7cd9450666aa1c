package queries

import (
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/tidegate/tidegate/sinks/query"
	"github.com/tidegate/tidegate/sinks/snapshot"
)

// savedRegistry is the first part of a snapshot. The engine's follows, and then the size of that in 8 bytes.
type savedRegistry struct {
	Engine  []byte // in version 1, which has no other part
	Unnamed int
	Queries []savedQuery
}

func (s *savedRegistry) Lists(l *snapshot.Lists) {
	for i := range s.Queries {
		snapshot.List(l, &s.Queries[i].Rows)
	}
}

type savedQuery struct {
	Name, SQL, Reason string
	State             State
	Gone              uint64
	Rows              [][]byte
	Sinks             []SinkStatus
	SinkIDs           []string // version 1 has none
	Reads             []string
}

// Snapshot saves the stream's queries, their kept results, and how far their sinks have come. It may follow Suspend.
// A stream other than events has no snapshot while it has no query, so that it can be taken out of the settings.
func (s *Stream) Snapshot() ([]byte, error) { return snapshot.Bytes(s.Freeze()) }

// Freeze is for [sinks.Freezer].
func (s *Stream) Freeze() func(io.Writer) error {
	r := s.registry
	var saved savedRegistry
	r.changeMu.Lock()
	defer r.changeMu.Unlock()
	writeEngine := s.engine.Freeze(func() {
		saved.Unnamed = r.unnamed
		for _, e := range s.entries() {
			if !IsTemporary(e.name) {
				saved.Queries = append(saved.Queries, e.save())
			}
		}
	})
	if len(saved.Queries) == 0 && s != r.Stream {
		return nil
	}
	return func(w io.Writer) error {
		engine := &snapshot.Counter{Writer: w}
		if err := snapshot.Write(w, &saved); err != nil {
			return err
		}
		if err := writeEngine(engine); err != nil {
			return err
		}
		return binary.Write(w, binary.BigEndian, engine.Bytes)
	}
}

func (e *entry) save() savedQuery {
	saved := savedQuery{Name: e.name, SQL: e.sql, Reads: e.reads}
	r := e.results
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, sink := range r.subscriptions {
		saved.Sinks, saved.SinkIDs = append(saved.Sinks, sink.settled()), append(saved.SinkIDs, sink.id)
	}
	saved.State, saved.Reason, saved.Gone, saved.Rows = r.state, r.reason, r.gone, slices.Clone(r.rows)
	return saved
}

func decodeSnapshot(data []byte) (saved savedRegistry, err error) {
	if len(data) > 0 && data[0] == 1 {
		err = snapshot.Read(data, &saved)
		return saved, err
	}
	own, engine, err := snapshot.CutLast(data)
	if err == nil {
		err = snapshot.Read(own, &saved)
	}
	saved.Engine = engine
	return saved, err
}

// Restore takes over the queries of a snapshot, before the first record. After an error, nothing has changed.
//
// A query that has been added takes over the state saved under its name, which must be of the same SQL. It keeps
// its sinks, and each resumes where it had stopped. Other saved queries are registered with no sinks.
func (s *Stream) Restore(data []byte) error {
	if err := s.restore(data); err != nil {
		return fmt.Errorf("queries: %w", err)
	}
	return nil
}

func (s *Stream) restore(data []byte) error {
	r := s.registry
	saved, err := decodeSnapshot(data)
	if err != nil {
		return err
	}
	r.changeMu.Lock()
	defer r.changeMu.Unlock()
	if r.closed {
		return ErrClosed
	}
	entries, outputs, total := map[string]*entry{}, map[string]query.Output{}, r.count()
	for _, q := range saved.Queries {
		e := r.find(q.Name)
		if e == nil {
			e, total = &entry{name: q.Name, sql: q.SQL, stream: s, reads: q.Reads, results: &Results{limits: &r.limits, state: Running}}, total+1
		} else if e.sql != q.SQL {
			return fmt.Errorf("the SQL of query %s was %q when the snapshot was made, and is %q now; change it back, or give the new query another name", q.Name, q.SQL, e.sql)
		}
		entries[q.Name], outputs[q.Name] = e, output{e.results, r.options.Log.With().Str("query", q.Name).Logger()}
	}
	if total > r.options.MaxQueries {
		return fmt.Errorf("%w: with those of the snapshot there are %d, and --max-queries is %d; raise it", ErrTooMany, total, r.options.MaxQueries)
	}
	if err := s.engine.Restore(saved.Engine, outputs); err != nil {
		return err
	}
	r.share(total)
	for _, q := range saved.Queries {
		if q.State != Running {
			s.engine.Remove(q.Name)
		}
		entries[q.Name].results.load(q)
	}
	r.unnamed = max(r.unnamed, saved.Unnamed)
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.Copy(r.entries, entries)
	return nil
}

// load comes after the engine has had its pick of the memory, as a query's state matters more than its old rows.
func (r *Results) load(saved savedQuery) {
	r.mu.Lock()
	r.gone, r.rows, r.heldBytes = saved.Gone, nil, 0
	for i, sink := range r.subscriptions {
		if saved.SinkIDs != nil {
			i = slices.Index(saved.SinkIDs, sink.id)
		}
		if i >= 0 && i < len(saved.Sinks) {
			sink.resume(saved.Sinks[i])
		}
	}
	if saved.State != Running {
		r.state, r.reason = saved.State, saved.Reason
		r.announce()
	}
	r.mu.Unlock()
	for i, row := range saved.Rows {
		r.add(row)
		saved.Rows[i] = nil
	}
	r.add(nil)
}

// Suspend is Close for a gateway that will resume: it emits no open window and ends no query. A later Close does nothing.
func (s *Stream) Suspend() error {
	s.registry.changeMu.Lock()
	defer s.registry.changeMu.Unlock()
	s.suspended, s.registry.closed = true, true
	return nil
}
