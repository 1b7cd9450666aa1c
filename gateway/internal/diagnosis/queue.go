package diagnosis

import "time"

// A rise of the backlog that is over so soon is a spike, once the backlog has been falling for spikeAftermath.
const spikeLength, spikeAftermath = 2 * time.Second, 5 * time.Second

// busySpell is a time in which an ideal queue is never empty, up to its highest backlog.
type busySpell struct {
	began, peakAt time.Duration
	peak          float64 // the backlog
	earlier       float64 // records that came before peakAt
}

// isSpike reports whether the spell's records came in a moment, and few have followed.
func (s busySpell) isSpike(now time.Duration) bool {
	return s.peakAt-s.began <= spikeLength && now-s.peakAt >= spikeAftermath
}

// arrivalRate is 0 if the records came at once.
func (s busySpell) arrivalRate() float64 {
	const atOnce = 200 * time.Millisecond
	if s.peakAt-s.began < atOnce {
		return 0
	}
	return s.earlier / (s.peakAt - s.began).Seconds()
}

// replay plays a load through an ideal queue that sheds nothing. It returns the worst spell that was over when
// more records came, and the last one.
func replay(load []Arrival, capacity float64) (worstOver, last busySpell) {
	var waiting, came float64
	for i, arrival := range load {
		if i > 0 {
			waiting -= capacity * (arrival.At - load[i-1].At).Seconds()
		}
		if waiting <= 0 {
			if last.peak > worstOver.peak {
				worstOver = last
			}
			last, waiting, came = busySpell{began: arrival.At}, 0, 0
		}
		if waiting += float64(arrival.Records); waiting > last.peak {
			last.peak, last.peakAt, last.earlier = waiting, arrival.At, came
		}
		came += float64(arrival.Records)
	}
	return worstOver, last
}

func peakBacklog(load []Arrival, capacity float64) float64 {
	over, last := replay(load, capacity)
	return max(over.peak, last.peak)
}

// leastCapacity is that with which no record of the load waits longer than so many seconds.
func leastCapacity(load []Arrival, wait float64) float64 {
	// Each step solves for the worst spell at the capacity so far, which no capacity can do with less than.
	capacity := 0.0
	for range 32 {
		worst, last := replay(load, capacity)
		if last.peak > worst.peak {
			worst = last
		}
		if worst.peak <= capacity*wait*1.001 {
			break
		}
		length := (worst.peakAt - worst.began).Seconds()
		capacity = (worst.peak + capacity*length) / (length + wait)
	}
	return capacity
}
