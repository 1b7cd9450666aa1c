// Package skyline keeps the skyline of a sliding window: the records that no
// other record in the window beats. One point dominates another if it is no
// worse in any dimension and better in one; equal points both stay.
//
// A [Processor] keeps the skyline of a stream of records, and a [Merger] joins
// the skylines of many processors from their deltas.
//
// Invariants:
//
//   - Readers see whole steps only, and a [Watch] is ended rather than miss a change.
//   - Only candidates are held: records that nothing which stays as long dominates.
//   - While a [State] says that it is exact, it equals the skyline of all records of its window.
package skyline
