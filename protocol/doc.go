// Package protocol defines what agentd daemons say to each other.
//
// Start with [Envelope], the signed JSON-RPC frame that everything travels in.
// Its body is encrypted under a [LinkKey] and holds either a [Run] of numbered
// messages or the [Receipt] that settles them. [Parse] checks an envelope's
// shape and [Unverified.Verify] its signature; there is no other way to get an
// Envelope out of a peer's bytes.
//
// The package touches no disk, network or clock. docs/protocol.md is its
// specification.
package protocol
