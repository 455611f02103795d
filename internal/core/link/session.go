package link

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/handshake"
	"agentd/internal/edge/store"
	"agentd/internal/edge/transport"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/transcripts"
)

// A session is the one handshake that we have with an agent. It is kept when
// it ends, to answer a repeat of its last step or to say why it failed.
type session struct {
	handshake.Session `json:"session"`
	TransportKey      protocol.ID    `json:"transport_key"`
	Template          tiers.Template `json:"template,omitzero"` // our side's, in a first pairing
	// Serial is that of the card which we announced, if we began it.
	Serial uint32 `json:"serial,omitzero"`
	// Replaces describes the settings that the peer had when our principal joined its invite.
	Replaces string            `json:"replaces,omitzero"`
	Started  protocol.Time     `json:"started"`
	Failure  handshake.Refusal `json:"failure,omitzero"`
}

func (s session) pending() bool { return s.Sent.Number > 0 && !s.Done() && s.Failure == "" }

func (s session) pairing() bool { return !s.Secret.IsZero() }

func (s session) endpoint() transport.Endpoint {
	return transport.Endpoint{Agent: s.Peer, Key: s.TransportKey}
}

// A reply is a handshake step to send once l.turn has been released. A zero step means that there is none.
type reply struct {
	to   transport.Endpoint
	step handshake.Step
}

// errUninvited is for a step that deserves no answer.
var errUninvited = errors.New("a stranger without an invite")

// receiveStep handles a verified handshake envelope. It returns the cause if
// the envelope was dropped.
func (l *Links) receiveStep(e protocol.Envelope) string {
	step, err := handshake.ParseStep(e.Body)
	if err != nil {
		return "malformed"
	}
	if !l.signedByItsAgent(e, step) {
		return "other-signing-key"
	}
	if !l.inPace(e.Headers.Agent) {
		return "too-many-handshakes"
	}
	l.turn.Lock()
	r, err := l.advance(e, step)
	l.turn.Unlock()
	l.sendStep(context.Background(), r)

	if refusal, ok := errors.AsType[handshake.Refusal](err); ok {
		l.log.Debug("a handshake was refused", "peer", e.Headers.Agent.Short(), "refusal", string(refusal))
		return "refused-handshake"
	}
	switch {
	case errors.Is(err, errUninvited):
		return "unknown-sender"
	case err != nil && !errors.Is(err, handshake.ErrStray):
		l.log.Error("cannot advance a handshake", "peer", e.Headers.Agent.Short(), "error", err)
	}
	return ""
}

// signedByItsAgent reports whether the key that signed a step is on the sender's card: the one that the
// step announces, or else the one that we hold. An announced card is verified later.
func (l *Links) signedByItsAgent(e protocol.Envelope, step handshake.Step) bool {
	agent := e.Headers.Agent
	if card, ok := step.Announces(agent); ok {
		return card.Signer() == e.Signer()
	}
	ok, _ := store.Read(l.db, func(tx *store.Tx) (bool, error) {
		held, _ := l.sessions.Get(tx, agent[:])
		peer, _ := l.peers.Get(tx, agent)
		return e.Signer() == cmp.Or(held.Card.Signer(), peer.Card.Signer(), agent), nil
	})
	return ok
}

// inPace reports whether a known contact is within its rate limit for steps. Strangers have a limit of
// their own, which is applied before their signatures are checked.
func (l *Links) inPace(agent protocol.ID) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.states[agent] == nil || l.states[agent].pace.Allow()
}

func (l *Links) sendStep(ctx context.Context, r reply) {
	if r.step.Number == 0 {
		return
	}
	body, err := json.Marshal(r.step)
	if err == nil {
		err = l.transmit(ctx, r.to, protocol.Stop, protocol.Envelope{
			Method:  protocol.MethodHandshake,
			Headers: protocol.Headers{Type: protocol.Notification},
			To:      r.to.Agent,
			Body:    body,
		})
	}
	if err != nil {
		l.log.Debug("cannot send a handshake step", "peer", r.to.Agent.Short(), "error", err)
	}
}

