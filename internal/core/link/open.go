package link

import (
	"errors"
	"time"

	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/protocol"
)

// Opened is an envelope from a current peer, to us, whose signature is right
// and whose body has been decrypted. Only this package makes one.
type Opened struct {
	protocol.Envelope
	Payload []byte
	// Current is false if the link key has changed since it was sent.
	Current bool
	// Untimely is set if its timestamp is too far from our clock.
	Untimely bool

	key   protocol.Key
	frame []byte
}

// Evidence returns the envelope's key, then the envelope as it was signed: all
// that it takes to show what the peer said.
func (o Opened) Evidence() []byte { return append(o.key[:], o.frame...) }

// Receive implements [transport.Handler]. It is the one way in.
func (l *Links) Receive(lane protocol.Lane, frames [][]byte) {
	var opened []Opened
	for _, frame := range frames {
		e, cause := l.verify(frame)
		if cause == "" && e.Method == protocol.MethodHandshake {
			cause = l.receiveStep(e)
		} else if cause == "" {
			var o Opened
			if o, cause = l.decrypt(lane, e); cause == "" {
				o.frame = frame
				opened = append(opened, o)
			}
		}
		if cause != "" {
			l.Drop(cause)
		}
	}
	if len(opened) > 0 {
		l.courier.Deliver(lane, opened)
	}
}

// verify checks size, shape, sender, signature and recipient, cheapest first.
// It returns the cause if the frame is to be dropped.
func (l *Links) verify(frame []byte) (protocol.Envelope, string) {
	if len(frame) > protocol.MaxEnvelope {
		return protocol.Envelope{}, "oversized"
	}
	unverified, err := protocol.Parse(frame)
	if err != nil {
		return protocol.Envelope{}, "malformed"
	}
	sender, method := unverified.Claims()
	var peer peers.Peer
	var paired, pairing bool
	err = l.db.View(func(tx *store.Tx) error {
		if peer, paired = l.peers.Get(tx, sender); !paired {
			held, _ := l.sessions.Get(tx, sender[:])
			pairing = held.pending()
		}
		return nil
	})
	if err != nil {
		return protocol.Envelope{}, "store"
	}
	switch handshake := method == protocol.MethodHandshake; {
	case handshake && len(frame) > protocol.MaxHandshake:
		return protocol.Envelope{}, "oversized"
	case !paired && (!handshake || (!pairing && !l.strangers.Allow())):
		return protocol.Envelope{}, "unknown-sender"
	}
	e, err := unverified.Verify()
	switch {
	case err != nil, paired && e.Headers.Principal != peer.Card.Principal:
		return protocol.Envelope{}, "forged"
	case method != protocol.MethodHandshake && e.Signer() != peer.Card.Signer():
		return protocol.Envelope{}, "other-signing-key"
	case e.To != l.self.ID():
		return protocol.Envelope{}, "misaddressed"
	default:
		return e, ""
	}
}

func (l *Links) decrypt(lane protocol.Lane, e protocol.Envelope) (Opened, string) {
	peer := e.Headers.Agent
	var current link
	if l.db.View(func(tx *store.Tx) error { current, _ = l.links.Get(tx, peer[:]); return nil }) != nil {
		return Opened{}, "store"
	}
	now := protocol.At(time.Now())
	o := Opened{
		Envelope: e,
		Untimely: e.Headers.Time > now.Add(protocol.MaxAhead) || e.Headers.Time < now.Add(-protocol.MaxAge),
	}
	for _, key := range [...]protocol.LinkKey{current.Key, current.Previous} {
		var err error
		switch o.Payload, o.key, err = key.Decrypt(e, lane); {
		case err == nil:
			if o.Current = key == current.Key; o.Current {
				l.hear(peer, e.Headers.Time)
			}
			return o, ""
		case !errors.Is(err, protocol.ErrOtherKey):
			return Opened{}, "undecryptable"
		}
	}
	if e.Headers.Time >= current.Since {
		l.Renew(peer)
	}
	return Opened{}, "other-link-key"
}
