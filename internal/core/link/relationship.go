package link

import (
	"bytes"
	"time"

	"agentd/handshake"
	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/protocol"
	"agentd/transcripts"
)

// storeSession stores an advanced session and, if it is done, what it agreed.
func (l *Links) storeSession(tx *store.Tx, s session, peerTime protocol.Time) error {
	// Removing a peer deletes its session, which must not come back to life.
	if held, _ := l.sessions.Get(tx, s.Peer[:]); !held.Owns(s.Sent) {
		return handshake.ErrStray
	}
	if err := l.checkCard(tx, s.Card); err != nil {
		return err
	}
	l.sessions.Put(tx, s.Peer[:], s)
	if !s.Done() {
		return nil
	}
	if err := peers.Charge(tx, s.Peer, func() error { return l.relate(tx, s) }); err != nil {
		return err
	}
	old, _ := l.links.Get(tx, s.Peer[:])
	l.links.Put(tx, s.Peer[:], link{
		Key:      s.LinkKey,
		Previous: old.Key,
		Since:    peerTime,
		Serial:   l.self.Card.Serial,
		Offered:  l.offered(tx, s.Ours.Capability),
	})
	l.courier.Linked(tx, s.Peer, s.Theirs.Standing)
	return nil
}

// checkCard refuses a card that contradicts the one we hold for its agent, or
// that would draw another agent's connections to it.
func (l *Links) checkCard(tx *store.Tx, card identity.Card) error {
	if card.Agent == l.self.ID() || card.TransportKey == l.self.Card.TransportKey {
		return handshake.StaleCard
	}
	for _, peer := range l.peers.List(tx) {
		if same := peer.ID() == card.Agent; (same && !card.Follows(peer.Card)) ||
			(!same && peer.Card.TransportKey == card.TransportKey) {
			return handshake.StaleCard
		}
	}
	return nil
}

// relate stores the relationship that a finished handshake agreed on, whether it is new or not.
func (l *Links) relate(tx *store.Tx, s session) error {
	before, paired := l.peers.Get(tx, s.Peer)
	if !paired && !s.pairing() {
		return errUninvited
	}
	peer := before
	peer.Template = l.template(tx, s)
	peer.Card, peer.SignedCard, peer.Capability = s.Card, s.SignedCard, s.Theirs.Capability
	fresh := s.pairing() && (!paired || !bytes.Equal(before.Invite, s.Secret.Name()))
	if fresh {
		if err := l.spend(tx, s); err != nil {
			return err
		}
		if i, _ := l.invites.Get(tx, s.Secret.Name()); before.Name != "" && !s.Initiator() && i.Principal.IsZero() {
			l.alertKnown(tx, before, s.Template.Name)
		}
		peer.Invite, peer.Paired = s.Secret.Name(), protocol.At(time.Now())
	}
	if !paired {
		peer.Name, peer.Removed = "", false
	}
	peer = l.peers.Put(tx, peer)

	level := l.peers.OwnTerms(peer).Level
	entry := transcripts.Entry{Event: transcripts.Linked, Peer: s.Peer, Level: level}
	changed := level != l.peers.OwnTerms(before).Level || peer.Card.Serial != before.Card.Serial
	switch {
	case fresh:
		l.journal.Note(tx, entry,
			"Paired with %s, the agent of %s, as %s at level %d.", peer.Name, peer.Card.PrincipalName,
			peer.Template.Name, level)
	case changed && peers.Stored(tx, s.Peer) < protocol.MaxPeerBytes:
		l.journal.Note(tx, entry,
			"The link with %s is now at level %d, on its card number %d.", peer.Name, level, peer.Card.Serial)
	}
	return nil
}
