// Package query runs continuous SQL over a stream of records.
//
// An [Engine] finds the fields of all its queries in one pass over each record,
// and queries that group alike share the look-up of the group. A window is cut
// into panes, each with its own partial aggregates, so a record is added once however many windows hold it.
//
// Invariants:
//
//   - A window's rows are those of the same SQL over the records in that window.
//   - Counts, sums, means, deviations and quantiles weigh each record by its "_weight".
//   - A query that outgrows a limit is stopped with the reason, and the others go on.
package query
