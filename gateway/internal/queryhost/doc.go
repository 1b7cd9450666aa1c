// Package queryhost ties a registry of queries into a gateway: a lane takes each stream to its queries,
// and each sink of a query has a lane that takes the rows to it.
//
// Invariants:
//
//   - The lane that feeds a stream's queries starts with the first of them, unless it keeps history.
//   - Queries that read several streams share one lane, so that their state and their place in each stream are saved together.
//   - A row is never shed for its deadline. It is lost only if its query no longer keeps it, which a lossless sink prevents.
//   - A sink's place in the rows is saved with the query, so after a crash rows may repeat, but none is skipped.
//
// Locks, in order: the host's; a stream's commit lock; a lane's.
package queryhost
