// Package loadgen makes load, and measures what becomes of it.
//
// A [Load] is [Steps] from a [Wave], or a trace. [Send] plays one against any
// endpoint. [Simulate] plays it through the gateway's own ring and dispatcher
// on a virtual clock, and [Live] through a real gateway on loopback.
// [MakePlan] finds the capacity that it needs.
//
// A simulation depends on its scenario alone, so it always gives the same result.
package loadgen
