// Package ratecontrol decides what a lane sends, sheds and keeps ready, so
// that each record is processed within a deadline T or accounted for.
//
// A [Dispatcher] is a step function around a ring. It has no clock, no lock, no
// goroutine and no I/O: the caller passes the time in, which must never go
// back. A server and a simulator drive it alike:
//
//	records arrive     Offer
//	a call returns     Complete
//	after either, and at Wake: Next, until it returns nil
//
// Invariants, after every step:
//
//   - received = processed + shed + pending, in records.
//   - Each record is settled once, and [Config.Settled] hears of it.
//   - Calls start in arrival order; with MaxInFlight 1 they also end in it, but for a batch that keeps failing.
package ratecontrol
