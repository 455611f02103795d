package link

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/multiformats/go-multiaddr"

	"agentd/handshake"
	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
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
	// Principal, in a request to pair, is the one whose card was accepted.
	Principal protocol.ID `json:"principal,omitzero"`
	Spent     bool        `json:"spent,omitzero"`
	// Made is zero in a request to pair, and in an invite from before Barred was kept.
	Made protocol.Time `json:"made,omitzero"`
	// Barred are the agents that were removed after it was made, and their principals.
	Barred []protocol.ID `json:"barred,omitempty"`
}

// Invite records act, and returns the code that it authorizes.
func (l *Links) Invite(
	act journal.Act,
	secret handshake.Secret,
	template tiers.Template,
	expires protocol.Time,
) (string, error) {
	const addressesInCode = 6 // each makes the code longer, and mDNS finds the rest
	i := handshake.Invite{Agent: l.self.ID(), TransportKey: l.self.Card.TransportKey, Secret: secret}
	addresses := l.transport.Addresses()
	for _, address := range addresses[:min(len(addresses), addressesInCode)] {
		i.Addresses = append(i.Addresses, address.Bytes())
	}
	code, err := i.Code()
	if err != nil {
		return "", err
	}
	return code, l.db.Update(func(tx *store.Tx) error {
		l.journal.Record(tx, act)
		made := invite{Secret: secret, Template: template, Expires: expires, Made: protocol.At(time.Now())}
		l.invites.Put(tx, secret.Name(), made)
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
	switch open := ok && !i.Spent && protocol.At(time.Now()) <= i.Expires; {
	case !paired && !open && bytes.Equal(a.Invite, handshake.RequestSecret(l.self.ID(), a.Card.Agent).Name()):
		l.noteRequest(a.Card)
		return invite{}, errUninvited
	case !ok || !a.Proves(i.Secret):
		return invite{}, handshake.UnknownInvite
	case paired && bytes.Equal(peer.Invite, a.Invite):
		return i, nil // the joiner missed our last step, and has begun again
	case i.Spent || (!i.Holder.IsZero() && i.Holder != a.Card.Agent):
		return invite{}, handshake.UsedInvite
	case protocol.At(time.Now()) > i.Expires:
		return invite{}, handshake.ExpiredInvite
	case i.bars(a.Card, peer.Removed):
		return invite{}, errBarred
	default:
		return i, nil
	}
}

// spend marks our invite as used, if session s began with one.
func (l *Links) spend(tx *store.Tx, s session) error {
	i, ours := l.invites.Get(tx, s.Secret.Name())
	if !ours && s.Initiator() {
		return nil
	}
	if !i.Principal.IsZero() && i.Principal != s.Card.Principal {
		return handshake.StaleCard
	}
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
	if i.Agent == l.self.ID() {
		return protocol.Invalid.Errorf("this invite is our own; give it to the other person, who joins with it")
	}
	var at addresses
	for _, encoded := range i.Addresses {
		address, err := multiaddr.NewMultiaddrBytes(encoded)
		if err != nil {
			return errors.Join(handshake.ErrMistyped, err)
		}
		at = append(at, address)
	}
	err := l.db.View(func(tx *store.Tx) error {
		if peer, _ := l.peers.Get(tx, i.Agent); bytes.Equal(peer.Invite, i.Secret.Name()) {
			return protocol.Refused.Errorf("%w", handshake.UsedInvite)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return l.join(ctx, i, template, func(tx *store.Tx) {
		l.journal.Record(tx, act)
		l.addresses.Put(tx, i.Agent[:], at)
	})
}

// Request is [Links.Join] with the agent on a card, whose principal must do the same.
func (l *Links) Request(ctx context.Context, act journal.Act, card identity.Card, template tiers.Template) error {
	secret := handshake.RequestSecret(l.self.ID(), card.Agent)
	return l.join(
		ctx,
		handshake.Invite{Agent: card.Agent, TransportKey: card.TransportKey, Secret: secret},
		template,
		func(tx *store.Tx) {
			l.journal.Record(tx, act)
			l.invites.Put(tx, secret.Name(), invite{
				Secret:    secret,
				Template:  template,
				Expires:   protocol.At(time.Now()).Add(joinLapse),
				Holder:    card.Agent,
				Principal: card.Principal,
			})
		},
	)
}

// Requests returns the cards of those who have lately asked to pair.
func (l *Links) Requests() []identity.Card {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.requests)
}

func (l *Links) noteRequest(card identity.Card) {
	const kept = 20
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests = append(
		slices.DeleteFunc(l.requests, func(c identity.Card) bool { return c.Agent == card.Agent }),
		card,
	)
	l.requests = l.requests[max(0, len(l.requests)-kept):]
}

// join starts a pairing, runs also in the same transaction, and waits until the pairing has ended.
func (l *Links) join(ctx context.Context, i handshake.Invite, template tiers.Template, also func(*store.Tx)) error {
	began := protocol.At(time.Now())
	s := session{
		Session: handshake.Session{Peer: i.Agent, Secret: i.Secret}, TransportKey: i.TransportKey, Template: template,
	}
	err := l.db.View(func(tx *store.Tx) error {
		peer, _ := l.peers.Get(tx, i.Agent)
		s.Replaces = peer.Template.Describe()
		return nil
	})
	if err != nil {
		return err
	}
	l.turn.Lock()
	_, err = l.start(s, also)
	l.turn.Unlock()
	if err != nil {
		return err
	}
	l.with(i.Agent, func(s *state) { s.attempts, s.due = 0, time.Time{} })
	l.bell.Ring()

	err = l.db.Watch(ctx, func(tx *store.Tx) (bool, error) {
		// Had both sides joined at once, the other invite may be the one that counted.
		peer, paired := l.peers.Get(tx, i.Agent)
		if paired && (bytes.Equal(peer.Invite, i.Secret.Name()) || peer.Paired > began) {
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
