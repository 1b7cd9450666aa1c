// Package lane runs one processor: a ring, a dispatcher, a ledger, and the gateway's only delivery loop.
//
// Records come in through an [Input], one for each stream that the lane reads. They keep their stream's sequence numbers.
//
// Invariants:
//
//   - In each reading, received = processed + shed + pending.
//   - The processor is never called with the lane's lock held, except for Missed.
//   - A lane that rejects or spools never sheds a record for its deadline.
//
// Locks, in order: the turn of a serial lane; the commit lock of a stream, which guards that stream's
// Input; the lane's lock; the locks of an outlet. The memory budget is never asked for room under the lane's lock.
package lane
