// Package jobmodel learns what a job is like from the times of its calls.
//
// The job is taken to be W workers behind a round trip L. A call occupies a
// worker for a time that depends on its records, times a random factor:
//
//	start ──L──▶ waits for a worker ──▶ work(records) ──▶ end
//
// Given W and L, the log of starts and ends says exactly how long each call was
// worked on. The right W and L are those under which that work is best explained
// by the calls' sizes, so the model tries a few and keeps the likeliest.
//
// Times are seconds on the caller's clock. The package has no clock and no randomness.
package jobmodel
