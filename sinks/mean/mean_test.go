package mean_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/mean"
)

// lane calls a Mean as a gateway's lane does.
type lane struct {
	mean       *mean.Mean
	size, step int
	window     []ringbuf.Run // one record each
	nextSeq    uint64
}

func newLane(t testing.TB, out io.Writer, size, step int) *lane {
	t.Helper()
	m, err := mean.New("x", out)
	if err != nil {
		t.Fatal(err)
	}
	return &lane{mean: m, size: size, step: step}
}

func (l *lane) batch(values ...string) *ringbuf.Batch {
	batch := &ringbuf.Batch{}
	for _, value := range values {
		batch.Runs = append(batch.Runs, ringbuf.Run{Lines: []byte(`{"x":` + value + "}\n"), Count: 1, Seq: l.nextSeq})
		l.nextSeq++
	}
	return batch
}

func (l *lane) process(batch *ringbuf.Batch) error {
	l.mean.SeeWindow(sinks.Window{Records: &ringbuf.Batch{Runs: l.window}, Size: l.size, Step: l.step})
	if err := l.mean.Process(context.Background(), batch); err != nil {
		return err
	}
	l.window = last(append(l.window, batch.Runs...), l.size)
	return nil
}

func last[T any](items []T, count int) []T { return items[max(len(items)-count, 0):] }

type flakyWriter struct {
	bytes.Buffer
	broken bool
}

var errBroken = errors.New("broken")

func (w *flakyWriter) Write(data []byte) (int, error) {
	if w.broken {
		return 0, errBroken
	}
	return w.Buffer.Write(data)
}

func plainLine(values []string) string {
	sum, count := 0, 0
	for _, value := range values {
		if number, err := strconv.Atoi(strings.Trim(value, `"`)); err == nil {
			sum, count = sum+number, count+1
		}
	}
	text := []byte("null")
	if count > 0 {
		text, _ = json.Marshal(float64(sum) / float64(count))
	}
	return fmt.Sprintf(`{"field":"x","mean":%s,"count":%d}`+"\n", text, count)
}

func TestAgainstAPlainModel(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		out := &flakyWriter{}
		l := newLane(t, out, random.IntN(12), 1+random.IntN(5))
		var window []string
		var want strings.Builder
		confirmed := 0
		for range 40 {
			if random.IntN(5) == 0 { // memory pressure
				kept := random.IntN(l.size + 1)
				l.window, window = last(l.window, kept), last(window, kept)
			}
			values := make([]string, 1+random.IntN(15))
			for i := range values {
				values[i] = []string{strconv.Itoa(random.IntN(200) - 100), "null", `"5"`}[random.IntN(4)%3]
			}
			batch := l.batch(values...)
			out.broken = random.IntN(4) == 0
			err := l.process(batch)
			if out.broken = false; errors.Is(err, errBroken) {
				if random.IntN(2) == 0 {
					continue // shed instead of retried
				}
				err = l.process(batch)
			}
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			for _, value := range values {
				window = last(append(window, value), l.size)
				if confirmed++; confirmed%l.step == 0 {
					want.WriteString(plainLine(window))
				}
			}
			if out.String() != want.String() {
				t.Fatalf("seed %d: got\n%swant\n%s", seed, out, &want)
			}
		}
	}
}

func TestHugeValues(t *testing.T) {
	const largest = "1.7976931348623157e+308"
	for _, c := range []struct{ values, wantMean string }{
		{"1e300 -3e299 1e17 1 2 3 6", "3"},
		{strings.Repeat(largest+" ", 5), largest},
		{"0 1e308 1e308 -1e308 -1e308", "0"},
		{"1e308 1e308 1e308 1e-300 1e-300 1e-300 1e-300", "1e-300"},
	} {
		var out bytes.Buffer
		l := newLane(t, &out, 4, 1)
		if err := l.process(l.batch(strings.Fields(c.values)...)); err != nil {
			t.Fatal(err)
		}
		if !strings.HasSuffix(out.String(), `"mean":`+c.wantMean+`,"count":4}`+"\n") {
			t.Errorf("%s: want a last mean of %s, got\n%s", c.values, c.wantMean, &out)
		}
	}
}

func TestLongOutputIsComplete(t *testing.T) {
	var out bytes.Buffer
	l := newLane(t, &out, 1, 1)
	if err := l.process(l.batch(slices.Repeat([]string{"4"}, 5000)...)); err != nil {
		t.Fatal(err)
	}
	if out.String() != strings.Repeat(plainLine([]string{"4"}), 5000) {
		t.Errorf("got %d lines, want 5000 alike", strings.Count(out.String(), "\n"))
	}
}

func TestNewRejectsABadPath(t *testing.T) {
	if _, err := mean.New("", io.Discard); err == nil {
		t.Error("an empty path was accepted")
	}
}

func BenchmarkRecordByWindowSize(b *testing.B) {
	for _, size := range []int{10, 100_000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			l := newLane(b, io.Discard, size, 1)
			batch := l.batch(slices.Repeat([]string{"12.5"}, 1000)...)
			l.mean.SeeWindow(sinks.Window{Size: size, Step: 1})
			b.ReportAllocs()
			for b.Loop() {
				if err := l.mean.Process(b.Context(), batch); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch.Len()), "ns/record")
		})
	}
}
