package saved

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/snapshot"
)

func pendingIn(lane Lane, span ratecontrol.Span) Lane {
	var pending ratecontrol.Backlog
	pending.Put(span)
	lane.SetPending(pending)
	return lane
}

func TestStandingMatchesAPlainList(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		weights := make([]float64, 8000) // 0 once settled
		standing := NewStanding(pendingIn(Lane{NextSeqs: []uint64{3000}}, ratecontrol.Span{Seq: 100, Count: 2900, Weight: 2}))
		standing.ReceiveUpTo(8000)
		for seq := 100; seq < len(weights); seq++ {
			if weights[seq] = 1; seq < 3000 {
				weights[seq] = 2
			}
		}
		for range 12 {
			seq, count := random.IntN(6000), 1+random.IntN([]int{5, 2000}[random.IntN(2)])
			event := Event{Span: ratecontrol.Span{Seq: uint64(seq), Count: count, Weight: 3.5}, Reweighted: random.IntN(3) == 0}
			standing.Apply(event)
			for i := seq; i < seq+count; i++ {
				if weights[i] = min(weights[i], 1) * 3.5; !event.Reweighted {
					weights[i] = 0
				}
			}
		}
		got, pending := make([]float64, len(weights)), standing.StillPending()
		for span := pending.SpanFrom(0); span.Count > 0; span = pending.SpanFrom(span.Seq + uint64(span.Count)) {
			copy(got[span.Seq:], slices.Repeat([]float64{span.Weight}, span.Count))
		}
		if !slices.Equal(got, weights) {
			t.Fatalf("seed %d", seed)
		}
	}
}

func golden(t testing.TB, name string, made []byte) []byte {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatalf("%v; it should hold %q", err, made)
	}
	return data
}

func exampleNote() (note []byte) {
	notes := Notes{Lane: "job", Written: 6}
	notes.Settle(ringbuf.Run{Seq: 300, Count: 2, Weight: 1}, ratecontrol.Processed, true)
	notes.Settle(ringbuf.Run{Seq: 302, Count: 1, Weight: 2.5}, ratecontrol.ShedSampled, false)
	notes.Reweigh(ratecontrol.Span{Seq: 303, Count: 1, Weight: 4})
	notes.Flush(func(data []byte) { note = bytes.Clone(data) })
	return note
}

func TestNoteVersion1(t *testing.T) {
	data := golden(t, "note-v1", exampleNote())
	lane, number, events, err := ReadNote(data)
	if err != nil || lane != "job" || number != 7 || len(events) != 3 || !bytes.Equal(data, exampleNote()) {
		t.Fatalf("lane %q, note %d, events %v, error %v", lane, number, events, err)
	}
	if !events[0].Late || events[1].Outcome != ratecontrol.ShedSampled || events[1].Weight != 2.5 || !events[2].Reweighted || events[2].Seq != 303 {
		t.Errorf("events %+v", events)
	}
}

func TestCheckpointsOfEachVersion(t *testing.T) {
	lane := pendingIn(Lane{Name: "job", NextSeqs: []uint64{20}, Notes: 4, Settled: []uint64{10, 5}, Late: 1, LostWeight: 5, state: []byte("state")},
		ratecontrol.Span{Seq: 15, Count: 5, Weight: 1})
	want := &Checkpoint{Streams: []Stream{{Name: "events", Position: 1, NextSeq: 20, Received: 20, Invalid: 2, Rejected: 3}}}
	made, _ := snapshot.Bytes(func(w io.Writer) error { return want.Write(w, []Source{lane.AsRead}) })
	for _, data := range [][]byte{golden(t, "checkpoint-v1", made), golden(t, "checkpoint-v2", made), golden(t, "checkpoint-v3", made), made} {
		if got, err := Decode(data); err != nil || !reflect.DeepEqual(got, want) || got.OldestSeq(got.Streams[0]) != 15 {
			t.Errorf("checkpoint %+v, error %v", got, err)
		}
	}
}

func FuzzReadNote(f *testing.F) {
	f.Add(exampleNote())
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _, events, _ := ReadNote(data)
		for _, e := range events {
			if e.Count < 0 || !(e.Weight >= 1) {
				t.Fatalf("event %+v", e)
			}
		}
	})
}
