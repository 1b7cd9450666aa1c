// Package gateway takes records in over HTTP, TCP or a Go call, and runs a lane
// for each processor: a ring, a dispatcher and a ledger of its own.
//
// It only describes and wires up the packages below it:
//
//	api ──▶ intake ──▶ stream ──▶ lane ──▶ processor
//	                     └─ durable ─┘
//
// Invariants:
//
//   - Input is admitted in two phases. It is decoded and validated in reserved
//     memory, and then committed to every lane or to none.
//   - In each reading of each lane, received = processed + shed + pending.
//   - Rings, connections and requests together stay within one memory cap, and a
//     lane loses records to that cap only while it holds more than any other.
package gateway
