// Package console shares the process's standard output and error between sinks, their programs and the log.
//
// Invariants:
//
//   - Lines of different writers never mix.
//   - Nothing waits for the reader of standard error: lines that do not fit in its queue are dropped and counted.
package console
