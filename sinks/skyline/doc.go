// Package skyline keeps the skyline of a sliding window: the records that no
// other record in the window beats. One point dominates another if it is no
// worse in any dimension and better in one; equal points both stay.
//
// A [Maintainer] is the algorithm, a [Processor] runs it on a stream of
// records, and a [Merger] joins the skylines of many processors from their deltas.
//
// Invariants:
//
//   - Only candidates are held: points that nothing which stays as long dominates.
//   - A candidate is on the skyline exactly when its last dominator has expired.
//   - While a [State] says that it is exact, it equals the skyline of all records of its window.
package skyline
