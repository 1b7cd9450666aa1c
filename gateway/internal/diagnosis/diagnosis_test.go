package diagnosis

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"
)

func TestTheManualListsEveryCode(t *testing.T) {
	page, err := os.ReadFile("../../../docs/how-to/troubleshoot.md")
	if err != nil {
		t.Fatal(err)
	}
	for code := range titles {
		if !strings.Contains(string(page), "| `"+code+"` |") {
			t.Errorf("it lacks %s", code)
		}
	}
}

// Every stretch of the load must be done within its own length and the wait.
func TestLeastCapacityEqualsBruteForce(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		load, wait := make([]Arrival, 1+random.IntN(60)), 0.05+random.Float64()
		for i := range load {
			load[i] = Arrival{load[max(i-1, 0)].At + time.Duration(random.ExpFloat64()*2e8), 1 + int(random.ExpFloat64()*50)}
		}
		want := 0.0
		for first := range load {
			records := 0
			for _, last := range load[first:] {
				records += last.Records
				want = max(want, float64(records)/((last.At-load[first].At).Seconds()+wait))
			}
		}
		if got := leastCapacity(load, wait); got > want*1.0001 || got < want*0.998 {
			t.Errorf("seed %d: %v, want %v", seed, got, want)
		}
	}
}

func TestAHistoryWithNoMemoryStaysShort(t *testing.T) {
	var h history
	for at := range int64(1000) {
		h.add(Second{At: at}, func(int) bool { return false })
	}
	if len(h) != secondsAtOnce || len(h.after(997)) != 2 {
		t.Errorf("%d seconds are kept, the last of them %+v", len(h), h[len(h)-1])
	}
}