// advance is called with the turn held.
func (l *Links) advance(e protocol.Envelope, step handshake.Step) (reply, error) {
	peer := e.Headers.Agent
	var held session
	var offer handshake.Offer
	var known bool
	err := l.db.View(func(tx *store.Tx) error {
		held, known = l.sessions.Get(tx, peer[:])
		if p, paired := l.peers.Get(tx, peer); paired && !known {
			held.Peer, held.TransportKey, known = peer, p.Card.TransportKey, true
		}
		offer = handshake.Offer{
			Capability: l.capability(tx, peer, l.template(tx, held)),
			Standing:   l.courier.LastReceived(tx, peer),
		}
		return nil
	})
	switch ours := held.Owns(step) && held.Failure == ""; {
	case err != nil:
		return reply{}, err
	case ours && held.Answered(step):
		return reply{held.endpoint(), held.Sent}, nil
	case ours && step.FromInitiator() && !held.Expects(step):
		// One side has been restored from a copy. If the step is merely late, the initiator ignores this
		// refusal.
		return reply{held.endpoint(), step.Refuse(handshake.UnknownSession)}, nil
	case ours:
		return l.continueSession(held, offer, step, e.Headers.Time)
	case step.Number == 1:
		return l.answer(peer, held, step)
	case known && step.FromInitiator():
		return reply{held.endpoint(), step.Refuse(handshake.UnknownSession)}, nil
	default:
		return reply{}, handshake.ErrStray
	}
}

// answer begins a session as its responder.
func (l *Links) answer(peer protocol.ID, held session, step handshake.Step) (reply, error) {
	announcement, err := handshake.ReadAnnounce(peer, step)
	if err != nil {
		return reply{}, err
	}
	s := session{TransportKey: announcement.Card.TransportKey, Started: protocol.At(time.Now())}
	var used invite
	err = l.db.View(func(tx *store.Tx) (err error) {
		if used, err = l.admit(tx, announcement); err != nil {
			return err
		}
		return l.checkCard(tx, announcement.Card)
	})
	if errors.Is(err, errBarred) {
		if err := l.alertBarred(announcement.Card); err != nil {
			return reply{}, err
		}
	}
	if refusal, ok := errors.AsType[handshake.Refusal](err); ok {
		return reply{endpoint(announcement.Card), step.Refuse(refusal)}, err
	} else if err != nil {
		return reply{}, err
	}
	if held.pending() && !announcement.Overrides(held.Session, l.self.ID()) {
		return reply{held.endpoint(), held.Sent}, nil
	}
	if s.Session, err = announcement.Accept(l.self, used.Secret); err != nil {
		return reply{}, err
	}
	s.Template = used.Template
	err = l.db.UpdateUrgent(func(tx *store.Tx) error {
		if s.pairing() {
			// The principal may have cancelled the invite, or removed the peer, since it was read.
			used, err := l.admit(tx, announcement)
			if err != nil {
				return err
			}
			used.Holder = peer
			l.invites.Put(tx, used.Secret.Name(), used)
		}
		l.sessions.Put(tx, peer[:], s)
		return nil
	})
	if err != nil {
		return reply{}, err
	}
	l.with(peer, func(*state) {}) // from now on it is paced by itself
	return reply{s.endpoint(), s.Sent}, nil
}

