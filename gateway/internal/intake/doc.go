// Package intake turns bytes into committed records, for every listener and source.
//
// Invariants:
//
//   - Memory is reserved before it is used, within a quota that leaves the lanes the rest of the cap.
//   - A request is decoded and validated whole, and then committed whole or not at all.
//   - A TCP connection or a source that cannot commit waits, and reads nothing meanwhile.
//
// The package holds no lock of its own.
package intake
