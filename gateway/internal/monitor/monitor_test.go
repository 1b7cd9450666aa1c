package monitor

import (
	"testing"
	"time"
)

func TestProcessCPUTimeAdvances(t *testing.T) {
	before := processCPUTime()
	for giveUp := time.Now().Add(time.Minute); processCPUTime() <= before; {
		if time.Now().After(giveUp) {
			t.Fatal("a busy loop spent no CPU time")
		}
	}
}
