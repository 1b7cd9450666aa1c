package diagnosis

import (
	"fmt"
	"time"

	"github.com/tidegate/tidegate/ratecontrol"
)

const (
	jobFamily = "job"
	// How long an episode stays open once the job answers again.
	recoveredQuiet = 3 * time.Second
	// A lane learns a new job by single calls, so its first records wait for about two answers before their own.
	answersPerDeadline = 3
)

// outage is what is known of a job's open episode.
type outage struct {
	cause, remedy string
	harm          harm
	restarts      uint64
	slowest       time.Duration
	leastPending  uint64 // since the job came back
}

func (l *lane) jobSubject() subject { return subject{family: jobFamily, lane: l.now.Name} }

// judgeJob reports whether the job's state accounts for the harm.
func (l *lane) judgeJob(b *book, h harm) bool {
	e, o := b.find(l.jobSubject()), &l.outage
	if e == nil {
		*o = outage{}
	}
	o.restarts, o.slowest = o.restarts+l.now.Restarts-l.before.Restarts, max(o.slowest, l.signs.SlowestAnswer)
	code := l.jobTrouble()
	switch {
	case code != "":
		e, o.leastPending = l.note(b, jobFamily), l.now.Pending
		l.explainJob(e, code)
	case e == nil:
		return false
	case h.total() > 0 && l.now.Pending < o.leastPending: // it is working off what it missed
		e, o.leastPending = l.note(b, jobFamily), l.now.Pending
	}
	if e.Code == jobStalled {
		l.explainStall(e)
	}
	l.strain.forgetBefore(time.Duration(e.seenAt.UnixNano())) // no capacity would have helped with that load

	away, waiting := l.now.Job != ratecontrol.Healthy || l.signs.Program.Starting, uint64(l.now.Spooled)
	e.Cause, e.Remedy, e.quiet, e.blocks = o.cause, o.remedy, usualQuiet, away && e.Code != jobStarting
	switch {
	case away && code == "":
		e.Cause = "no record has come to try the job again; last, " + o.cause
	case away:
		waiting = l.now.Pending
	case e.Code == jobCrashing: // the next crash may be seconds away
		e.Cause += ", and is back"
	case e.Code == jobStalled:
		e.quiet, e.Cause = recoveredQuiet, "the job answers in time again; before that, "+o.cause
	default:
		e.quiet, e.Cause, e.Remedy = recoveredQuiet, "the job is back; before that, "+o.cause, "none is needed now"
	}
	if e.Code == jobRefusing { // the records are not to blame
		h.shed, l.refused = h.shed+l.refused, 0
	}
	o.harm.add(h)
	o.harm.writeTo(e, waiting)
	if e.Lost > 0 && e.Code != jobStalled && e.Code != jobStarting {
		_, size := mebibytes(float64(e.Lost) * l.strain.recordBytes)
		e.Remedy += "; --data-dir with --overflow spool would have kept all, in about " + size + " of disk"
	}
	return true
}

// throttles reports whether the job takes some requests and is too busy for the rest, which is overload and no outage.
func (l *lane) throttles() bool {
	admissions := 0
	for _, some := range l.admissions {
		admissions += some
	}
	return admissions > 1 && l.signs.Failure.Kind == "busy" // one is the end of an outage
}

// jobTrouble is a code, or empty.
func (l *lane) jobTrouble() string {
	tried := l.now.Pending > 0 || l.now.Received > l.before.Received || l.before.Pending > 0
	unwell := tried && l.signs.Unwell != ""
	switch failure := l.signs.Failure; {
	case l.now.Restarts > l.before.Restarts, l.outage.restarts > 0 && (unwell || l.signs.Program.Starting):
		return jobCrashing
	case l.signs.Program.Starting, unwell && l.wasStarting:
		return jobStarting
	case l.shedFor(ratecontrol.ShedUnconfirmed) > 0, unwell && l.signs.Unwell == ratecontrol.Stalled:
		return jobStalled
	case !unwell, l.throttles():
		return ""
	case failure.Denied:
		return jobDenied
	case failure.Kind == "unavailable" || failure.Kind == "no_answer":
		return jobDown
	case failure.Kind == "failed":
		return jobFailing
	}
	return jobRefusing
}

var jobRemedies = map[string]string{
	jobDown:     "start the job, or correct its address",
	jobFailing:  "see the job's own log",
	jobRefusing: "see why the job turns every request away",
	jobDenied:   "correct the sink's credentials; those in files are read again by themselves",
	jobStarting: "wait for it; senders that follow /readyz do",
	jobCrashing: "mend the program, whose standard error is in the log",
}

func (l *lane) explainJob(e *episode, code string) {
	o, program := &l.outage, l.signs.Program
	e.Code, o.remedy, e.Suggested.DeadlineSeconds = code, jobRemedies[code], 0
	switch code {
	case jobCrashing:
		o.cause, e.answer = fmt.Sprintf("the program ended %s, last with %s", counted(o.restarts, "time"), program.LastExit), program.LastWords
	case jobStarting:
		o.cause = "the program has not read its input yet"
	default:
		o.cause, e.answer = l.signs.Failure.Text, l.signs.Failure.Answer
	}
}

func (l *lane) explainStall(e *episode) {
	o := &l.outage
	o.cause, e.answer = "the job did not answer within T = "+span(l.now.DeadlineSeconds), ""
	o.remedy = "see why it hangs"
	if o.slowest > l.deadline()/2 {
		e.Suggested.DeadlineSeconds = enough(answersPerDeadline * max(o.slowest, l.deadline()).Seconds())
		o.cause = fmt.Sprintf("the job took %s to answer, and T is %s", roughly(o.slowest), span(l.now.DeadlineSeconds))
		o.remedy = fmt.Sprintf("T = %s would leave it time, unless it should not be so slow", span(e.Suggested.DeadlineSeconds))
	}
}
