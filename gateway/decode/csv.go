package decode

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/tidegate/tidegate/gateway/decode/internal/table"
)

const (
	// maxLeadingRows is how far down a header is looked for.
	maxLeadingRows = 32
	csvBlockBytes  = 32 << 10
	csvFreeBytes   = 4 << 10
	// rowCopies counts a row's forms: as read, cleaned, split into cells, and as a record.
	rowCopies        = 4
	keyOverheadBytes = 48
)

// ErrNoHeader is wrapped by the error for CSV that has values where its header should be.
var ErrNoHeader = errors.New("add a row of column names, or pass --no-header")

var (
	errNotUTF8       = errors.New("row is not valid UTF-8; save the file as UTF-8")
	separatorPattern = regexp.MustCompile(`^"?(?i:sep)=([\t;,|:])"?[\t;,| ]*$`)
)

// CSVOptions describes a table.
type CSVOptions struct {
	// Separator is an ASCII character; 0 detects comma, semicolon, tab or '|'.
	Separator rune
	// KeepTotals makes a row of totals a record, where it would be reported as invalid.
	KeepTotals bool
	// OnRecord, if set, is given the line of each record before Output is given the record.
	OnRecord func(line int)
}

// CSV reads a table to its end and gives out each row as a record, with its
// fields in column order. Empty rows, and titles and # comments above the header, are no records.
//
// An empty or missing cell is null. A number is a JSON number unless that would
// lose digits, as with 007. Decimal commas are read where the separator is no
// comma. CRLF within a cell becomes LF.
//
// Once the header is known, no record waits for more input. The first row that
// holds a number settles the header; so do three rows of text in columns, or 32 rows.
func CSV(r io.Reader, opts Options, csv CSVOptions, out Output) error {
	if s := csv.Separator; s < 0 || s >= utf8.RuneSelf || s == '"' || s == '\r' || s == '\n' {
		return fmt.Errorf("%q cannot separate cells; use a comma, semicolon, tab or other ASCII mark", s)
	}
	d := &csvDecoder{opts: opts.withDefaults(), csv: csv, out: out, inBody: opts.NoHeader}
	d.text = asUTF8(r)
	d.rows = table.Reader{Source: d, Separator: csv.Separator, MaxRowBytes: d.opts.MaxRecordBytes, Hold: d.hold, Shrunk: d.shrink}
	defer d.release()
	for d.err == nil {
		row, err := d.rows.Next()
		if err != nil {
			d.findHeader(true)
			if d.flush(); !errors.Is(err, io.EOF) {
				return err
			}
			break
		}
		d.take(row)
	}
	d.flush()
	return d.err
}

type csvDecoder struct {
	opts   Options
	csv    CSVOptions
	out    Output
	err    error
	text   io.Reader
	rows   table.Reader
	values table.Values
	totals table.Totals

	begun, inBody bool
	leading       []table.Row // held until the header is known
	leadingBytes  int
	keys          [][]byte
	namedColumns  int

	record        []byte
	block         buffer
	blockRecords  int
	reservedBytes int // for rows

	keyBytes, reservedKeyBytes int
}

// Read gives out what is ready before it waits for input.
func (d *csvDecoder) Read(p []byte) (int, error) {
	if d.flush(); d.err != nil {
		return 0, d.err
	}
	return d.text.Read(p)
}

func (d *csvDecoder) hold(size int) error {
	if size <= csvFreeBytes {
		return nil
	}
	return d.reserve(&d.reservedBytes, rowCopies*size)
}

// reserve raises one of the decoder's reservations to size.
func (d *csvDecoder) reserve(reservedBytes *int, size int) error {
	if d.opts.Memory == nil || size <= *reservedBytes {
		return nil
	}
	if !d.opts.Memory.Reserve(size - *reservedBytes) {
		return ErrMemory
	}
	*reservedBytes = size
	return nil
}

// shrink keeps an idle stream from holding what its longest row needed.
func (d *csvDecoder) shrink() {
	if d.record = nil; d.reservedBytes > 0 && len(d.leading) == 0 {
		d.opts.Memory.Release(d.reservedBytes)
		d.reservedBytes = 0
	}
}

func (d *csvDecoder) release() {
	d.block.free(d.opts.Memory)
	if size := d.reservedBytes + d.reservedKeyBytes; size > 0 {
		d.opts.Memory.Release(size)
	}
}

func (d *csvDecoder) take(row table.Row) {
	if !d.begun {
		d.begun = true
		if match := separatorPattern.FindSubmatch(row.Text); match != nil {
			d.rows.Separator = cmp.Or(d.rows.Separator, rune(match[1][0]))
			return
		}
	}
	switch {
	case row.Problem == nil && table.Empty(row.Text):
	case d.inBody:
		d.convert(row)
	case len(d.leading) == 0 && d.rows.SetAsideComment(row):
	default:
		row.Text = bytes.Clone(row.Text)
		d.leading = append(d.leading, row)
		d.leadingBytes += len(row.Text)
		if d.err = d.hold(d.leadingBytes); d.err == nil {
			d.findHeader(false)
		}
		if len(d.leading) >= maxLeadingRows || d.leadingBytes > 2*d.opts.MaxRecordBytes {
			d.findHeader(true)
		}
	}
}

