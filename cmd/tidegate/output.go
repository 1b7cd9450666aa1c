package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/schollz/progressbar/v3"
)

// outputFormat is how a command prints its rows.
type outputFormat struct{ json, csv bool }

func (o *outputFormat) declare(f *flagSet) {
	f.toggle(&o.json, "json", "print one JSON object a line")
	f.toggle(&o.csv, "csv", "print CSV")
}

func (o *outputFormat) check() error {
	if o.json && o.csv {
		return usagef("choose one of --json and --csv")
	}
	return nil
}

// printRows prints rows as JSON, or their cells under header as CSV or a table.
func printRows[T any](format outputFormat, rows []T, header []string, cells func(T) []string) error {
	if format.json {
		encoder := json.NewEncoder(os.Stdout)
		for _, row := range rows {
			if err := encoder.Encode(row); err != nil {
				return err
			}
		}
		return nil
	}
	table := [][]string{header}
	for _, row := range rows {
		table = append(table, cells(row))
	}
	return format.write(standardOutput(), table)
}

// write writes cells as CSV, or aligned.
func (o outputFormat) write(w io.Writer, table [][]string) error {
	if o.csv {
		return csv.NewWriter(w).WriteAll(table)
	}
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range table {
		_, _ = fmt.Fprintln(aligned, strings.Join(row, "\t")) // Flush reports it
	}
	return aligned.Flush()
}

// textCell keeps a user's text from being taken as a formula by a spreadsheet, or as a command by a terminal.
func (o outputFormat) textCell(text string) string {
	if !o.csv {
		quoted := fmt.Sprintf("%q", text)
		return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(quoted[1 : len(quoted)-1])
	}
	if text != "" && strings.ContainsRune("=+-@\t\r", rune(text[0])) {
		return "'" + text
	}
	return text
}

// drawable is a result that has charts.
type drawable interface {
	WriteHTML(io.Writer) error
	WriteSVG(io.Writer) error
}

// reportFiles are the files that --report names.
type reportFiles struct{ paths []string }

func (r *reportFiles) declare(f *flagSet) {
	f.list(&r.paths, "report", "also draw the result into `FILE`.html or FILE.svg")
}

// check runs before the work, so that a slip does not cost the result.
func (r *reportFiles) check() error {
	for _, path := range r.paths {
		if kind := strings.ToLower(filepath.Ext(path)); kind != ".html" && kind != ".svg" {
			return usagef("--report %s must end in .html or .svg", path)
		}
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("--report: %w", err)
		}
	}
	return nil
}

func (r *reportFiles) write(result drawable) error {
	for _, path := range r.paths {
		draw := result.WriteHTML
		if strings.EqualFold(filepath.Ext(path), ".svg") {
			draw = result.WriteSVG
		}
		var drawing strings.Builder
		if err := draw(&drawing); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(drawing.String()), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// newProgress is a bar on standard error, shown only on a terminal.
func newProgress(total int64, description string) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(isTerminal(os.Stderr)),
		progressbar.OptionSetDescription(description), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(), progressbar.OptionSetPredictTime(true))
}

func fixed(value float64, decimals int) string { return strconv.FormatFloat(value, 'f', decimals, 64) }

// lineBuffer is standard output. It is given whole lines and writes none in part, however the command ends.
type lineBuffer struct{ buffer *bufio.Writer }

func newLineBuffer() lineBuffer { return lineBuffer{bufio.NewWriterSize(standardOutput(), 64<<10)} }

func (b lineBuffer) Write(lines []byte) (int, error) {
	if len(lines) > b.buffer.Available() {
		_ = b.Flush() // Write reports it too
	}
	return b.buffer.Write(lines)
}

func (b lineBuffer) Flush() error { return b.buffer.Flush() }
