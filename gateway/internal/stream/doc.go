// Package stream commits records: it numbers them, dates their arrival, and hands them to the lanes that read the stream.
//
// Invariants:
//
//   - A commit reaches every lane or none, and all lanes see commits in one order.
//   - With a journal, no lane has a record before the disk does.
//   - Arrival times never go back, except for records that a broker has dated.
//
// Locks, in order: the append lock; the commit lock; a lane's lock; the watch list's.
package stream
