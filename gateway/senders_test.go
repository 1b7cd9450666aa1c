package gateway

import (
	"io"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidegate/tidegate/gateway/decode"
)

func sendOver(t *testing.T, network, addr string, pieces ...string) {
	t.Helper()
	conn, err := net.Dial(network, addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for _, piece := range pieces {
		if _, err := io.WriteString(conn, piece); err != nil {
			t.Fatal(err)
		}
	}
}

func TestEachFramingGivesWholeRecords(t *testing.T) {
	got, long := new(recorder), strings.Repeat("x", 9000)
	g := start(t, Config{Deadline: time.Minute, Gather: time.Millisecond, TCPAddr: "127.0.0.1:0", Lanes: []Lane{{Name: "all", Processor: got, From: []string{"events", "log"}}}, Streams: []Stream{
		{Name: "log", Format: decode.FormatSyslog, TCPAddrs: []string{"127.0.0.1:0"}, UDPAddrs: []string{"127.0.0.1:0"}},
	}})
	const head = "<14>1 - - - - - - "
	sendOver(t, "tcp", g.TCPAddr(), `{"message":"a"}`+"\x00"+`{"message":"b"}`+"\x00")
	sendOver(t, "tcp", g.TCPAddrOf("log"), "2", "1 "+head+"c\nd", "9018 "+head+long, head+"e\x00", "5 apples\n", "99 "+head+"cut")
	sendOver(t, "udp", g.UDPAddrOf("log"), head+"f\ng\n")
	eventually(t, "all has come", func() bool { return strings.Count(got.String(), "\n") == 7 && g.Stats().Invalid == 1 })
	for _, message := range []string{"a", "b", `c\nd`, long, "e", "5 apples", `f\ng`} {
		wantParts(t, got.String(), `"message":"`+message+`"}`)
	}
}

func TestEveryDatagramIsTakenOrCounted(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux counts the drops")
	}
	const sent = 2000
	g := start(t, Config{Deadline: time.Minute, Lanes: lanesOf(new(recorder)), Streams: []Stream{{Name: DefaultStream, UDPAddrs: []string{"127.0.0.1:0"}}}})
	sendOver(t, "udp", g.UDPAddrOf(DefaultStream), append(slices.Repeat([]string{numbered(0, 1, 8000)}, sent-1), "nonsense")...)
	eventually(t, "the counts add up", func() bool {
		s := g.Stats()
		return s.Received+s.Invalid+s.UDPDropped == sent
	})
}

func TestSendersGetAnswersThatTheyUnderstand(t *testing.T) {
	g, got := startListening(t, Config{MaxMemoryBytes: 64 << 20})
	wantParts(t, call(t, g, "GET", "/health", nil).body, `"status":"pass"`)
	call(t, g, "POST", "/write", strings.NewReader("m,t=a\tb s=\"C:\\new \xe9\",f=2 1")).want(t, 204)
	logs := func(resource, records string) answer {
		return call(t, g, "POST", "/v1/logs", strings.NewReader(`{"resourceLogs":[{"resource":{`+resource+`},"scopeLogs":[{"logRecords":[`+records+`]}]}]}`), "Content-Type", "application/json")
	}
	logs("", `{"traceId":"?","spanId":"AAAAAAAAAAE=","body":{"stringValue":"\\ud83d \ud83d\ud83d\ude00"}}`).want(t, 200)
	waitProcessed(t, g, 2)
	wantParts(t, got.String(), `"tags":{"t":"a\tb"},"fields":{"s":"C:\\new é","f":2.0}`, `{"body":"\\ud83d `+"\ufffd\U0001f600"+`","span_id":"0000000000000001"}`)

	if testing.Short() {
		return // the rest is tens of MiB
	}
	wide := `"attributes":[{"key":"k","value":{"stringValue":"` + strings.Repeat("v", 100_000) + `"}}]`
	logs(wide, strings.Repeat("{},", 299)+"{}").want(t, 200)
	logs(wide, strings.Repeat("{},", 2999)+"{}").want(t, 413)
	if s := g.Stats(); s.Received != 302 || s.RefusedRequests[413] != 1 {
		t.Errorf("%d received, and refused: %v", s.Received, s.RefusedRequests)
	}

	byName := []string{"Host", "gateway:7070", "Accept-Language", "*"}
	call(t, g, "GET", "/v1/stats", nil, byName...).want(t, 403)
	call(t, g, "GET", "/v1/stats", nil, append(byName, "Sec-Fetch-Mode", "cors")...).want(t, 200)
}
