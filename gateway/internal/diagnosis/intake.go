package diagnosis

import (
	"strings"
)

// tally counts trouble at the door. It is nil for none.
func (b *book) tally(about subject, records uint64, cause string) *episode {
	if records == 0 {
		return nil
	}
	e := b.note(about)
	e.Records, e.Cause = e.Records+records, cause
	return e
}

func (d *Doctor) judgeIntake(r *Reading) {
	b, before := &d.book, &d.last
	for i, signs := range r.StreamSigns {
		name := r.Streams[i].Name
		if e := b.tally(subject{family: invalidInput, source: name}, signs.Invalid.Count, signs.Invalid.Cause); e != nil {
			e.effect, e.Remedy = counted(e.Records, "piece")+" of input skipped", "mend the sender, or give --format; --refused-to keeps each with the reason"
		}
		d.judgeDisk(r, subject{family: diskFull, source: name}, signs)
	}
	if e := b.tally(subject{family: requestsRefused}, r.TurnedAway.Count, r.TurnedAway.Cause); e != nil {
		e.effect, e.Remedy = counted(e.Records, "request")+" turned away", "see the senders' addresses in the log, and correct their settings"
	}
	if e := b.tally(subject{family: datagramsDropped}, r.UDPDropped-before.UDPDropped, "a UDP socket's buffer was full"); e != nil {
		e.Lost, e.effect, e.Remedy = e.Records, count(e.Records)+" lost", "send over TCP, or raise net.core.rmem_max"
	}
	for _, skipped := range []struct {
		records       uint64
		cause, remedy string
	}{
		{r.Queries.Undated - before.Queries.Undated, "the time of records could not be read", "check --time and --time-unit against the records"},
		{r.Queries.Skewed - before.Queries.Skewed, skewedCause, skewedRemedy},
	} {
		if e := b.tally(subject{family: skippedRecords, lane: "queries"}, skipped.records, skipped.cause); e != nil {
			e.Lost, e.effect, e.Remedy = e.Records, count(e.Records)+" left out", skipped.remedy
		}
	}
}

func (d *Doctor) judgeDisk(r *Reading, about subject, signs StreamSigns) {
	if d.book.find(about) == nil {
		d.unstoredBytes[about.source] = 0
	}
	cause, _, _ := strings.Cut(signs.Unstored.Cause, "; ") // the rest is advice to the sender
	if cause == "" {
		return
	}
	e := d.book.note(about)
	e.Records, e.Cause = e.Records+signs.Unstored.Count, cause
	const framing = 1.25
	d.unstoredBytes[about.source] += signs.UnstoredBytes
	more := framing * float64(d.unstoredBytes[about.source])
	_, size := mebibytes(more)
	e.blocks, e.effect, e.Remedy = true, counted(e.Records, "record")+" turned away or held back", "check the disk of --data-dir; the records need "+size
	if strings.Contains(cause, "--max-disk") {
		e.Suggested.MaxDiskBytes, size = mebibytes(float64(r.Disk.MaxBytes) + more*float64(len(r.Streams))) // which share it evenly
		e.Remedy = "let the sinks catch up; --max-disk " + size + " would have taken all"
	}
}
