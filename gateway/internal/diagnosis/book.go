package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/stats"
)

const (
	keptEpisodes = 100
	// An episode ends when its trouble has not been seen for so long, so that a load with a rhythm makes one and not many.
	usualQuiet = 10 * time.Second
)

// subject is what an episode is about. Troubles of one family share an episode, whose code can change as more is known.
type subject struct{ family, lane, source string }

type episode struct {
	stats.Finding
	subject subject
	answer  string // the job's own words
	effect  string // on the records
	blocks  bool   // nothing gets through
	seenAt  time.Time
	quiet   time.Duration
	logged  bool
}

// book is the episodes.
type book struct {
	log         zerolog.Logger
	now, before time.Time // this reading and the last
	open, ended []*episode
}

func (b *book) turnTo(now time.Time) { b.before, b.now = cmp.Or(b.now, now), now }

func (b *book) find(about subject) *episode {
	if i := slices.IndexFunc(b.open, func(e *episode) bool { return e.subject == about }); i >= 0 {
		return b.open[i]
	}
	return nil
}

// note says that a trouble is there now, and returns its episode.
func (b *book) note(about subject) *episode {
	e := b.find(about)
	if e == nil {
		e = &episode{subject: about, quiet: usualQuiet}
		e.Code, e.Lane, e.Source, e.Began = about.family, about.lane, about.source, b.before.UTC()
		b.open = append(b.open, e)
	}
	e.seenAt = b.now
	return e
}

// settle follows a reading's notes. It ends the episodes that are over, or all of them.
func (b *book) settle(all bool) {
	b.open = slices.DeleteFunc(b.open, func(e *episode) bool {
		if !e.logged {
			e.logged = true
			b.write(e, "trouble began")
		}
		if !all && b.now.Sub(e.seenAt) < e.quiet {
			return false
		}
		e.Ended = new(e.seenAt.UTC())
		b.write(e, "trouble ended")
		b.ended = append(b.ended, e)
		return true
	})
	b.ended = slices.Delete(b.ended, 0, max(len(b.ended)-keptEpisodes, 0))
}

func (b *book) write(e *episode, event string) {
	level := zerolog.WarnLevel
	if e.isError() {
		level = zerolog.ErrorLevel
	}
	line := b.log.WithLevel(level)
	if e.Ended != nil {
		line = line.Stringer("lasted", e.Ended.Sub(e.Began).Round(time.Second))
	}
	if e.Lane != "" {
		line = line.Str("lane", e.Lane)
	}
	if e.Source != "" {
		line = line.Str("source", e.Source)
	}
	line.Str("code", e.Code).Uint64("records", e.Records).Uint64("lost", e.Lost).Msg(event + ": " + e.sentence(e.Cause))
}

func (e *episode) isError() bool { return e.Lost > 0 || e.blocks }

func (e *episode) sentence(cause string) string {
	text := titles[e.Code]
	if where := cmp.Or(e.Label, e.subject.lane, e.subject.source); where != "" {
		text += " (" + where + ")"
	}
	if text += ": " + cause; e.effect != "" {
		text += "; " + e.effect
	}
	return text + ". Remedy: " + e.Remedy + "."
}

func (e *episode) finding() stats.Finding {
	f := e.Finding
	f.Severity = stats.SeverityWarning
	if e.isError() {
		f.Severity = stats.SeverityError
	}
	if e.answer != "" {
		f.Cause += " (it said: " + e.answer + ")"
	}
	f.Text = e.sentence(f.Cause)
	return f
}

// findings puts a job that takes nothing ahead of all that follows from it, such as a full disk.
func (b *book) findings() []stats.Finding {
	rank := func(e *episode) int {
		switch {
		case e.Ended != nil:
			return 0
		case e.blocks && e.Lane != "":
			return 4
		case e.blocks:
			return 3
		case e.Lost > 0:
			return 2
		}
		return 1
	}
	episodes := slices.Concat(b.open, b.ended)
	slices.SortStableFunc(episodes, func(x, y *episode) int {
		return cmp.Or(rank(y)-rank(x), cmp.Compare(y.Lost, x.Lost), cmp.Compare(y.Records, x.Records), y.Began.Compare(x.Began))
	})
	all := make([]stats.Finding, len(episodes))
	for i, e := range episodes {
		all[i] = e.finding()
	}
	return all
}
