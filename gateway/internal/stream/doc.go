// Package stream commits records: it numbers them, dates their arrival, and hands them to the lanes that read the stream.
//
// Invariants:
//
//   - A commit reaches every lane of its stream or none, and all lanes see commits in one order.
//   - Only a lane that rejects can refuse a commit, and only one that has records for it.
//   - With a journal, no lane has a record before the disk does.
//   - Arrival times never go back, except for records that a broker has dated.
//
// Locks, in order: the append lock; the commit locks, in the order of the streams; a lane's lock; the watch list's.
package stream
