package conns

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/memory"
)

const (
	// Open connections may take this part of the memory cap.
	openPart = 2
	// A guest has this long for its request and the answer.
	guestTime = 5 * time.Second
)

// Limit is shared by the listeners of one process.
type Limit struct {
	maxOpen int
	cause   string // of maxOpen
	budget  *memory.Budget
	log     zerolog.Logger

	open, bytes, turnBytes atomic.Int64
	dearestBytes           atomic.Int64 // of a connection, over all listeners

	mu        sync.Mutex
	guests    []*Conn // oldest first
	maxGuests int
}

// NewLimit allows maxOpen connections, or as many as files has for senders.
func NewLimit(maxOpen int, files Files, budget *memory.Budget, log zerolog.Logger) *Limit {
	l := &Limit{maxOpen: maxOpen, cause: "--max-connections", budget: budget, log: log, maxGuests: files.guests}
	if files.senders < maxOpen {
		l.maxOpen, l.cause = files.senders, "the limit on open files (ulimit -n)"
	}
	return l
}

// Open is the number of connections, without guests.
func (l *Limit) Open() int { return int(l.open.Load()) }

// Bytes is what the connections are charged.
func (l *Limit) Bytes() int { return int(l.bytes.Load()) + int(l.turnBytes.Load()) }

// Most is how many connections are sure to fit, whichever listener they come to, and the setting that would allow more.
func (l *Limit) Most() (connections int, cause string) {
	if fit := l.budget.Pool.LimitBytes() / openPart / max(int(l.dearestBytes.Load()), 1); fit < l.maxOpen {
		return fit, "--max-memory"
	}
	return l.maxOpen, l.cause
}

func (l *Limit) admit(costBytes int) error {
	open, bytes := l.open.Add(1), l.bytes.Add(int64(costBytes))
	var err error
	if open > int64(l.maxOpen) {
		err = fmt.Errorf("connection refused: %d are open, all that %s allows", l.maxOpen, l.cause)
	} else if bytes > int64(l.budget.Pool.LimitBytes()/openPart) || !l.budget.Reserve(costBytes) {
		err = fmt.Errorf("connection refused: the %d that are open use their half of --max-memory", open-1)
	}
	if err != nil {
		l.uncount(costBytes)
	}
	return err
}

func (l *Limit) uncount(costBytes int) {
	l.open.Add(-1)
	l.bytes.Add(-int64(costBytes))
}

func (l *Limit) addGuest(c *Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.guests) == l.maxGuests {
		_ = l.guests[0].Conn.Close()
		l.guests = l.guests[1:]
	}
	l.guests = append(l.guests, c)
	c.expiry.Store(time.AfterFunc(guestTime, func() { _ = c.Conn.Close() }))
}

func (l *Limit) removeGuest(c *Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.guests = slices.DeleteFunc(l.guests, func(other *Conn) bool { return other == c })
}
