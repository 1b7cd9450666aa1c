// Package web is the HTTP server behind Tidegate's routes.
//
// Invariants:
//
//   - Whatever a client keeps in memory by sending or reading slowly is charged to the readers' share, on every route.
//     Only a route that says so reads and charges a request's body itself.
//   - A client that waits for room in the share holds nothing meanwhile.
//   - When room is wanted, the client that has stalled the longest is cut off.
//   - Probes, and routes that are vital, are answered whatever the limits.
package web
