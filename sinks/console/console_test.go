package console

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestAProgramsLinesStayWholeBetweenRecords(t *testing.T) {
	var stream shared
	var got bytes.Buffer
	sink, program := &turn{&stream, &got}, &turn{&stream, &got}
	CopyLines(writerFunc(func(p []byte) (int, error) {
		defer func() { _, _ = io.WriteString(sink, "{}\n") }()
		return program.Write(p)
	}), iotest.OneByteReader(strings.NewReader("one\ntwo\nno end")))
	if want := "one\n{}\ntwo\n{}\nno end\n{}\n"; got.String() != want {
		t.Errorf("got %q", got.String())
	}
}

func TestAStalledReaderCostsCountedLinesAndNoTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lines = 3000
		reader, writer := io.Pipe()
		q := &Queue{to: func() io.Writer { return writer }}
		for range lines {
			_, _ = io.WriteString(q, strings.Repeat("x", 999)+"\n")
		}
		q.Flush()
		go func() {
			q.Flush()
			_ = writer.Close()
		}()
		text, _ := io.ReadAll(reader)
		if written := uint64(bytes.Count(text, []byte("\n"))); q.Dropped() == 0 || written+q.Dropped() != lines || len(text) != 1000*int(written) {
			t.Errorf("%d written in %d bytes, and %d dropped", written, len(text), q.Dropped())
		}
	})
}

func TestControlCharactersBecomeVisible(t *testing.T) {
	if got, want := Visible("a\x1b[2J\u009b\r\té\n"), `a\u001b[2J\u009b\u000d`+"\té\n"; got != want {
		t.Errorf("got %q", got)
	}
}
