package diagnosis

import (
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/stats"
)

// Interval is the time between readings.
const Interval = time.Second

// Doctor diagnoses a gateway. It is safe for concurrent use.
type Doctor struct {
	started time.Time
	reserve func(bytes int) bool

	mu            sync.Mutex
	book          book
	last          Reading
	lanes         []*lane
	unstoredBytes map[string]int  // by stream, in its open episode
	lags          map[string]*lag // by source
}

// NewDoctor takes the first reading, whose counts are of earlier runs. reserve charges history to the memory cap.
func NewDoctor(first Reading, log zerolog.Logger, reserve func(bytes int) bool) *Doctor {
	d := &Doctor{started: first.At, reserve: reserve, book: book{log: log, now: first.At}, last: first, unstoredBytes: map[string]int{}, lags: map[string]*lag{}}
	for _, now := range first.Lanes {
		d.laneNamed(now.Name).turnTo(now, first.LaneSigns[now.Name])
	}
	return d
}

func (d *Doctor) laneNamed(name string) *lane {
	if i := slices.IndexFunc(d.lanes, func(l *lane) bool { return l.now.Name == name }); i >= 0 {
		return d.lanes[i]
	}
	d.lanes = append(d.lanes, &lane{alibis: map[string]alibi{}})
	return d.lanes[len(d.lanes)-1]
}

// Observe takes a reading. The last one ends all episodes.
func (d *Doctor) Observe(r Reading, last bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	b := &d.book
	b.turnTo(r.At)
	for _, now := range r.Lanes {
		d.laneNamed(now.Name).turnTo(now, r.LaneSigns[now.Name])
	}
	d.judgeIntake(&r)
	d.noteOverdue(&r)
	for _, l := range d.lanes {
		var rejected uint64
		for i, stream := range r.Streams {
			if l.signs.PushedBack && slices.Contains(l.now.From, stream.Name) {
				rejected += stream.Rejected - d.last.Streams[i].Rejected
			}
		}
		l.history.add(l.second(r.At, rejected), d.reserve)
		l.strain.record(&l.signs, rejected, time.Duration(r.At.UnixNano()))
		h := l.harm(rejected)
		d.blameBrokers(l, &h)
		if l.judgeJob(b, h) {
			h = harm{}
		}
		l.judgeLoad(b, h, r.MaxMemoryBytes)
		l.judgeRecords(b)
	}
	for _, source := range r.Sources {
		d.explainLag(source)
	}
	b.settle(last)
	d.last = r
}

// Diagnosis is as of the last reading.
func (d *Doctor) Diagnosis() stats.Diagnosis {
	d.mu.Lock()
	defer d.mu.Unlock()
	findings := d.book.findings()
	return stats.Diagnosis{Started: d.started.UTC(), At: d.book.now.UTC(), Summary: d.summary(findings), Findings: findings, Lanes: d.last.Lanes}
}

// History is a lane's seconds after a Unix time.
func (d *Doctor) History(lane string, after int64) []Second {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range d.lanes {
		if l.now.Name == lane {
			return slices.Clone(l.history.after(after))
		}
	}
	return nil
}
