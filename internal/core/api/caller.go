package api

import (
	"sync/atomic"

	"agentd/client"
	"agentd/identity"
	"agentd/protocol"
)

// A Caller is one connection. Authority belongs to it, and ends with it.
type Caller struct {
	principal atomic.Pointer[identity.Principal]
	mandate   atomic.Pointer[protocol.MandateID]
	delegate  identity.Authority
	// passphrase is how often that had been changed when the caller gave it.
	passphrase atomic.Uint64
}

// Principal returns the principal's key if the caller has unlocked it. In an
// operation that is for the principal and not delegable, it is never nil.
func (c *Caller) Principal() *identity.Principal { return c.principal.Load() }

// Role returns the caller's authority.
func (c *Caller) Role() client.Role {
	if c.mandate.Load() != nil {
		return client.Worker
	}
	if c.Principal() != nil {
		return client.Principal
	}
	if c.delegate != nil {
		return client.Delegate
	}
	return client.Agent
}

// Demote makes the caller a worker for good, unless it is one already.
func (c *Caller) Demote(mandate protocol.MandateID) {
	c.mandate.CompareAndSwap(nil, &mandate)
	c.principal.Store(nil)
}

// Mandate returns the id of a worker's mandate.
func (c *Caller) Mandate() protocol.MandateID { return *c.mandate.Load() }

// Authority returns what signs the caller's acts. In an operation that is for
// the principal, it is never nil.
func (c *Caller) Authority() identity.Authority {
	if p := c.Principal(); p != nil {
		return p
	}
	return c.delegate
}
