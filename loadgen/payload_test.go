package loadgen

import (
	"bytes"
	"io"
	"testing"

	"github.com/klauspost/compress/zstd"
)

type namedFile struct {
	io.Reader
	name string
}

func (f namedFile) Name() string { return f.name }

func TestFilesAreReadByTheirNames(t *testing.T) {
	encoder, _ := zstd.NewWriter(nil)
	packed := encoder.EncodeAll([]byte("time\trate\n0\t5\n2\t7\n"), nil)
	payload, err := ReadPayload(namedFile{bytes.NewReader(packed), "load.TSV.zst"})
	if err != nil {
		t.Fatal(err)
	}
	if got := string(payload(nil, 1)); got != `{"time":2,"rate":7}`+"\n" {
		t.Errorf("the second record is %q", got)
	}
}
