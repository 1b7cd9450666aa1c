package expr

import (
	"unsafe"

	"github.com/tidegate/tidegate/sinks/field"
)

// Row is the table of fields that all expressions share, and the current record.
type Row struct {
	TimeUnit string // of numbers that are used as dates; seconds if empty
	// Learns says that a date has been read on which earlier ones have a bearing, so that records must come in their order.
	Learns bool
	// Work counts the steps that text functions have taken. Past MaxWork, unless that is 0, they give NULL.
	Work, MaxWork int

	set    *field.Set
	slots  map[string]int
	width  int
	cells  []cell
	raw    []field.Value
	record []byte
	number uint64 // of the current record

	// The same for all records of a block, one after another.
	block      [][]byte
	blockCells []cell
	blockRaw   []field.Value
	loaded     uint64 // records so far
}

// cell is a field's value, as parsed from the record of that number.
type cell struct {
	number uint64
	value  Value
}

// NewRow returns a row with no fields.
func NewRow(timeUnit string) *Row {
	return &Row{TimeUnit: timeUnit, set: field.NewSet(), slots: map[string]int{}}
}

// Slot registers a field, once for each path. A new field is NULL until the next Load.
func (r *Row) Slot(path string) (int, error) {
	if slot, ok := r.slots[path]; ok {
		return slot, nil
	}
	parsed, err := field.Parse(path)
	if err != nil {
		return 0, err
	}
	slot := r.set.Add(parsed)
	r.slots[path], r.cells, r.raw = slot, append(r.cells, cell{}), append(r.raw, nil)
	r.width++
	return slot, nil
}

// Width is the number of fields.
func (r *Row) Width() int { return r.width }

// Load finds every field of record in one pass. The record must not change while its values are in use.
func (r *Row) Load(record []byte) {
	r.loaded++
	r.record, r.raw, r.number, r.Work = record, r.set.Find(record), r.loaded, 0
}

// LoadLazily is Load for a record of which no field may be wanted.
func (r *Row) LoadLazily(record []byte) {
	r.loaded++
	r.record, r.raw, r.number, r.Work = record, nil, r.loaded, 0
}

// LoadBlock is Load for many records, so that any number of expressions can go over them in turn and parse each value once.
func (r *Row) LoadBlock(records [][]byte) {
	width := r.width
	if size := width * len(records); size > len(r.blockRaw) {
		r.blockRaw, r.blockCells = make([]field.Value, size), make([]cell, size)
	}
	for i := 0; i < len(records) && width > 0; i++ {
		copy(r.blockRaw[i*width:], r.set.Find(records[i]))
	}
	r.block, r.loaded = records, r.loaded+uint64(len(records))
}

// Seek makes a record of the block the current one.
func (r *Row) Seek(i int) {
	start := i * r.width
	r.record, r.raw, r.cells = r.block[i], r.blockRaw[start:], r.blockCells[start:]
	r.number, r.Work = r.loaded-uint64(len(r.block)-1-i), 0
}

// Record is the current record.
func (r *Row) Record() []byte { return r.record }

// Raw is a field's JSON, or nil.
func (r *Row) Raw(slot int) field.Value {
	if r.raw == nil {
		r.raw = r.set.Find(r.record)
	}
	return r.raw[slot]
}

// cell is a field's value, parsed at most once for each record.
func (r *Row) cell(slot int) *Value {
	c := &r.cells[slot]
	if c.number != r.number {
		r.fill(slot)
	}
	return &c.value
}

//go:noinline
func (r *Row) fill(slot int) {
	c := &r.cells[slot]
	c.number = r.number
	v := ParseJSON(r.Raw(slot))
	c.value.Kind, c.value.Bits, c.value.Str = v.Kind, v.Bits, v.Str // a copy of the whole would stall on the narrow Kind
}

// Seen reports whether any record has had the field.
func (r *Row) Seen(slot int) bool { return r.set.Seen(slot) }

// Unseen names those of slots that have been in no record, and lists the fields seen.
func (r *Row) Unseen(slots []int) error { return r.set.CheckOnly(slots) }

// ParseJSON is the value of a field.
func ParseJSON(raw field.Value) Value {
	if len(raw) == 0 {
		return Value{}
	}
	switch raw[0] {
	case '"':
		text, _ := raw.Text()
		return OfText(view(text))
	case '{', '[':
		return Value{Kind: JSON, Str: view(raw)}
	case 't', 'f':
		return OfBool(raw[0] == 't')
	}
	return parseNumber(view(raw))
}

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
