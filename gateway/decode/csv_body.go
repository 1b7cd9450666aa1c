package decode

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/tidegate/tidegate/gateway/decode/internal/table"
)

func (d *csvDecoder) takeInBody(row table.Row) {
	if d.decided {
		d.convert(row)
		return
	}
	if cells, separator, err := d.cellsOf(row); err == nil {
		for i, cell := range table.Used(cells) {
			d.column(i).See(cell, separator)
		}
	}
	if d.all.surveys {
		if d.all.rows++; d.all.rows == surveyedRows {
			d.err = errSurveyed
		}
		return
	}
	row.Text = bytes.Clone(row.Text)
	d.ahead, d.leadingBytes = append(d.ahead, row), d.leadingBytes+len(row.Text)
	if len(d.ahead) == lookAheadRows || d.leadingBytes >= lookAheadBytes || d.hold(d.leadingBytes) != nil {
		d.endLookAhead()
	}
}

func (d *csvDecoder) endLookAhead() {
	for _, row := range d.ahead {
		d.convert(row)
	}
	d.ahead, d.decided = nil, true
}

// column adds those that have no name.
func (d *csvDecoder) column(i int) *table.Column {
	if i == len(d.keys) {
		d.addKey(table.ColumnName(i))
	}
	return d.columns[i]
}

func (d *csvDecoder) addKey(name string) {
	if d.keyBytes += len(name) + keyOverheadBytes; d.keyBytes > d.reservedKeyBytes+csvFreeBytes && d.err == nil {
		d.err = d.reserve(&d.reservedKeyBytes, d.keyBytes)
	}
	d.keys, d.columns = append(d.keys, append(table.AppendString(nil, name), ':')), append(d.columns, d.all.columns.Named(name))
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

func (d *csvDecoder) cellsOf(row table.Row) (cells []string, separator rune, err error) {
	switch {
	case errors.Is(row.Problem, table.ErrTooLarge):
		return nil, 0, fmt.Errorf("%w, and check that each quote is closed", tooLarge(d.opts.MaxRecordBytes))
	case row.Problem != nil:
		return nil, 0, row.Problem
	case !utf8.Valid(row.Text):
		return nil, 0, errNotUTF8
	}
	d.rows.Separator = d.rows.Detect(row.Text, nil)
	separator = cmp.Or(d.rows.Separator, ',')
	cells, err = d.rows.Cells(row.Text, separator)
	if used := len(table.Used(cells)); err == nil && !d.opts.NoHeader && (used > len(d.keys) || len(cells) == 1 && d.namedColumns > 1) {
		err = fmt.Errorf("the header has %d columns but the row has %d; separate cells by %q, and put quotes round a cell that holds one",
			d.namedColumns, used, separator)
	}
	return cells, separator, err
}

// encode writes row to d.record.
func (d *csvDecoder) encode(row table.Row) error {
	cells, separator, err := d.cellsOf(row)
	if err != nil {
		return err
	}
	used := len(table.Used(cells))
	d.record = append(d.record[:0], '{')
	for i := range max(used, d.namedColumns) {
		column := d.column(i)
		if i > 0 {
			d.record = append(d.record, ',')
		}
		cell := ""
		if i < used {
			cell = cells[i]
		}
		valueAt := len(d.record) + len(d.keys[i])
		if d.record, err = column.Append(append(d.record, d.keys[i]...), cell, separator); err != nil {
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
