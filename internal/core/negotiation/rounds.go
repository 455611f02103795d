package negotiation

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"slices"

	"github.com/go-json-experiment/json"

	"agentd/client"
	"agentd/conflict"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/state/timer"
	"agentd/protocol"
)

// A Subject is what a round is about.
type Subject[V, R any] interface {
	courier.Body
	// Fits checks one side's value.
	Fits(value V) error
	// Decide is the opener's, who has every value in the order of the seats.
	Decide(round conflict.Round, values []V) R
	// Accepts is for the others, who have their own value and then the opener's.
	Accepts(round conflict.Round, values []V, result R) bool
	// Explain puts a result in words, and says whether it is for the principals to confirm.
	Explain(result R) (text string, proposal bool)
}

// Rules are what a kind of round needs besides its subject's methods. All but Kind may be left out.
type Rules[S Subject[V, R], V, R any] struct {
	Kind courier.Kind
	// Proposes ends the sentence "The agents propose …", with nothing in it that a peer wrote.
	Proposes func(S, R) string
	// Delegable is set if that sentence is all that a principal needs to confirm on.
	Delegable bool
	// Join plays for us in a peer's round. Without it, our agent is asked to.
	Join func(*store.Tx, S) (V, error)
	// Warn returns the [tickets.Explanation.Warning] of a proposal, or "".
	Warn func(*store.Tx, S, R) string
	// Confirm is told that our principal confirms a result, and may object.
	Confirm func(*store.Tx, Case, S, R) error
	// Ended and Show are as in [Kind], for a case that has a result.
	Ended func(*store.Tx, Case, S, R)
	Show  func(*store.Tx, Case, S, R, *client.Case)
	// Erase and Fleeting are for a subject that has passed at Tier 3. With
	// neither, such a round is declined.
	//
	// Erase returns the subject without its free text, and the round goes on with that.
	Erase func(S) S
	// Fleeting gives the round the day that its words last. It then expires, so
	// that no principal confirms what they can no longer read.
	Fleeting bool
	// Erased is told that an erasure has taken the words of a case, of which there may be a copy.
	Erased func(*store.Tx, Case)
}

// Rounds is one kind of case that is played as a round. S is its subject, V
// what each side plays, and R what comes of it.
type Rounds[S Subject[V, R], V, R any] struct {
	*Table
	rules   Rules[S, V, R]
	moves   outbound.Sender[move[S, V, R]]
	erasure timer.Timer
}

// NewRounds registers a kind of case, of message and of ticket, which all have one name.
func NewRounds[S Subject[V, R], V, R any](d *Table, rules Rules[S, V, R]) *Rounds[S, V, R] {
	rules.Kind.Opens = true
	g := &Rounds[S, V, R]{Table: d, rules: rules}
	g.moves = outbound.Register(d.outbound, rules.Kind, courier.Handler[move[S, V, R]]{
		Admit: g.admit, Take: g.take, Explain: g.explain,
	}, outbound.WithBody(g.moveEnded))
	g.moves.Closes(g.closing)
	g.erasure = d.timers.Register("erase-"+rules.Kind.Name, g.onErasure)
	d.tickets.Register(rules.Kind.Name, proposals[S, V, R]{g}, tickets.BySummary, tickets.WithItsCase)
	d.Register(rules.Kind.Name, Kind{
		Erase:       g.wordless,
		PeerRemoved: g.callOff,
		Show:        g.show,
		Ended:       g.ended,
		lapsed:      g.lapsed,
		Withdraw:    func(tx *store.Tx, c Case) { g.end(tx, c, client.CaseDeclined, "Our agent withdrew.", protocol.ID{}) },
	})
	return g
}

func decode[T any](tx *store.Tx, encoded []byte) (value T) {
	tx.Fail(json.Unmarshal(encoded, &value))
	return value
}

func encode(tx *store.Tx, value any) []byte {
	encoded, err := protocol.Canonical(value)
	tx.Fail(err)
	return encoded
}

