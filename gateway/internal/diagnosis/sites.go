package diagnosis

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/sinks/skyline"
)

const (
	namedSites = 3
	// A skyline is not exact for a moment whenever a coordinator starts.
	inexactPatience = 5 * time.Second
)

// SiteDoctor diagnoses a coordinator. It is safe for concurrent use.
type SiteDoctor struct {
	started time.Time

	mu      sync.Mutex
	book    book
	live    int
	exact   bool
	exactAt time.Time // or when it last had a known cause not to be
}

// NewSiteDoctor returns one that has seen no site.
func NewSiteDoctor(now time.Time, log zerolog.Logger) *SiteDoctor {
	return &SiteDoctor{started: now, book: book{log: log, now: now}, exactAt: now}
}

// Observe takes a reading.
func (d *SiteDoctor) Observe(now time.Time, sites []skyline.SiteStatus, exact bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.book.turnTo(now)
	having := func(states ...string) []skyline.SiteStatus {
		return slices.DeleteFunc(slices.Clone(sites), func(s skyline.SiteStatus) bool { return !slices.Contains(states, s.State) })
	}
	d.live, d.exact = len(having("live")), exact
	if silent := having("silent", "missing"); len(silent) > 0 {
		e := d.note(siteSilent, silent[0].Site)
		e.blocks, e.Cause = true, fmt.Sprintf("nothing from %s for %s, so the skyline is not exact", names(silent), span(math.Ceil(silent[0].SilentSeconds)))
		e.Remedy, d.exactAt = "check the site and its link, or retire it with DELETE /v1/sites/NAME", now
	}
	if stopped := having("stopped"); len(stopped) > 0 {
		e := d.note(siteStopped, stopped[0].Site)
		e.Cause, e.Remedy = names(stopped)+" shut down, and no new records come from there", "start the site again, or retire it with DELETE /v1/sites/NAME"
	}
	if exact || d.live == 0 {
		d.exactAt = now
	} else if now.Sub(d.exactAt) >= inexactPatience {
		e := d.note(notExact, "")
		e.Cause, e.Remedy = "a site has shed records, lags, or has restarted or been retired", "see each site's findings; this passes one window after the last loss"
	}
	d.book.settle(false)
}

// note keeps one episode for all sites in a state, since there can be thousands.
func (d *SiteDoctor) note(code, firstSite string) *episode {
	e := d.book.note(subject{family: code})
	e.Source, e.quiet = firstSite, Interval/2
	return e
}

func names(sites []skyline.SiteStatus) string {
	var first []string
	for _, site := range sites[:min(len(sites), namedSites)] {
		first = append(first, site.Site)
	}
	if more := len(sites) - len(first); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(first, ", "), more)
	}
	return strings.Join(first, ", ")
}

// Diagnosis is as of the last reading.
func (d *SiteDoctor) Diagnosis() stats.Diagnosis {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := stats.Diagnosis{Started: d.started.UTC(), At: d.book.now.UTC(), Findings: d.book.findings()}
	switch {
	case len(d.book.open) > 0:
		all.Summary = summaryOf(all.Findings[0])
	case d.live == 0:
		all.Summary = stats.Summary{Tone: "idle", State: "Waiting", Detail: ": no site has reported yet; start a gateway with --upstream."}
	case d.exact:
		all.Summary = stats.Summary{Tone: "good", State: "Exact", Detail: ": the skyline covers every record of " + counted(uint64(d.live), "live site") + "."}
	default:
		all.Summary = stats.Summary{Tone: "idle", State: titles[notExact], Detail: ": the sites have yet to report a whole step."}
	}
	return all
}