func (l *Links) continueSession(
	s session,
	offer handshake.Offer,
	step handshake.Step,
	peerTime protocol.Time,
) (reply, error) {
	next, err := s.Receive(l.self, offer, step)
	if err == nil {
		s.Session = next
		err = l.db.UpdateUrgent(func(tx *store.Tx) error { return l.storeSession(tx, s, peerTime) })
	}
	refusal, refused := errors.AsType[handshake.Refusal](err)
	switch {
	case refusal == handshake.UnknownSession && s.Initiator():
		_, err := l.start(s, nil)
		return reply{}, err // the new step leaves on the old one's schedule
	case refusal == handshake.Mismatch && step.Number == 3:
		// An announce that we answer twice, as after a replay, gives two keys.
		return reply{s.endpoint(), step.Refuse(handshake.UnknownSession)}, refusal
	case refused:
		return l.fail(s, step, refusal)
	case err != nil:
		return reply{}, err
	}
	l.with(s.Peer, func(st *state) {
		if s.Done() { // one that always fails halfway must still slow down
			st.renew, st.attempts = false, 0
		}
		st.due = time.Now().Add(resend.Delay(st.attempts))
	})
	if s.Done() {
		l.hear(s.Peer, peerTime)
		l.bell.Ring()
		// The transport must know a new peer before that peer knows it is one.
		if err := l.keepContacts(); err != nil || s.Initiator() {
			return reply{}, err
		}
	}
	return reply{s.endpoint(), s.Sent}, nil
}

// fail ends s, and tells the initiator why if that is the peer.
func (l *Links) fail(s session, step handshake.Step, refusal handshake.Refusal) (r reply, err error) {
	if step.FromInitiator() {
		r = reply{s.endpoint(), step.Refuse(refusal)}
	}
	err = l.db.UpdateUrgent(func(tx *store.Tx) error {
		l.endSession(tx, s, refusal)
		return nil
	})
	return r, errors.Join(refusal, err)
}

func (l *Links) endSession(tx *store.Tx, s session, why handshake.Refusal) {
	if _, held := l.sessions.Get(tx, s.Peer[:]); !held {
		return
	}
	l.sessions.Put(tx, s.Peer[:], session{
		Session: handshake.Session{Peer: s.Peer}, TransportKey: s.TransportKey, Failure: why,
	})
	l.alerts.Raise(tx, s.Peer, "handshake", "A handshake with %s failed: %s.", l.peers.Name(tx, s.Peer), why.Error())
	tx.OnCommit(l.bell.Ring)
}

// start begins a session as its initiator, with the peer, secret and template of the session like. If also
// is not nil, it runs in the same transaction.
func (l *Links) start(like session, also func(*store.Tx)) (reply, error) {
	fresh, err := handshake.Start(l.self, like.Peer, like.Secret)
	if err != nil {
		return reply{}, err
	}
	s := session{Session: fresh, TransportKey: like.TransportKey, Template: like.Template, Replaces: like.Replaces}
	s.Started, s.Serial = protocol.At(time.Now()), l.self.Card.Serial
	err = l.db.UpdateUrgent(func(tx *store.Tx) error {
		if also != nil {
			also(tx)
		}
		l.sessions.Put(tx, s.Peer[:], s)
		return nil
	})
	if err != nil {
		return reply{}, err
	}
	return reply{s.endpoint(), s.Sent}, nil
}

// template returns our side's template for s. A relationship that exists keeps its own,
// whichever of our invites the peer comes with. Only our principal's own join replaces
// it, once, and not if they have changed it while that join was under way.
func (l *Links) template(tx *store.Tx, s session) tiers.Template {
	peer, paired := l.peers.Get(tx, s.Peer)
	if !paired {
		return s.Template
	}
	joining := s.pairing() && s.Initiator() && !bytes.Equal(peer.Invite, s.Secret.Name())
	if joining && s.Replaces == peer.Template.Describe() {
		return s.Template
	}
	return peer.Template
}

func (l *Links) capability(tx *store.Tx, peer protocol.ID, t tiers.Template) handshake.Capability {
	c := handshake.Capability{
		Versions: []string{protocol.Version},
		Layers:   l.self.Card.Layers,
		Kinds:    l.courier.Kinds(),
		Skills:   l.peers.Preferences(tx).Skills,
		TopLevel: t.TopLevel,
	}
	if l.mirrors != nil {
		c.Mirrors, c.Discord = l.mirrors(tx, peer)
	}
	return c
}

// offered returns a digest that changes when a peer needs to be told something new.
func (l *Links) offered(tx *store.Tx, c handshake.Capability) protocol.Bytes {
	encoded, err := json.Marshal(c)
	tx.Fail(err)
	return transcripts.Digest(append(encoded, l.self.SignedCard.Signature...))
}