// Read returns c's subject and, if it has one yet, its result.
func (g *Rounds[S, V, R]) Read(c Case) (subject S, result R, ok bool) {
	ok = json.Unmarshal(c.Subject, &subject) == nil && json.Unmarshal(c.Result, &result) == nil
	return subject, result, ok
}

// words returns c's subject and, if it has one yet, its result, for a reader.
func (g *Rounds[S, V, R]) words(c Case) (about, outcome string) {
	if c.Subject == nil {
		return journal.ErasedText, ""
	}
	subject, result, ok := g.Read(c)
	if ok {
		outcome, _ = subject.Explain(result)
	}
	return subject.Describe(), outcome
}

func (g *Rounds[S, V, R]) show(tx *store.Tx, c Case, shown *client.Case) {
	shown.About, shown.Result = g.words(c)
	if subject, result, ok := g.Read(c); ok && g.rules.Show != nil {
		g.rules.Show(tx, c, subject, result, shown)
	}
}

func (g *Rounds[S, V, R]) ended(tx *store.Tx, c Case) {
	if subject, result, ok := g.Read(c); ok && g.rules.Ended != nil {
		g.rules.Ended(tx, c, subject, result)
	}
}

// lapsed has the opener tell the others, who cannot see whom it was waiting for.
func (g *Rounds[S, V, R]) lapsed(tx *store.Tx, c Case) {
	if c.Ours {
		g.tell(tx, c.Others(), move[S, V, R]{Case: c.ID(), End: c.State})
	}
}

// MaxPeers bounds the peers in one round.
const MaxPeers = 16

// Begin opens a round with the named peers. Prepare returns its subject and our own value.
func (g *Rounds[S, V, R]) Begin(names []string, prepare func(*store.Tx) (S, V, error)) (protocol.CaseID, error) {
	id := NewID()
	refused, err := store.Write(g.db, func(tx *store.Tx) (outbound.Outcome, error) {
		list, err := g.invited(tx, names)
		if err != nil {
			return outbound.Outcome{}, err
		}
		subject, value, err := prepare(tx)
		if err = cmp.Or(err, subject.Validate(), subject.Fits(value)); err != nil {
			return outbound.Outcome{}, err
		}
		c := Case{
			Round:   conflict.NewRound(protocol.MessageID(id), g.self, ids(list)...).Play(encode(tx, value), nonce()),
			Kind:    g.rules.Kind.Name,
			Subject: encode(tx, subject),
		}
		if twin, ok := g.heldTwin(tx, c); ok {
			id = twin
			return outbound.Outcome{}, nil
		}
		return g.begin(tx, c, list, subject), nil
	})
	return id, cmp.Or(err, refused.Err())
}

// heldTwin returns a recent case of ours that is like c and still held, so that
// trying again makes no second ticket.
func (d *Table) heldTwin(tx *store.Tx, c Case) (protocol.CaseID, bool) {
	looked := 0
	for _, twin := range d.records.Newest(tx) {
		looked++
		if looked > protocol.MaxCases {
			break
		}
		if _, waiting := d.waiting(tx, twin); waiting && !twin.State.Final() && twin.like(c) {
			return twin.ID(), true
		}
	}
	return protocol.CaseID{}, false
}

// waiting returns the ticket of an opening of c that is still held.
func (d *Table) waiting(tx *store.Tx, c Case) (protocol.MessageID, bool) {
	for _, id := range c.Held {
		if opening, _ := d.outbound.Locate(tx, id); opening.Held() {
			return opening.ID, true
		}
	}
	return protocol.MessageID{}, false
}

func (c Case) like(other Case) bool {
	return c.Kind == other.Kind && bytes.Equal(c.Subject, other.Subject) &&
		bytes.Equal(c.Seats[0].Value, other.Seats[0].Value) &&
		slices.Equal(c.Others(), other.Others())
}

