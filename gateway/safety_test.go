package gateway

import (
	"bytes"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/journal/fakedisk"
	"github.com/tidegate/tidegate/sinks/filesink"
)

func TestOnlyItsSenderEndsALastLine(t *testing.T) {
	t.Parallel()
	for format, c := range map[decode.Format]struct{ whole, begun, rest, want string }{
		decode.FormatLines: {"a b\n", "refund of 45", "00\n", `"refund of 4500"`},
		decode.FormatCSV:   {"id,sum\n1,120\n", "2,45", "00\n", `"sum":4500`},
		decode.FormatJSON:  {"{}\n", `{"sum":45`, "00}", `"sum":4500`},
	} {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			g, got := startListening(t, Config{Format: format})
			slow, stalled, reset := dial(t, g.TCPAddr()), dial(t, g.TCPAddr()), dial(t, g.TCPAddr())
			for _, conn := range []*net.TCPConn{slow, stalled, reset} {
				send(t, conn, c.whole+c.begun)
			}
			waitProcessed(t, g, 3)
			_ = reset.SetLinger(0)
			_ = reset.Close()
			idle := dial(t, g.TCPAddr())
			eventually(t, "the idle one is counted", func() bool { s := g.Stats(); return s.Invalid == 1 && s.Connections == 3 })
			go func() {
				_, _ = idle.Read(make([]byte, 1)) // until the gateway has ended quiet connections
				_, _ = io.WriteString(slow, c.rest)
			}()
			_ = g.Close()
			if s := g.Stats(); s.Received != 4 || s.Invalid != 2 || !strings.Contains(got.String(), c.want) {
				t.Errorf("%d invalid, and delivered %s", s.Invalid, got)
			}
		})
	}
}

func TestWithTokensATCPSenderNeedsOne(t *testing.T) {
	t.Parallel()
	const anonymous = "localhost:0"
	tokens := filepath.Join(t.TempDir(), "tokens")
	setTokens := func(text string) {
		if err := os.WriteFile(tokens, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	setTokens("right ingest\nnarrow ingest open\n")
	got := new(recorder)
	config := Config{
		TCPAddr: "127.0.0.1:0", Format: decode.FormatLines, Access: Access{TokenFile: tokens},
		Streams: []Stream{{Name: "open", TCPAddrs: []string{anonymous}, AnonymousAddrs: []string{anonymous}}},
		Lanes:   []Lane{{Name: "all", From: []string{DefaultStream, "open"}, Processor: got}},
	}
	g := start(t, config)
	for _, text := range []string{"no token\nstranger\n", "narrow\nstranger\n", "\nstranger\n"} {
		conn := dial(t, g.TCPAddr())
		send(t, conn, text)
		_, _ = io.ReadAll(conn)
	}
	known := dial(t, g.TCPAddr())
	send(t, known, "right\r\none\n")
	send(t, dial(t, g.TCPAddrOf("open")), "two\n")
	send(t, dial(t, g.TCPAddrOf("open")), "narrow\nthree\n")
	waitProcessed(t, g, 3)

	setTokens("another\n")
	if err := g.Reload(config); err != nil {
		t.Fatal(err)
	}
	send(t, known, "revoked\n")
	_, _ = io.ReadAll(known)
	if wantParts(t, got.String(), "one", "two", "three"); g.Stats().Received != 3 {
		t.Errorf("it took %s", got)
	}
}

func TestADeclaredCharsetIsDecoded(t *testing.T) {
	g, got := startListening(t, Config{})
	for _, c := range []struct{ path, contentType, body string }{
		{"/?format=lines", "text/plain; charset=ISO-8859-1", "T\xfcr\n"},
		{"/", `application/json;charset="windows-1252"`, "{\"a\":\"T\xfcr\"}"},
		{"/", "text/csv; header=present; Charset=UTF-16BE", "\x00a\x00\n\x00T\x00\xfc\x00r"},
		{"/?format=lines", "text/plain; charset=us-ascii", "Tür\n"},
		{"/write", "text/plain; charset=latin1", "T\xfcr v=1\n"},
	} {
		call(t, g, "POST", c.path, strings.NewReader(c.body), "Content-Type", c.contentType)
	}
	call(t, g, "POST", "/", strings.NewReader("{}"), "Content-Type", "text/plain; charset=ebcdic").want(t, 415, "charset")
	if _ = g.Close(); strings.Count(got.String(), `"Tür"`) != 5 {
		t.Errorf("got %s", got)
	}
}

func TestZstdFramesMayGrowAsFarAsMemoryAllows(t *testing.T) {
	g, _ := startListening(t, Config{MaxMemoryBytes: 32 << 20})
	encoder, _ := zstd.NewWriter(nil, zstd.WithSingleSegment(true))
	const skippable, hugeWindow = "\x50\x2a\x4d\x18\x02\x00\x00\x00hi", "\x28\xb5\x2f\xfd\x00\x98\x01\x00\x00"
	body := encoder.EncodeAll([]byte(numbered(0, 3000, 100)), encoder.EncodeAll([]byte("{}\n"), []byte(skippable)))
	call(t, g, "POST", "/", bytes.NewReader(body), "Content-Encoding", "zstd").want(t, 202, `"accepted":3001`)
	call(t, g, "POST", "/", strings.NewReader(string(body)+hugeWindow), "Content-Encoding", "zstd").want(t, 413, "--max-memory")
	call(t, g, "POST", "/", bytes.NewReader(body[:len(body)-1]), "Content-Encoding", "zstd").want(t, 400, "cut short")
}

// diskFile appends to a file of the fake disk.
type diskFile struct {
	io.Writer
	sync func() error
}

func (f diskFile) Sync() error { return f.sync() }

func TestAFileHasItsRecordsBeforeTheJournalLetsThemGo(t *testing.T) {
	for seed := range uint64(5) {
		synctest.Test(t, func(t *testing.T) {
			disk, lines := fakedisk.New(seed), numbered(0, 1000, 0)
			file, err := disk.Open("out/file", os.O_WRONLY|os.O_CREATE)
			if err != nil || disk.SyncDir("out") != nil {
				t.Fatal(err)
			}
			sink := filesink.New(diskFile{io.NewOffsetWriter(file, 0), file.Sync})
			sink.Syncs = true
			g := start(t, Config{DataDir: "d", disk: disk, Lanes: lanesOf(sink)})
			ingest(t, g, lines)
			time.Sleep(time.Second)
			if kept := disk.Crash().Get("out/file"); g.Stats().Lanes[0].Processed != 1000 || string(kept) != lines {
				t.Errorf("seed %d: a power cut left %d of %d bytes", seed, len(kept), len(lines))
			}
		})
	}
}

func TestWarningsAreLoggedUnlessTheProgramSaysOtherwise(t *testing.T) {
	byDefault, silenced := Config{}.withDefaults().Log, Config{Log: zerolog.Nop()}.withDefaults().Log
	if !byDefault.Warn().Enabled() || byDefault.Info().Enabled() || silenced.Error().Enabled() {
		t.Errorf("the levels are %v and %v", byDefault.GetLevel(), silenced.GetLevel())
	}
}
