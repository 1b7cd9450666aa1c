package decode

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Format is a way to write records down.
type Format string

// The formats.
const (
	FormatJSON  Format = "json"
	FormatCSV   Format = "csv" // with any of the usual separators
	FormatTSV   Format = "tsv"
	FormatLines Format = "lines" // plain text: each line that is not blank becomes {"message":…}
	// FormatSyslog is RFC 5424 or RFC 3164, each message on a line or after its length.
	FormatSyslog Format = "syslog"
)

// Formats lists the formats, for messages.
const Formats = "json, lines, csv, tsv or syslog"

const fileBufferBytes = 64 << 10

var formatsByName = map[string]Format{
	"json": FormatJSON, "ndjson": FormatJSON, "jsonl": FormatJSON, "csv": FormatCSV, "tsv": FormatTSV, "tab": FormatTSV,
	"lines": FormatLines, "syslog": FormatSyslog,
}

// ParseFormat reads a format's name, in any letter case. An empty name stays empty.
func ParseFormat(name string) (Format, error) {
	format, known := formatsByName[strings.ToLower(name)]
	if !known && name != "" {
		return "", fmt.Errorf("there is no format %.40q; use %s", name, Formats)
	}
	return format, nil
}

// Read decodes r to its end, as UTF-8 or as UTF-16 with its mark.
func Read(r io.Reader, opts Options, out Output) error {
	switch opts.Format {
	case FormatLines, FormatSyslog:
		return readLines(r, opts, out)
	case FormatCSV:
		return CSV(r, opts, CSVOptions{}, out)
	case FormatTSV:
		return CSV(r, opts, CSVOptions{Separator: '\t'}, out)
	}
	decoder := NewJSON(opts, out)
	_, err := io.Copy(decoder, asUTF8(r))
	return cmp.Or(err, decoder.Close())
}

func asUTF8(r io.Reader) io.Reader { return &utf8Reader{source: r} }

// utf8Reader converts only what begins like a byte-order mark, since the converter reads in small pieces.
type utf8Reader struct {
	source io.Reader
	begun  bool
}

func (u *utf8Reader) Read(p []byte) (int, error) {
	n, err := u.source.Read(p)
	if u.begun || n == 0 {
		return n, err
	}
	if u.begun = true; p[0] < byteOrderMark[0] {
		return n, err
	}
	u.source = transform.NewReader(io.MultiReader(strings.NewReader(string(p[:n])), u.source), unicode.BOMOverride(transform.Nop))
	return u.source.Read(p)
}

// File is Read for the contents of a named file. Its extension gives the format, unless opts does, and any compression.
func File(r io.Reader, name string, opts Options, out Output) error {
	opts.Format = formatOf(name, opts)
	r, _, release, err := Unpack(r, name)
	if err != nil {
		return err
	}
	defer release()
	return Read(r, opts, out)
}

func formatOf(name string, opts Options) Format {
	name = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".zst")
	return cmp.Or(opts.Format, formatsByName[strings.TrimPrefix(filepath.Ext(name), ".")])
}

// Unpack returns the contents of a .gz or .zst file, or of any other as they
// are, with the name in lower case and without that extension. Call release when done.
func Unpack(r io.Reader, name string) (contents io.Reader, innerName string, release func(), err error) {
	r, name = bufio.NewReaderSize(r, fileBufferBytes), strings.ToLower(name)
	innerName = strings.TrimSuffix(name, filepath.Ext(name))
	switch filepath.Ext(name) {
	case ".gz":
		if contents, err = gzip.NewReader(r); err != nil {
			err = errors.New("its name ends in .gz, but it is not gzip; rename it")
		}
		return contents, innerName, func() {}, err
	case ".zst":
		const maxWindowBytes = 128 << 20 // as in zstd itself
		decoder, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(maxWindowBytes), zstd.WithDecoderMaxMemory(maxWindowBytes))
		return decoder, innerName, func() { decoder.Close() }, err
	}
	return r, name, func() {}, nil
}
