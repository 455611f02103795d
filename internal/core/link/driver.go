package link

import (
	"bytes"
	"context"
	"time"

	"agentd/handshake"
	"agentd/internal/edge/store"
	"agentd/internal/rule/backoff"
	"agentd/protocol"
)

// resend is the schedule on which an initiator repeats an unanswered step.
var resend = backoff.Schedule{First: 500 * time.Millisecond, Longest: 30 * time.Second}

const (
	// patience is how long the peer's handshake may hold up one that we want.
	patience = 10 * time.Second
	// joinLapse is when we give up on an inviter who never answers.
	joinLapse = 7 * 24 * time.Hour
)

// Renew asks for a fresh handshake with peer, which is tried until it succeeds.
func (l *Links) Renew(peer protocol.ID) {
	var already bool
	l.with(peer, func(s *state) { already, s.renew = s.renew, true })
	if !already {
		l.bell.Ring()
	}
}

// Run keeps the transport's contacts current, and begins and repeats our side
// of handshakes, until ctx ends.
func (l *Links) Run(ctx context.Context) {
	for {
		var retry <-chan time.Time
		wait, err := l.pursueAll(ctx)
		if err != nil {
			l.log.Error("cannot pursue handshakes", "error", err)
			wait = resend.Longest
		}
		if wait > 0 {
			retry = time.After(wait)
		}
		select {
		case <-ctx.Done():
			return
		case <-l.bell:
		case <-retry:
		}
	}
}

// pursueAll sends each handshake step that is due. It returns how long it is until the next, or 0 if none
// is needed.
func (l *Links) pursueAll(ctx context.Context) (wait time.Duration, err error) {
	if err := l.keepContacts(); err != nil {
		return 0, err
	}
	var open []protocol.ID
	if err := l.db.View(func(tx *store.Tx) error { open = l.unfinished(tx); return nil }); err != nil {
		return 0, err
	}
	for _, peer := range open {
		var due bool
		schedule := l.Schedule(peer, resend)
		l.with(peer, func(s *state) {
			if due = !time.Now().Before(s.due); due {
				s.due = time.Now().Add(schedule.Delay(s.attempts))
				s.attempts++
			}
			if left := max(time.Until(s.due), 1); wait == 0 || left < wait {
				wait = left
			}
		})
		if !due {
			continue
		}
		r, err := l.pursue(peer)
		if err != nil {
			return 0, err
		}
		l.sendStep(ctx, r)
	}
	return wait, nil
}

// unfinished returns the agents with whom a handshake is under way or wanted.
func (l *Links) unfinished(tx *store.Tx) (open []protocol.ID) {
	for _, s := range l.sessions.All(tx) {
		if s.pending() && s.Initiator() {
			open = append(open, s.Peer)
		}
	}
	for _, peer := range l.peers.List(tx) {
		if l.wanted(tx, peer.ID()) {
			open = append(open, peer.ID())
		}
	}
	return open
}

// wanted reports whether the link with a peer is broken, or our card or
// capability has changed since it was made.
func (l *Links) wanted(tx *store.Tx, id protocol.ID) (wanted bool) {
	peer, paired := l.peers.Get(tx, id)
	current, _ := l.links.Get(tx, id[:])
	l.with(id, func(s *state) { wanted = s.renew })
	return paired && (wanted || !bytes.Equal(current.Offered, l.offered(tx, l.capability(tx, id, peer.Template))))
}

// pursue returns the step that is due to peer, beginning a session if need be.
func (l *Links) pursue(peer protocol.ID) (reply, error) {
	l.turn.Lock()
	defer l.turn.Unlock()
	var held, renewal session
	var wanted bool
	err := l.db.View(func(tx *store.Tx) error {
		held, _ = l.sessions.Get(tx, peer[:])
		p, _ := l.peers.Get(tx, peer)
		renewal.Peer, renewal.TransportKey, wanted = peer, p.Card.TransportKey, l.wanted(tx, peer)
		return nil
	})
	age := time.Since(held.Started.Local()).Abs()
	switch {
	case err != nil:
		return reply{}, err
	case held.pending() && held.pairing() && age > joinLapse:
		return reply{}, l.db.Update(func(tx *store.Tx) error {
			l.endSession(tx, held, handshake.ExpiredInvite)
			return nil
		})
	case held.pending() && held.Initiator() && held.Serial != l.self.Card.Serial:
		// Our keys have been replaced, and the peer drops a step whose card does not name its signer.
		return l.start(held, nil)
	case held.pending() && held.Initiator():
		return reply{held.endpoint(), held.Sent}, nil
	case !wanted, held.pending() && age < patience:
		return reply{}, nil
	default:
		return l.start(renewal, nil)
	}
}
