package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"

	"github.com/tidwall/gjson"
)

// lookAheadRows is how many rows a table is aligned over, and in how many the columns of SELECT * are looked for.
const lookAheadRows = 1000

// rowPrinter prints a query's rows as NDJSON, as CSV, or on a terminal as a table.
type rowPrinter struct {
	format outputFormat
	out    lineBuffer

	columns       map[string]int
	header        []string
	headerPrinted bool
	waiting       []gjson.Result
	leftOut       error

	ended bool
	err   error
}

func newRowPrinter(format outputFormat, columns []string) *rowPrinter {
	format.json = format.json || !format.csv && !isTerminal(os.Stdout)
	p := &rowPrinter{format: format, out: newLineBuffer(), columns: map[string]int{}}
	for _, name := range columns {
		p.addColumn(name)
	}
	return p
}

func (p *rowPrinter) addColumn(name string) {
	if _, known := p.columns[name]; !known {
		p.columns[name], p.header = len(p.header), append(p.header, name)
	}
}

// Rows is for query.Output.
func (p *rowPrinter) Rows(lines []byte, _ int) {
	if p.format.json {
		_, err := p.out.Write(lines)
		p.err = cmp.Or(p.err, err)
		return
	}
	for line := range bytes.Lines(lines) {
		if p.waiting = append(p.waiting, gjson.ParseBytes(line)); len(p.waiting) == lookAheadRows {
			p.printWaiting()
		}
	}
}

// End is for query.Output.
func (p *rowPrinter) End(err error) { p.ended, p.err = true, cmp.Or(p.err, err) }

func (p *rowPrinter) printWaiting() {
	var table [][]string
	// CSV has one header. A table repeats it, and so can gain columns.
	if !p.headerPrinted || !p.format.csv {
		known := len(p.header)
		for _, row := range p.waiting {
			for name := range row.ForEach {
				p.addColumn(name.Str)
			}
		}
		if len(p.header) > 0 && (!p.headerPrinted || len(p.header) > known) {
			table = append(table, make([]string, len(p.header)))
			for i, name := range p.header {
				table[0][i] = p.format.textCell(name)
			}
		}
		p.headerPrinted = true
	}
	for _, row := range p.waiting {
		table = append(table, p.cells(row))
	}
	var text bytes.Buffer
	_ = p.format.write(&text, table) // a buffer cannot fail
	_, err := p.out.Write(text.Bytes())
	p.waiting, p.err = p.waiting[:0], cmp.Or(p.err, err)
}

func (p *rowPrinter) cells(row gjson.Result) []string {
	cells := make([]string, len(p.header))
	for name, value := range row.ForEach {
		switch i, known := p.columns[name.Str]; {
		case !known:
			p.leftOut = cmp.Or(p.leftOut, fmt.Errorf("the field %q came after the header was printed, and was left out; name the columns in SELECT, or use --json", name.Str))
		case value.Type == gjson.Null:
		case value.Type == gjson.Number:
			cells[i] = value.Raw
		default:
			cells[i] = p.format.textCell(value.String())
		}
	}
	return cells
}

// flushIfLive shows rows at once when the input may be a pipe that goes on.
func (p *rowPrinter) flushIfLive(live bool) {
	if live && len(p.waiting) > 0 {
		p.printWaiting()
	}
	if live {
		p.err = cmp.Or(p.err, p.out.Flush())
	}
}

func (p *rowPrinter) finish() error {
	if !p.format.json {
		p.printWaiting()
	}
	return cmp.Or(p.err, p.out.Flush(), p.leftOut)
}
