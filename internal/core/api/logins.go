package api

import (
	"sync/atomic"

	"agentd/identity"
	"agentd/protocol"
)

var errLoginEnded = protocol.Refused.Errorf("the passphrase has been changed; give the new one")

// LogIn makes caller the principal whose key open returns, until the passphrase changes.
func (t *Table) LogIn(caller *Caller, open func() (*identity.Principal, error)) error {
	// This is read first, so that a passphrase which is replaced while open runs does not count.
	generation := t.passphrases.Load()
	principal, err := open()
	if err != nil {
		return err
	}
	caller.passphrase.Store(generation)
	caller.principal.Store(principal)
	return nil
}

// EndLogins takes the principal's authority from every connection but keep.
func (t *Table) EndLogins(keep *Caller) {
	t.ending.Lock()
	defer t.ending.Unlock()
	keep.passphrase.Store(t.passphrases.Load() + 1)
	t.passphrases.Add(1)
}

func (t *Table) loginEnded(c *Caller) bool {
	return c.Principal() != nil && c.passphrase.Load() < t.passphrases.Load()
}

// callerOf returns who makes a connection's next call. One whose login has ended is
// replaced and not changed, because its calls in progress rely on having the key.
func (t *Table) callerOf(connection *atomic.Pointer[Caller]) *Caller {
	if caller := connection.Load(); t.loginEnded(caller) {
		connection.CompareAndSwap(caller, new(Caller))
	}
	return connection.Load()
}
