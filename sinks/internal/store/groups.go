package store

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
)

var errAllNull = fmt.Errorf("%w: all its fields for the table are null", sinks.ErrRefused)

// chunkBytes of rows are made at a time.
const chunkBytes = 64 << 10

// Group is the rows that need the same defaults. A server applies one only to a column that a statement does not name.
type Group struct {
	Lacking string // a byte for each column, 1 where its default is needed
	Rows    io.Reader
	Records []int32 // by their place in the batch; complete once the batch has been read

	text []byte
}

// Names picks those of the columns that its rows have.
func (g *Group) Names(columns []string) (names []string) {
	for i, name := range columns {
		if g.Lacking[i] == 0 {
			names = append(names, name)
		}
	}
	return names
}

// RowWriter appends a record's row, and sets each byte of lacking.
type RowWriter func(row []byte, values []field.Value, lacking []byte) ([]byte, error)

// Groups turns a batch into rows, and gives each group to send. The first, which is mostly the only one, is made as it is read.
// failed has the records that make no row.
func (f *Fields) Groups(batch *ringbuf.Batch, write RowWriter, send func(*Group)) (groups []*Group, failed sinks.Partial) {
	c := &conversion{finder: f.newFinder(), batch: batch, write: write, failed: sinks.Partial{}}
	var stop func()
	c.next, stop = iter.Pull(c.chunks)
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		stop()
	}()
	if c.unread, _ = c.next(); len(c.groups) > 0 {
		c.groups[0].Rows = c
		send(c.groups[0])
		_, _ = io.Copy(io.Discard, c) // what it has left after a failure
		for _, g := range c.groups[1:] {
			g.Rows = bytes.NewReader(g.text)
			send(g)
		}
	}
	return c.groups, c.failed
}

// conversion reads as the rows of the first group.
type conversion struct {
	finder *finder
	batch  *ringbuf.Batch
	write  RowWriter
	groups []*Group
	failed sinks.Partial

	mu     sync.Mutex // a client that has failed may still be reading
	next   func() ([]byte, bool)
	unread []byte
}

func (c *conversion) Read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.unread) == 0 {
		var more bool
		if c.unread, more = c.next(); !more {
			return 0, io.EOF
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *conversion) chunks(yield func([]byte) bool) {
	lacking, byLacking, index := make([]byte, len(c.finder.names)), map[string]*Group{}, -1
	var row []byte
	var g *Group
	for record := range c.batch.Records() {
		index++
		values, err := c.finder.findAll(record.Data)
		if err == nil {
			row, err = c.write(row[:0], values, lacking)
		}
		if err == nil && bytes.IndexByte(lacking, 0) < 0 {
			err = errAllNull
		}
		if err != nil {
			c.failed[index] = err
			continue
		}
		if g == nil || g.Lacking != string(lacking) {
			g = byLacking[string(lacking)]
		}
		if g == nil {
			if g = (&Group{Lacking: string(lacking)}); len(c.groups) == 0 {
				g.Records = make([]int32, 0, c.batch.Len())
			}
			byLacking[g.Lacking], c.groups = g, append(c.groups, g)
		}
		g.text, g.Records = append(g.text, row...), append(g.Records, int32(index))
		if g == c.groups[0] && len(g.text) >= chunkBytes {
			if !yield(g.text) {
				return
			}
			g.text = g.text[:0]
		}
	}
	if len(c.groups) > 0 {
		yield(c.groups[0].text)
	}
}
