// Package durable is the data folder: a journal for each stream, checkpoints of the whole gateway, and recovery from both.
//
// Invariants:
//
//   - A stream keeps its number for as long as the folder exists, even if it leaves the settings.
//   - The journals keep all that the newest two checkpoints need, so a damaged one costs nothing.
//   - Recovery writes nothing until it has succeeded, so a refusal leaves the folder as it was.
//   - Checkpoints never overlap, and intake goes on during one.
//
// Locks, in order: the checkpoint lock; then either those of streams and lanes, or the store's own.
package durable
