// Package ringbuf is a circular buffer of newline-terminated records that
// grows and shrinks while it is written and read.
//
// Records live in fixed-size segments, and the segments travel in a circle:
//
//	         Append                Take              Confirm
//	spare ────────────▶ waiting ─────────▶ in flight ─────────▶ window
//	  ▲  (idle, input)     │ Discard           │ Release           │
//	  │                 discard                │                   │
//	  └────────────────────┴───────────────────┴───────────────────┘
//
// Growing links spare segments into the circle and shrinking unlinks them;
// neither moves a record. Invariants:
//
//   - Each zone holds its records in sequence order.
//   - A segment is reused only when no zone and no [Batch] refers to it.
//   - Every byte that a ring holds, bookkeeping included, is charged to its [Pool].
//
// A [Ring] has no policy, no clock and no lock. A Pool may be shared by many
// goroutines, and a Batch may be read while its ring is in use elsewhere.
package ringbuf