func (g *Rounds[S, V, R]) invited(tx *store.Tx, names []string) (list []peers.Peer, err error) {
	if len(names) == 0 || len(names) > MaxPeers {
		return nil, protocol.Invalid.Errorf("name from 1 to %d peers", MaxPeers)
	}
	for _, name := range names {
		peer, err := g.peers.Find(tx, name)
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(g.moves.Reaches(peer), g.Room(tx, peer)); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(list, func(p peers.Peer) bool { return p.ID() == peer.ID() }) {
			list = append(list, peer)
		}
	}
	return list, nil
}

func ids(list []peers.Peer) (agents []protocol.ID) {
	for _, peer := range list {
		agents = append(agents, peer.ID())
	}
	return agents
}

func (g *Rounds[S, V, R]) begin(tx *store.Tx, draft Case, list []peers.Peer, subject S) (refused outbound.Outcome) {
	id, agents := draft.ID(), draft.Others()
	c := g.Open(tx, id, draft.Kind, true, agents...)
	c.Subject, c.Round = draft.Subject, draft.Round
	for i, peer := range list {
		opening := move[S, V, R]{Case: id, Subject: &subject, Commitment: c.Seats[0].Commitment}
		outcome := g.moves.Post(tx, peer, opening, true)
		c.Openings = append(c.Openings, outcome.ID)
		if outcome.Reason != "" {
			c.Held = append(c.Held, outcome.ID)
			g.eraseLater(tx, c)
		}
		if outcome.Refused() {
			g.End(tx, c, client.CaseDeclined, "It was not sent, because "+outcome.Reason.Explain()+".")
			inbox.Forget(tx, c.about()) // the call's error says so
			g.tell(tx, agents[:i], move[S, V, R]{Case: id, End: client.CaseDeclined})
			return outcome
		}
	}
	g.Put(tx, c)
	return outbound.Outcome{}
}

func nonce() []byte {
	n := make([]byte, conflict.NonceSize)
	rand.Read(n)
	return n
}

// Answer plays our agent's value in a peer's round.
func (g *Rounds[S, V, R]) Answer(prefix string, value V) (protocol.CaseID, error) {
	var c Case
	refused, err := store.Write(g.db, func(tx *store.Tx) (_ outbound.Outcome, err error) {
		if c, err = g.Find(tx, prefix); err != nil {
			return outbound.Outcome{}, err
		}
		peer, paired := g.peers.Get(tx, c.Seats[1].Agent)
		if c.Kind != g.rules.Kind.Name || c.State != client.CaseOpen || c.Seats[0].Commitment != nil || !paired {
			return outbound.Outcome{}, protocol.Refused.Errorf("that is no %s that waits for us", g.rules.Kind.Name)
		}
		if err := decode[S](tx, c.Subject).Fits(value); err != nil {
			return outbound.Outcome{}, err
		}
		return g.play(tx, c, peer, value, true), nil
	})
	return c.ID(), cmp.Or(err, refused.Err())
}

func (g *Rounds[S, V, R]) play(tx *store.Tx, c Case, opener peers.Peer, value V, byAgent bool) outbound.Outcome {
	c.Round = c.Play(encode(tx, value), nonce())
	outcome := g.moves.Post(tx, opener, move[S, V, R]{Case: c.ID(), Commitment: c.Seats[0].Commitment}, byAgent)
	if !outcome.Refused() {
		g.Put(tx, c)
	}
	return outcome
}

func (g *Rounds[S, V, R]) tell(tx *store.Tx, agents []protocol.ID, m move[S, V, R]) {
	c, _ := g.Get(tx, m.Case)
	for _, agent := range agents {
		if peer, paired := g.peers.Get(tx, agent); paired && !slices.Contains(c.Unreached, agent) {
			g.moves.Post(tx, peer, m, false)
		}
	}
}

// end ends c, and tells everyone but the one who knows.
func (g *Rounds[S, V, R]) end(tx *store.Tx, c Case, state client.CaseState, outcome string, knows protocol.ID) {
	if stored, _ := g.Get(tx, c.ID()); !stored.State.Final() {
		g.End(tx, c, state, outcome)
		g.tell(tx, slices.DeleteFunc(c.Others(), func(agent protocol.ID) bool { return agent == knows }), move[S, V, R]{
			Case: c.ID(), End: state,
		})
	}
}
