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
	// So many rows, or bytes, show what the columns hold.
	lookAheadRows, lookAheadBytes = 1000, 64 << 10
	csvBlockBytes                 = 32 << 10
	csvFreeBytes                  = 4 << 10
	// rowCopies counts a row's forms: as read, cleaned, split into cells, and as a record.
	rowCopies        = 4
	keyOverheadBytes = 320 // with what is known of its column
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
// An empty or missing cell is null. Whether cells are numbers, truth values or text, and which decimal
// mark they have, is decided for each column by the first rows. CRLF within a cell becomes LF.
//
// Once the header is known, no record waits for more input, unless that is [Options.Whole]. The first row that
// holds a number settles the header; so do three rows of text in columns, or 32 rows.
func CSV(r io.Reader, opts Options, csv CSVOptions, out Output) error {
	if s := csv.Separator; s < 0 || s >= utf8.RuneSelf || s == '"' || s == '\r' || s == '\n' {
		return fmt.Errorf("%q cannot separate cells; use a comma, semicolon, tab or other ASCII mark", s)
	}
	d := &csvDecoder{opts: opts.withDefaults(), csv: csv, out: out, inBody: opts.NoHeader}
	d.text, d.all = asUTF8(r), cmp.Or(opts.Columns, &Columns{columns: table.Columns{Notice: opts.Notice}})
	d.rows = table.Reader{Source: d, Separator: csv.Separator, MaxRowBytes: d.opts.MaxRecordBytes, Hold: d.hold, Shrunk: d.shrink}
	defer d.release()
	for d.err == nil {
		row, err := d.rows.Next()
		if err != nil {
			d.findHeader(true)
			d.endLookAhead()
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
	all    *Columns
	totals table.Totals

	begun, inBody bool
	leading       []table.Row // held until the header is known
	leadingBytes  int
	ahead         []table.Row // held until the columns are known
	decided       bool
	keys          [][]byte
	columns       []*table.Column
	namedColumns  int

	record        []byte
	block         buffer
	blockRecords  int
	reservedBytes int // for rows

	keyBytes, reservedKeyBytes int
}

// Read gives out what is ready before it waits for input.
func (d *csvDecoder) Read(p []byte) (int, error) {
	if !d.opts.Whole && len(d.ahead) > 0 {
		d.endLookAhead()
	}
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
	if d.record = nil; d.reservedBytes > 0 && len(d.leading)+len(d.ahead) == 0 {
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
		d.takeInBody(row)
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
	if whole, doubt := d.rows.WithCommentedHeader(whole); len(whole) > 0 {
		header, found := d.rows.FindHeader(whole, final)
		if !found {
			return
		}
		if notice := d.all.columns.Notice; doubt != "" && notice != nil && !d.all.surveys {
			notice(doubt)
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
			d.takeInBody(row)
		}
	}
	d.leading = nil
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
