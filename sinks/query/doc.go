// Package query runs continuous SQL over streams of records.
//
// A query compiles to a graph of operators: selectors, which filter, window and aggregate; joins; and unnests.
// Rows pass between them as chunks of JSON. Each input of an operator has a scan, the work that needs no state:
// its filter, keys and values. All scans of a stream share one pass over each record, and equal filters and keys
// are worked out once. Chunks are scanned on all cores and then consumed in order, each graph by one core.
//
// Invariants:
//
//   - A window's rows are those of the same SQL over the records in that window.
//   - Rows and their order depend neither on the number of cores nor on where batches end.
//   - Operators get rows in order of time, but for late ones. A row that the watermark brings about is dated just before it.
//   - Counts, sums, means, deviations and quantiles weigh each record by its "_weight".
//   - A query that outgrows a limit is stopped with the reason, and the others go on.
//
// Locks, in order: the engine's; then those of the losses, the budget or the published status.
package query
