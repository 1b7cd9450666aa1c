package journal_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/journal/fakedisk"
)

// promises is what a journal has told its user, over several lives.
type promises struct {
	acknowledged map[uint64]string
	refused      map[string]bool
	nextSeq      uint64
	trimmedBelow uint64
	requests     int
	checkpoint   int
}

func (p *promises) work(t *testing.T, j *journal.Journal, random *rand.Rand) {
	for step := range 12 {
		for range 1 + random.IntN(3) {
			p.requests++
			records := []string{fmt.Sprint(p.requests, "a"), fmt.Sprint(p.requests, "b"), fmt.Sprint(p.requests, "c")}
			j.Note([]byte("note"))
			seq, err := put(j, records...)
			if err != nil {
				p.refused[records[0]] = true
				continue
			}
			if seq < p.nextSeq {
				t.Fatalf("sequence number %d was used again", seq)
			}
			for i, record := range records {
				p.acknowledged[seq+uint64(i)] = record
			}
			p.nextSeq = seq + 3
		}
		synctest.Wait()
		if step%4 == 3 {
			if j.SaveCheckpoint(t.Context(), holding(strconv.Itoa(p.requests))) == nil {
				p.checkpoint = p.requests
			}
			p.trimmedBelow = max(p.trimmedBelow, p.nextSeq-min(p.nextSeq, uint64(random.IntN(3)*12)))
			j.Trim(j.Position(), p.trimmedBelow)
		}
	}
}

func (p *promises) check(t *testing.T, j *journal.Journal, refusalsHold bool) {
	records := readAll(t, j)
	for seq, record := range p.acknowledged {
		if seq >= p.trimmedBelow && records[seq] != record {
			t.Fatalf("record %d is %q, acknowledged as %q", seq, records[seq], record)
		}
	}
	for _, record := range records {
		if refusalsHold && p.refused[record] {
			t.Fatalf("refused record %q is in the log", record)
		}
	}
	if len(records)%3 != 0 {
		t.Fatalf("part of a request is in the log: %v", records)
	}
	data, err := j.LoadCheckpoint()
	must(t, err)
	if got, _ := strconv.Atoi(string(data)); got < p.checkpoint {
		t.Fatalf("checkpoint %d was saved, but %q loaded", p.checkpoint, data)
	}
}

// A burst without end is a power cut at that call.
func TestNothingAcknowledgedIsLostWhicheverCallFails(t *testing.T) {
	seeds := uint64(4)
	if testing.Short() {
		seeds = 1
	}
	for _, burst := range []int{1, 2, 3, 7, math.MaxInt} {
		for seed := range seeds {
			for nth, reached := 1, true; reached; nth++ {
				synctest.Test(t, func(t *testing.T) {
					defer func() {
						if t.Failed() {
							t.Logf("seed %d, %d failures from call %d", seed, burst, nth)
						}
					}()
					reached = failAndCrash(t, seed, nth, burst)
				})
			}
		}
	}
}

func failAndCrash(t *testing.T, seed uint64, nth, burst int) (reached bool) {
	disk, random := fakedisk.New(seed<<32+uint64(nth)), rand.New(rand.NewPCG(seed, 1))
	p := promises{acknowledged: map[uint64]string{}, refused: map[string]bool{}}
	for range 2 {
		disk.FailCalls(nth, burst)
		if j, err := journal.Open(options(disk)); err == nil {
			t.Cleanup(func() { j.Close() })
			p.work(t, j, random)
		}
		reached = reached || disk.Calls() >= nth
		disk = disk.Crash()
		j := open(t, options(disk))
		p.check(t, j, burst <= 2) // longer bursts also defeat both ways of taking a write back
		disk = disk.Crash()
	}
	return reached
}
