package skyline

import "slices"

// Stats are a processor's counts. They stand beside the ledger, where all these records are processed.
type Stats struct {
	Size       int               `json:"size"`
	Candidates int               `json:"candidates"`
	Exact      bool              `json:"exact"`
	Skipped    map[string]uint64 `json:"skipped"`     // by the field that was missing or unusable
	Skewed     uint64            `json:"skewed"`      // dated ahead of the clock
	Expired    uint64            `json:"expired"`     // older than the window when they came
	OverMemory uint64            `json:"over_memory"` // left out for lack of memory
	Sent       uint64            `json:"sent"`        // that the coordinator has confirmed
}

// Stats reads the counts.
func (p *Processor) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	stats := p.counts
	stats.Size, stats.Candidates, stats.Exact = p.maintainer.size, p.maintainer.Candidates(), p.exact
	stats.Skipped = map[string]uint64{}
	for i, name := range p.reader.names {
		stats.Skipped[name] += p.skipped[i]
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
