package conns

const (
	// fixedFiles are for guests, listeners, journals, pipes and brokers' clients.
	fixedFiles = 256
	guestPart  = 4
)

// Files is how the limit on open files is shared, so that senders never take those which sinks and journals need.
type Files struct {
	// Calls is how many each lane may make at once.
	Calls           int
	senders, guests int
}

// ShareFiles gives each lane up to wantedCalls, and senders the rest, which is at least half.
func ShareFiles(limit, lanes, wantedCalls int) Files {
	const leastCalls = 2 // one would mean that order matters
	fixed := min(fixedFiles, limit/4)
	calls := max(min(wantedCalls, (limit/2-fixed)/max(lanes, 1)), leastCalls)
	return Files{Calls: calls, senders: max(limit-fixed-calls*lanes, 1), guests: max(fixed/guestPart, 1)}
}
