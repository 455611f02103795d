package courier

import (
	"cmp"
	"errors"
	"time"

	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/journal"
	"agentd/protocol"
	"agentd/transcripts"
)

// box seals a stored secret message to the peer. It is done at each transmission, because the box is bound
// to the message's id and the peer's sealing key may have changed.
func (s *sender) box(tx *store.Tx, sl slot) ([]byte, error) {
	_, m, err := s.journal.Message(tx, sl.index)
	if err != nil {
		return nil, err
	}
	peer, _ := s.peers.Get(tx, s.peer)
	m, err = m.Seal(func(content []byte) ([]byte, error) {
		return identity.Seal(peer.Card.SealingKey, protocol.SealContext(s.self.ID(), s.peer, sl.id), content)
	})
	if err != nil {
		return nil, err
	}
	return m.Encode()
}

// unbox decodes the message with that id in a, unseals it and checks its author.
func (c *Courier) unbox(
	a *arrival,
	id protocol.MessageID,
	encoded []byte,
) (m protocol.Message, sealed bool, err error) {
	if m, err = protocol.ParseMessage(encoded); err != nil || m.Void != "" {
		return m, false, err
	}
	if sealed = m.IsSealed(); sealed {
		m, err = m.Unseal(func(box []byte) ([]byte, error) {
			return c.self.Unseal(protocol.SealContext(a.peer, c.self.ID(), id), box)
		})
	}
	if err == nil && m.Signature != nil && !a.Headers.Principal.Signed(m.Statement(a.peer, c.self.ID()), m.Signature) {
		err = errors.New("the principal's signature is wrong")
	}
	return m, sealed, err
}

func (c *Courier) eraseLater(tx *store.Tx, index uint64, life time.Duration) {
	c.erasure(tx, protocol.At(time.Now()).Add(cmp.Or(life, protocol.SecretLife)), store.Number(index))
}

// erase removes a short-lived message once its time is up. One of ours is kept for as long as it is
// queued.
func (c *Courier) erase(tx *store.Tx, subject []byte) error {
	index := store.ParseNumber(subject)
	entry, _ := journal.At(tx, index).Entry()
	ref, ours := c.Locate(tx, entry.Message)
	if ours && entry.Event == transcripts.Sent && c.Status(tx, ref).State == protocol.Queued {
		c.eraseLater(tx, index, time.Hour)
	} else {
		inbox.Remove(tx, inbox.Item{Peer: entry.Peer, Lane: inbox.Silent, Index: index})
		c.journal.Erase(tx, index, "The content of a message was erased, its time being up.")
	}
	return nil
}