func (d *csvDecoder) findHeader(final bool) {
	if d.inBody {
		return
	}
	whole := slices.DeleteFunc(slices.Clone(d.leading), func(row table.Row) bool { return row.Problem != nil })
	headerLine := 0
	if whole = d.rows.WithCommentedHeader(whole); len(whole) > 0 {
		header, found := d.rows.FindHeader(whole, final)
		if !found {
			return
		}
		headerLine = whole[header.Index].Line
		d.setHeader(whole[header.Index], header)
	} else if !final {
		return
	} else if last, several := d.rows.OnlyComments(); several {
		d.convert(last)
	}
	for _, row := range d.leading {
		if row.Problem != nil || d.inBody && row.Line > headerLine {
			d.convert(row)
		}
	}
	d.leading, d.leadingBytes = nil, 0
}

func (d *csvDecoder) setHeader(row table.Row, header table.Header) {
	cells, err := d.rows.Cells(row.Text, header.Separator)
	if err != nil {
		d.err = fmt.Errorf("line %d: %w", row.Line, err)
		return
	}
	if header.AllValues {
		d.err = fmt.Errorf("line %d: %.60q holds values where a header should be; %w", row.Line, row.Text, ErrNoHeader)
		return
	}
	d.rows.Separator, d.inBody, d.namedColumns = header.Separator, true, len(table.Used(cells))
	for _, name := range table.Names(cells) {
		d.addKey(name)
	}
}

func (d *csvDecoder) addKey(name string) {
	if d.keyBytes += len(name) + keyOverheadBytes; d.keyBytes > d.reservedKeyBytes+csvFreeBytes && d.err == nil {
		d.err = d.reserve(&d.reservedKeyBytes, d.keyBytes)
	}
	d.keys = append(d.keys, append(table.AppendString(nil, name), ':'))
}

func (d *csvDecoder) convert(row table.Row) {
	if d.err != nil {
		return
	}
	if err := d.encode(row); err != nil {
		if d.flush(); d.err == nil {
			d.out.Invalid(row.Line, Quote(err, row.Text))
		}
		return
	}
	if len(d.block.bytes)+len(d.record) > csvBlockBytes {
		d.flush()
	}
	if d.err == nil && !d.block.grow(len(d.block.bytes)+len(d.record), csvFreeBytes, d.opts.Memory) {
		d.flush()
		d.err = cmp.Or(d.err, ErrMemory)
	}
	if d.err != nil {
		return
	}
	if d.csv.OnRecord != nil {
		d.csv.OnRecord(row.Line)
	}
	d.block.bytes = append(d.block.bytes, d.record...)
	d.blockRecords++
}

// encode writes row to d.record.
func (d *csvDecoder) encode(row table.Row) error {
	switch {
	case errors.Is(row.Problem, table.ErrTooLarge):
		return fmt.Errorf("%w, and check that each quote is closed", tooLarge(d.opts.MaxRecordBytes))
	case row.Problem != nil:
		return row.Problem
	case !utf8.Valid(row.Text):
		return errNotUTF8
	}
	d.rows.Separator = d.rows.Detect(row.Text, nil)
	separator := cmp.Or(d.rows.Separator, ',')
	cells, err := d.rows.Cells(row.Text, separator)
	if err != nil {
		return err
	}
	used := len(table.Used(cells))
	if !d.opts.NoHeader && (used > len(d.keys) || len(cells) == 1 && d.namedColumns > 1) {
		return fmt.Errorf("the header has %d columns but the row has %d; separate cells by %q, and put quotes round a cell that holds one",
			d.namedColumns, used, separator)
	}
	d.record = append(d.record[:0], '{')
	for i := range max(used, d.namedColumns) {
		if i == len(d.keys) {
			d.addKey(table.ColumnName(i))
		}
		if i > 0 {
			d.record = append(d.record, ',')
		}
		cell := ""
		if i < used {
			cell = cells[i]
		}
		valueAt := len(d.record) + len(d.keys[i])
		if d.record, err = d.values.Append(append(d.record, d.keys[i]...), cell, separator, row.Line); err != nil {
			return err
		}
		d.totals.Cell(i, d.record[valueAt:])
		if len(d.record) >= d.opts.MaxRecordBytes {
			return tooLarge(d.opts.MaxRecordBytes)
		}
	}
	if d.totals.Found() && !d.csv.KeepTotals {
		return table.ErrTotal
	}
	d.record = append(d.record, '}', '\n')
	return nil
}

func (d *csvDecoder) flush() {
	if d.blockRecords > 0 && d.err == nil {
		d.err = d.out.Records(d.block.bytes, d.blockRecords)
	}
	d.block.free(d.opts.Memory)
	d.block, d.blockRecords = buffer{}, 0
}
