package decode

import (
	"errors"
	"io"

	"github.com/tidegate/tidegate/gateway/decode/internal/table"
)

// surveyedRows is how much of a file decides its columns.
const surveyedRows = 200_000

var errSurveyed = errors.New("enough rows have been seen")

// Columns is what the columns of some tables hold. Their dates are rewritten with the year first, so that they sort.
type Columns struct {
	columns table.Columns
	surveys bool
	rows    int
}

// NewColumns tells notice of each column that could be read in two ways.
func NewColumns(notice func(string)) *Columns {
	return &Columns{columns: table.Columns{Notice: notice, ReadsDates: true}}
}

// Survey shows opts.Columns a file, if that is a table, before [File] reads it. That reports what is wrong with it.
func Survey(r io.Reader, name string, opts Options) {
	if format := formatOf(name, opts); format == FormatCSV || format == FormatTSV {
		opts.Columns.surveys, opts.Columns.rows = true, 0
		_ = File(r, name, opts, nowhere{})
		opts.Columns.surveys = false
	}
}

type nowhere struct{}

func (nowhere) Records([]byte, int) error { return nil }
func (nowhere) Invalid(int, error)        {}
