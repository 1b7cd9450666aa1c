// Package conns counts open connections against a limit, the memory cap and the limit on open files.
//
// Invariants:
//
//   - A connection is charged for as long as it is open, and an HTTP connection also for its buffers while it has a turn.
//   - An HTTP connection for which there is no room is a guest: it gets one answer, so that probes always get through.
//   - Guests are few and short-lived, and a new one pushes out the oldest.
package conns
