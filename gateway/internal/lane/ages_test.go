package lane

import (
	"testing"
	"time"
)

func TestOldestAgeIsForgottenWithinASecond(t *testing.T) {
	const ms = time.Millisecond
	var oldest oldestAge
	oldest.add(100*ms, 9*ms)
	oldest.add(200*ms, 3*ms)
	oldest.add(700*ms, 5*ms)
	for _, want := range []struct{ now, age time.Duration }{{900 * ms, 9 * ms}, {1100 * ms, 5 * ms}, {2000 * ms, 0}} {
		if got := oldest.read(want.now); got != want.age {
			t.Errorf("at %v the oldest age is %v, want %v", want.now, got, want.age)
		}
	}
}
