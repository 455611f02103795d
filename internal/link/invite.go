package link

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/multiformats/go-multiaddr"

	"agentd/handshake"
	"agentd/internal/journal"
	"agentd/internal/store"
	"agentd/protocol"
	"agentd/tiers"
)

// An invite is our record of a code that our principal gave out.
type invite struct {
	Secret   handshake.Secret `json:"secret"`
	Template tiers.Template   `json:"template"`
	Expires  protocol.Time    `json:"expires"`
	// Holder is the first agent to prove the secret, and the only one who may.
	Holder protocol.ID `json:"holder,omitzero"`
	Spent  bool        `json:"spent,omitzero"`
}

// Invite records act, and returns the code that it authorizes.
func (l *Links) Invite(act journal.Act, secret handshake.Secret, template tiers.Template, expires protocol.Time) (string, error) {
	const addressesInCode = 6 // each makes the code longer, and mDNS finds the rest
	i := handshake.Invite{Agent: l.self.ID(), TransportKey: l.self.Card.TransportKey, Secret: secret}
	addresses := l.transport.Addresses()
	for _, address := range addresses[:min(len(addresses), addressesInCode)] {
		i.Addresses = append(i.Addresses, address.Bytes())
	}
	if len(i.Addresses) == 0 {
		return "", protocol.Refused.Errorf("nobody could reach this daemon, because it listens on no address; start it without --no-p2p")
	}
	code, err := i.Code()
	if err != nil {
		return "", err
	}
	return code, l.db.Update(func(tx *store.Tx) error {
		l.journal.Record(tx, act)
		l.invites.Put(tx, secret.Name(), invite{Secret: secret, Template: template, Expires: expires})
		return nil
	})
}

// admit decides whether to answer an announcement, and returns the invite that
// it uses, if any.
func (l *Links) admit(tx *store.Tx, a handshake.Announcement) (invite, error) {
	peer, paired := l.peers.Get(tx, a.Card.Agent)
	if len(a.Invite) == 0 {
		if !paired {
			return invite{}, errUninvited
		}
		return invite{}, nil
	}
	i, ok := l.invites.Get(tx, a.Invite)
	switch {
	case !ok || !a.Proves(i.Secret):
		return invite{}, handshake.UnknownInvite
	case paired && bytes.Equal(peer.Invite, a.Invite):
		return i, nil // the joiner missed our last step, and has begun again
	case i.Spent || (!i.Holder.IsZero() && i.Holder != a.Card.Agent):
		return invite{}, handshake.UsedInvite
	case protocol.At(time.Now()) > i.Expires:
		return invite{}, handshake.ExpiredInvite
	default:
		return i, nil
	}
}

// spend uses up our invite, if s came by one of ours.
func (l *Links) spend(tx *store.Tx, s session) error {
	if s.Initiator() {
		return nil
	}
	i, _ := l.invites.Get(tx, s.Secret.Name())
	if i.Spent || i.Holder != s.Peer {
		return handshake.UsedInvite
	}
	if protocol.At(time.Now()) > i.Expires {
		return handshake.ExpiredInvite
	}
	i.Spent = true
	l.invites.Put(tx, s.Secret.Name(), i)
	return nil
}

// Join records act and pairs with the maker of an invite. If ctx ends first,
// the daemon goes on trying by itself.
func (l *Links) Join(ctx context.Context, act journal.Act, i handshake.Invite, template tiers.Template) error {
	began := protocol.At(time.Now())
	if err := l.beginJoin(act, i, template); err != nil {
		return err
	}
	l.with(i.Agent, func(s *state) { s.attempts, s.due = 0, time.Time{} })
	l.bell.Ring()

	err := l.db.Watch(ctx, func(tx *store.Tx) (bool, error) {
		// Had both sides joined at once, the other invite may be the one that counted.
		if peer, paired := l.peers.Get(tx, i.Agent); paired && (bytes.Equal(peer.Invite, i.Secret.Name()) || peer.Paired > began) {
			return true, nil
		}
		if s, _ := l.sessions.Get(tx, i.Agent[:]); s.Failure != "" {
			return true, protocol.Refused.Errorf("%w", s.Failure)
		}
		return false, nil
	})
	l.turn.Lock() // the step that ended the wait has yet to finish its turn
	defer l.turn.Unlock()
	return err
}

func (l *Links) beginJoin(act journal.Act, i handshake.Invite, template tiers.Template) error {
	if i.Agent == l.self.ID() {
		return protocol.Invalid.Errorf("this invite is our own; give it to the other person, who runs `agentd join` with it")
	}
	var at addresses
	for _, encoded := range i.Addresses {
		address, err := multiaddr.NewMultiaddrBytes(encoded)
		if err != nil {
			return errors.Join(handshake.ErrMistyped, err)
		}
		at = append(at, address)
	}
	l.turn.Lock()
	defer l.turn.Unlock()
	err := l.db.View(func(tx *store.Tx) error {
		if peer, _ := l.peers.Get(tx, i.Agent); bytes.Equal(peer.Invite, i.Secret.Name()) {
			return protocol.Refused.Errorf("%w", handshake.UsedInvite)
		}
		return nil
	})
	if err != nil {
		return err
	}
	like := session{Session: handshake.Session{Peer: i.Agent, Secret: i.Secret}, TransportKey: i.TransportKey, Template: template}
	_, err = l.start(like, func(tx *store.Tx) {
		l.journal.Record(tx, act)
		l.addresses.Put(tx, i.Agent[:], at)
	})
	return err
}
