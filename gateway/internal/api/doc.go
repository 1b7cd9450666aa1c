// Package api is the gateway's HTTP interface: one table of routes, their handlers, and the metrics.
//
// Invariants:
//
//   - A route says which token it needs. One that says nothing needs a full token.
//   - The server charges each body and answer. Only a route that takes records reads its body itself.
//   - A handler that does not read a request's body abandons it, so that the client hears the answer.
//
// The package holds no lock and no state of its own.
package api
