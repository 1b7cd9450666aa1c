package screen

import (
	"fmt"
	"testing"

	"github.com/tidegate/tidegate/ringbuf"
)

func splitOne(s *Screen, record string) *Piece {
	return &s.Split(ringbuf.Run{Lines: []byte(record + "\n"), Count: 1})[0]
}

func TestTheFirstConditionThatHoldsGivesTheRank(t *testing.T) {
	s, err := New(Rules{Priorities: []string{"level=error", "http.status >= 500", "id==12345678901234567890", "env!='dev'", "ms<1.5", "ok=false"}})
	if err != nil {
		t.Fatal(err)
	}
	for record, rank := range map[string]uint8{
		`{"Level":"ERROR","ms":0}`: 6, `{"http":{"status":500}}`: 5, `{"http":{"status":"503"}}`: 5, `{"http":{"status":499}}`: 0,
		`{"id":12345678901234567890}`: 4, `{"id":12345678901234567891}`: 0, `{"env":"prod"}`: 3, `{"env":"d\u0065v"}`: 0,
		`{"ms":1}`: 2, `{"ms":1.5}`: 0, `{"ms":""}`: 0, `{"ms":"-"}`: 0, `{"ms":"0x"}`: 0, `{"ok":false}`: 1, `{}`: 0,
	} {
		if got := splitOne(s, record).Class.Rank; got != rank {
			t.Errorf("%s has rank %d, want %d", record, got, rank)
		}
	}
	for _, text := range []string{"level", "=x", "level=", "level>warn"} {
		if _, err := New(Rules{Priorities: []string{text}}); err == nil {
			t.Errorf("%q passes as a condition", text)
		}
	}
}

func TestLargeKeysAreFoundAmongAMillion(t *testing.T) {
	s, _ := New(Rules{FairBy: "k"})
	var keys Keys
	for i := range 1_100_000 {
		name := fmt.Sprint(i)
		if i%11 == 0 {
			name = []string{"large", "large", "second"}[i/11%3]
		}
		if keys.Receive(splitOne(s, `{"k":"`+name+`"}`)); len(keys.byHash) > trackedKeys {
			t.Fatalf("%d keys are held", len(keys.byHash))
		}
	}
	if top := keys.Top(2); top[0].Name != "large" || top[0].Received < 66_000 || top[1].Name != "second" {
		t.Errorf("the top keys are %+v", top)
	}
}
