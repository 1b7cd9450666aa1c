//go:build unix

package main

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

var storedLine = regexp.MustCompile(`\{"id":(\d+),"level":"(\w+)","route":"(.*)","status":(\d+),"ms":(.*)\}`)

// bareWriters store a batch that is rendered ahead, in the server's own form, with as little work as can be.
var bareWriters = map[string]func(s *realServer, table, lines string) (write func()){
	"clickhouse": func(s *realServer, table, lines string) func() {
		return func() { s.mustCall("POST", "/?query=INSERT+INTO+"+table+"+FORMAT+JSONEachRow", lines) }
	},
	"postgres": func(s *realServer, table, lines string) func() {
		rows := storedLine.ReplaceAllString(lines, "$1\t$2\t$3\t$4\t$5")
		conn, err := pgconn.Connect(s.t.Context(), s.postgresURL())
		return func() {
			if err == nil {
				_, err = conn.CopyFrom(s.t.Context(), strings.NewReader(rows), "COPY "+table+" FROM STDIN")
			}
			if err != nil {
				s.t.Fatal(err)
			}
		}
	},
	"influxdb": func(s *realServer, table, lines string) func() {
		points, round := storedLine.ReplaceAllString(lines, `events id=$1,level="$2",route="$3",status=$4,ms=$5 @$1`), 0
		return func() {
			round++ // or the points would only replace those before
			s.mustCall("POST", "/write?db="+table, strings.ReplaceAll(points, "@", fmt.Sprint(round)))
		}
	},
	"opensearch": func(s *realServer, table, lines string) func() {
		bulk := storedLine.ReplaceAllString(lines, `{"create":{}}`+"\n$0")
		return func() { s.mustCall("POST", "/"+table+"/_bulk?filter_path=errors", bulk) }
	},
}

// BenchmarkStoresAgainstABareLoop offers the gateway twice what the best fixed batch size stores.
func BenchmarkStoresAgainstABareLoop(b *testing.B) {
	const firstID, turn = 1_000_000, 2 * time.Second
	for _, store := range stores {
		b.Run(store.name, func(b *testing.B) {
			startWarm := func() *realServer { // anew for each turn, so that none pays for the merges of the one before
				s := store.start(b)
				store.create(s, "warm")
				write := bareWriters[store.name](s, "warm", storedLines(firstID, 5000))
				for range 100 { // a JVM has yet to compile itself
					write()
				}
				return s
			}
			best := 0.0
			for _, size := range []int{2000, 20_000, 100_000} {
				s := startWarm()
				store.create(s, "bare")
				write, rate := bareWriters[store.name](s, "bare", storedLines(firstID, size)), 0.0
				for _, length := range []time.Duration{turn, 2 * turn} {
					began, rows := time.Now(), 0
					for ; time.Since(began) < length; rows += size {
						write()
					}
					rate = float64(rows) / time.Since(began).Seconds()
				}
				best = max(best, rate)
				s.stop(syscall.SIGKILL)
			}
			s := startWarm()
			store.create(s, "gated")
			g := serve(b, store.sink(s, "gated")...)
			conn, err := net.Dial("tcp", g.TCP)
			if err != nil {
				b.Fatal(err)
			}
			defer conn.Close()
			go func() {
				const chunk = 1000
				lines, began := []byte(storedLines(firstID, chunk)), time.Now()
				for sent, err := 0.0, error(nil); err == nil; sent += chunk {
					time.Sleep(time.Duration(sent/(2*best)*float64(time.Second)) - time.Since(began))
					_, err = conn.Write(lines)
				}
			}()
			time.Sleep(turn)
			before, began := g.stats(b).Lanes[0].Processed, time.Now()
			time.Sleep(2 * turn)
			lane := g.stats(b).Lanes[0]
			b.Logf("batches of %v records, %v at once; shed: %v", lane.BatchRecords, lane.Concurrency, lane.Shed)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(best, "bare-rows/s")
			b.ReportMetric(float64(lane.Processed-before)/time.Since(began).Seconds()/best, "gateway/bare")
		})
	}
}
