// Package diagnosis turns a reading a second into findings: what went wrong, when, to how many records, and what would help.
//
// It has no clock and no goroutine, so a test can play an hour in a moment.
//
// Invariants:
//
//   - A record that a lane sheds while the gateway runs counts in exactly one finding of that lane or of its source.
//   - An episode is logged once when it begins and once when it ends, without the job's own answer, which may repeat a record.
//   - Memory is bounded: an hour of figures and a few thousand arrivals for each lane, and the last hundred episodes.
package diagnosis
