package gateway

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/decode"
)

// packings gives text in each compressed form, by names that begin with the Content-Encoding.
func packings(text string) map[string]string {
	through := func(wrap func(io.Writer) io.WriteCloser) string {
		var packed bytes.Buffer
		w := wrap(&packed)
		_, _ = io.WriteString(w, text)
		_ = w.Close()
		return packed.String()
	}
	encoder, _ := zstd.NewWriter(nil, zstd.WithWindowSize(1<<20))
	return map[string]string{
		"gzip":          through(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }),
		"deflate":       through(func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }),
		"zstd sized":    string(encoder.EncodeAll([]byte(text), nil)),
		"zstd stream":   through(func(w io.Writer) io.WriteCloser { encoder.Reset(w); return encoder }),
		"snappy block":  string(snappy.Encode(nil, []byte(text))),
		"snappy framed": through(func(w io.Writer) io.WriteCloser { return snappy.NewBufferedWriter(w) }),
	}
}

func TestEachCompressionIsReadWithinTheLimit(t *testing.T) {
	want, oversized := numbered(0, 20_000, 100), packings(numbered(0, 40_000, 100))
	for name, packed := range packings(want) {
		t.Run(name, func(t *testing.T) {
			g, got := startListening(t, Config{MaxRequestBytes: 3 << 20})
			post := func(body io.Reader) answer {
				return call(t, g, "POST", "/v1/ingest", body, "Content-Encoding", strings.Fields(name)[0])
			}
			post(strings.NewReader(oversized[name])).want(t, 413, "after decompression")
			post(strings.NewReader(packed[:len(packed)-3])).want(t, 400, "cut short")
			post(strings.NewReader(packed+"and some more")).want(t, 400, "Content-Encoding")
			eventually(t, "all memory is back", func() bool { return g.budget.Pool.AvailableBytes() == g.config.MaxMemoryBytes })
			post(strings.NewReader(packed)).want(t, 202)
			post(chunked(packed)).want(t, 202)
			if waitProcessed(t, g, 40_000); got.String() != want+want {
				t.Errorf("the sink got %d bytes", len(got.String()))
			}
		})
	}
}

func TestAZstdWindowBeyondTheMemoryIsRefused(t *testing.T) {
	g, _ := startListening(t, Config{})
	const emptyFrameWith1GiBWindow = "\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"
	call(t, g, "POST", "/", strings.NewReader(emptyFrameWith1GiBWindow), "Content-Encoding", "zstd").want(t, 413, "--max-memory")
}

func TestLargeBodiesOfUnknownSizeTakeTurns(t *testing.T) {
	g := start(t, Config{HTTPAddr: "127.0.0.1:0", MaxMemoryBytes: 64 << 20, Lanes: lanesOf(hung), SinkTimeout: time.Second})
	text := numbered(0, 4000, 1000)
	packed, _ := io.ReadAll(gzipped(text))
	var senders sync.WaitGroup
	for range 4 {
		senders.Go(func() { call(t, g, "POST", "/", chunked(text)).want(t, 202) })
		senders.Go(func() { call(t, g, "POST", "/", bytes.NewReader(packed), "Content-Encoding", "gzip").want(t, 202) })
	}
	senders.Wait()
}

func TestTheFormatOfARequest(t *testing.T) {
	for _, c := range []struct {
		setting                        decode.Format
		query, contentType, body, want string
	}{
		{"", "", "Text/CSV; charset=utf-8", "a;b\n1,5;007\n", `{"a":1.5,"b":"007"}`},
		{"", "?no-header", "text/tab-separated-values", "1\tx,y\n", `{"c1":1,"c2":"x,y"}`},
		{"", "?format=lines", "application/json", "{}", `{"message":"{}"}`},
		{"", "", "", "\xff\xfe{\x00}\x00", `{}`},
		{decode.FormatLines, "", "text/plain", "hi", `{"message":"hi"}`},
		{decode.FormatLines, "", "application/x-ndjson", "{}", `{}`},
	} {
		g, got := startListening(t, Config{Format: c.setting})
		call(t, g, "POST", "/"+c.query, strings.NewReader(c.body), "Content-Type", c.contentType).want(t, 202, `"accepted":1,`)
		if waitProcessed(t, g, 1); got.String() != c.want+"\n" {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}

func TestRefusalsNameTheirRemedy(t *testing.T) {
	log := new(recorder)
	g, _ := startListening(t, Config{Log: zerolog.New(log)})
	call(t, g, "HEAD", "/v1/ingest", nil).want(t, 200)
	call(t, g, "POST", "/", strings.NewReader("hello")).want(t, 400, "?format=")
	call(t, g, "POST", "/?format=xml", strings.NewReader("{}")).want(t, 400, decode.Formats)
	call(t, g, "POST", "/?format=csv", strings.NewReader("1,2\n3,4\n")).want(t, 400, `"error":"line 1:`, "?no-header")
	call(t, g, "POST", "/", strings.NewReader("\x80"), "Content-Type", "application/msgpack").want(t, 415, "json_lines")
	wantParts(t, log.String(), "format json_lines")
}

func TestTCPClosesOnOtherProtocols(t *testing.T) {
	for opening, remedy := range map[string]string{
		"POST / HTTP/1.1\r\n": "--http",
		"POST /" + strings.Repeat("x", 5000) + " HTTP/1.1\r\n": "--http",
		"\x16\x03\x01":     "TLS",
		"\x92\x92\xd7\x00": "format json_lines",
	} {
		log := new(recorder)
		g, _ := startListening(t, Config{Log: zerolog.New(log)})
		conn := dial(t, g.TCPAddr())
		send(t, conn, opening+"\n{}\n")
		_, _ = io.ReadAll(conn)
		if wantParts(t, log.String(), remedy); g.Stats().Received > 0 {
			t.Errorf("%.20q let a record in", opening)
		}
	}
}

func TestTCPReadsTheConfiguredFormatLive(t *testing.T) {
	long := strings.Repeat("x", 200_000)
	for format, c := range map[decode.Format]struct{ first, second, want string }{
		decode.FormatLines: {"GET /a 200\r\n", long + "\n", `{"message":"GET /a 200"}` + "\n" + `{"message":"` + long + "\"}\n"},
		decode.FormatCSV:   {"A,b\n1,2\n", "3," + long + "\n", `{"A":1,"b":2}` + "\n" + `{"A":3,"b":"` + long + "\"}\n"},
	} {
		g, got := startListening(t, Config{Format: format})
		conn := dial(t, g.TCPAddr())
		send(t, conn, c.first)
		waitProcessed(t, g, 1)
		send(t, conn, c.second)
		if waitProcessed(t, g, 2); got.String() != c.want {
			t.Errorf("%s gave %.80q", format, got)
		}
		eventually(t, "the idle connection holds no intake memory", func() bool { return g.intake.UsedBytes() == 0 })
	}
}
