package skyline

import "slices"

// Stats are a processor's counts. They stand beside the ledger, where all these records are processed.
type Stats struct {
	Size       int               `json:"size"`
	Candidates int               `json:"candidates"`
	Exact      bool              `json:"exact"`
	Skipped    map[string]uint64 `json:"skipped"`        // by the field that was missing or unusable
	Skewed     uint64            `json:"skewed"`         // dated ahead of the clock
	Expired    uint64            `json:"expired"`        // older than the window when they came
	OverMemory uint64            `json:"over_memory"`    // left out for lack of memory
	Screened   uint64            `json:"screened"`       // beaten before they queued, since the start
	Sent       uint64            `json:"sent"`           // that the coordinator has confirmed
	Link       *Link             `json:"link,omitempty"` // nil unless it is a site
}

// Link is how a site stands with its coordinator.
type Link struct {
	Site        string   `json:"site"`
	Protocol    Protocol `json:"protocol"`
	Connected   bool     `json:"connected"` // the last message was taken
	LastError   string   `json:"last_error,omitempty"`
	QueuedBytes int      `json:"queued_bytes"`
	HeldBack    int      `json:"held_back"` // records on its skyline that strong points beat for now
}

// Stats reads the counts.
func (p *Processor) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	stats := p.counts
	stats.Size, stats.Candidates, stats.Exact = p.maintainer.Size(), p.maintainer.Candidates(), p.exact
	stats.Screened = p.screen.beaten.Load()
	stats.Skipped = map[string]uint64{}
	for i, name := range p.reader.names {
		stats.Skipped[name] += p.skipped[i]
	}
	if o := p.outbox; o != nil {
		link := o.link
		link.Site, link.Protocol, link.QueuedBytes, link.HeldBack = o.site, o.protocol, o.queueBytes, len(o.filter.held)
		stats.Link = &link
	}
	return stats
}

// Dimensions are the fields that are compared.
func (b *board) Dimensions() []Dimension { return slices.Clone(b.spec.Dimensions) }

// CheckFields fails if a dimension or the time field has been in no record, and lists the fields that were.
func (p *Processor) CheckFields() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reader.fields.Check()
}
