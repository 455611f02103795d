// Package negotiation keeps what several daemons work out together over some time:
// conflicts, proposed times and assessments.
//
// A [Table] gives each [Case] a state, a deadline and an outcome. A [Rounds] is a
// kind of case that is played as a commit-and-reveal round.
package negotiation

import (
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"agentd/client"
	"agentd/conflict"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/tally"
	"agentd/internal/state/tickets"
	"agentd/internal/state/timer"
	"agentd/protocol"
	"agentd/transcripts"
)

// A Case is one agent's record of one case. Its seats are there even if it has no round.
type Case struct {
	conflict.Round `json:"round"`
	Kind           string           `json:"kind"`
	Ours           bool             `json:"ours"`
	State          client.CaseState `json:"state"`
	Opened         protocol.Time    `json:"opened"`
	Deadline       protocol.Time    `json:"deadline"`
	// Outcome says how it ended, with nothing in it that a peer wrote.
	Outcome string `json:"outcome,omitzero"`
	// Subject and Result are its kind's own.
	Subject jsontext.Value `json:"subject,omitzero"`
	Result  jsontext.Value `json:"result,omitzero"`
	// Confirmed are the agents whose principals have.
	Confirmed []protocol.ID     `json:"confirmed,omitempty"`
	Ticket    protocol.TicketID `json:"ticket,omitzero"`
	// Openings are the messages with which we opened it, one for each peer.
	Openings []protocol.MessageID `json:"openings,omitempty"`
	// Held are those of them that may have needed the principal.
	Held []protocol.MessageID `json:"held,omitempty"`
	// Told is set once the agent has had the end of it in its inbox.
	Told bool `json:"told,omitzero"`
	// Invited is set on a peer's case that our agent was asked to take part in.
	Invited bool `json:"invited,omitzero"`
	// Unreached are the agents that our opening did not reach.
	Unreached []protocol.ID `json:"unreached,omitempty"`
	// Recalled is set if it ended because a move of ours was withdrawn, which may have been too late.
	Recalled bool `json:"recalled,omitzero"`
	// Erased is set once an erasure has taken its words.
	Erased bool `json:"erased,omitzero"`
}

// ID returns the case's id. It hides the round's field, which package conflict declares as a message's id.
func (c Case) ID() protocol.CaseID { return protocol.CaseID(c.Round.ID) }

// about returns the id as the log and the inbox take it, which have one field for messages, tasks and cases.
func (c Case) about() protocol.MessageID { return c.Round.ID }

// Key returns the id as the store and the timers take it.
func (c Case) Key() []byte { return c.Round.ID[:] }

// Others returns the agents that we talk to about c.
func (c Case) Others() (agents []protocol.ID) {
	for _, s := range c.Seats[1:] {
		agents = append(agents, s.Agent)
	}
	return agents
}

// A Kind gives one kind of case its meaning.
type Kind struct {
	// Erase returns a case that has ended without anybody's words. It is required; [Wordless] fits any kind.
	Erase func(tx *store.Tx, c Case) Case
	// PeerRemoved is told of a case that has not ended, and one of whose peers is gone. It is required.
	PeerRemoved func(tx *store.Tx, c Case, peer protocol.ID)
	// Show fills in what only the kind can say of a case.
	Show func(tx *store.Tx, c Case, shown *client.Case)
	// Withdraw, if set, ends a case and tells the others.
	Withdraw func(tx *store.Tx, c Case)
	// Ended, if set, is told of each case that ends.
	Ended func(tx *store.Tx, c Case)
	// lapsed, if set, is told of each that its deadline ends.
	lapsed func(tx *store.Tx, c Case)
}

// counts holds the number of open cases with each peer.
var counts = store.Table{Name: "case-counts"}

// A Table is the table of cases.
type Table struct {
	self     protocol.ID
	db       *store.Store
	journal  *journal.Journal
	timers   *timer.Timers
	peers    *peers.Table
	tickets  *tickets.Table
	outbound *outbound.Outbound
	// records are encrypted, since a subject may hold words that the screen has stopped.
	records store.Ordered[Case]
	kinds   map[string]Kind
	expiry  timer.Timer
}

// New returns the cases of the agent self.
func New(
	self protocol.ID,
	db *store.Store,
	j *journal.Journal,
	timers *timer.Timers,
	peerTable *peers.Table,
	ticketTable *tickets.Table,
	out *outbound.Outbound,
) *Table {
	d := &Table{
		self:     self,
		db:       db,
		journal:  j,
		timers:   timers,
		peers:    peerTable,
		tickets:  ticketTable,
		outbound: out,
		kinds:    map[string]Kind{},
	}
	d.records = store.NewEncrypted[Case]("cases", "case", j.StorageKey()).OrderedBy("case-order")
	j.KeepsCopies("cases", store.EraseEach(d.records, d.eraseCase))
	peers.AfterRemoval(peerTable, timers, d.records, d.peerRemoved)
	d.expiry = timers.Register("case", d.onDeadline)
	out.Subject(noticeSubject, d.quote)
	return d
}

func (d *Table) onDeadline(tx *store.Tx, id []byte) error {
	switch c, ok := d.Get(tx, protocol.CaseID(id)); {
	case !ok || c.State.Final():
		return nil
	case c.Ours:
		return d.lapse(tx, c)
	default:
		return peers.Charge(tx, c.Seats[1].Agent, func() error { return d.lapse(tx, c) })
	}
}

func (d *Table) lapse(tx *store.Tx, c Case) error {
	if silent := c.Awaited(); c.Committed() && silent != nil {
		c = d.End(tx, c, client.CaseVoid, d.Names(tx, silent)+" committed and never revealed, which voids the round.")
	} else {
		c = d.End(tx, c, client.CaseExpired, "Its deadline passed.")
	}
	if lapsed := d.kinds[c.Kind].lapsed; lapsed != nil {
		lapsed(tx, c)
	}
	return tx.Err()
}

// Register names a kind of case. It panics on a second of one name, or if k leaves out what is required.
func (d *Table) Register(name string, k Kind) {
	switch _, twice := d.kinds[name]; {
	case twice:
		panic(fmt.Sprintf("the kind of case %q is registered twice", name))
	case k.Erase == nil:
		panic(fmt.Sprintf("the kind of case %q does not say how it is erased", name))
	case k.PeerRemoved == nil:
		panic(fmt.Sprintf("the kind of case %q does not say what removing a peer does", name))
	}
	d.kinds[name] = k
}

// NewID returns the id for a case that we open.
func NewID() protocol.CaseID { return protocol.CaseID(uuid.New()) }

// Admit returns why a peer may not open a case with that id, or "".
func (d *Table) Admit(tx *store.Tx, peer peers.Peer, id protocol.CaseID) protocol.Reason {
	switch _, used := d.Get(tx, id); {
	case used || id.IsZero():
		return protocol.ReasonMalformed
	case d.Room(tx, peer) != nil || tickets.Count(tx, tickets.CausedBy(peer.ID())) >= protocol.MaxPeerTickets || !tally.Answers.Take(tx, peer.ID()):
		return protocol.ReasonLimit
	default:
		return ""
	}
}

// Room returns an error if too many cases with peer are open.
func (d *Table) Room(tx *store.Tx, peer peers.Peer) error {
	if tx.Count(counts, peer.Card.Agent[:]) >= protocol.MaxCases {
		return protocol.SeeCases.After(
			protocol.Refused.Errorf("%d cases with %s are open already", protocol.MaxCases, peer.Name),
		)
	}
	return nil
}

// Open stores and logs a new case.
func (d *Table) Open(tx *store.Tx, id protocol.CaseID, kind string, ours bool, others ...protocol.ID) Case {
	now := protocol.At(time.Now())
	c := Case{
		Round:    conflict.NewRound(protocol.MessageID(id), d.self, others...),
		Kind:     kind,
		Ours:     ours,
		State:    client.CaseOpen,
		Opened:   now,
		Deadline: now.Add(protocol.TicketLife),
	}
	d.records.Enter(tx, id[:])
	d.expiry(tx, c.Deadline, id[:])
	d.note(tx, c, +1, fmt.Sprintf("A case was opened: %s.", kind))
	d.Put(tx, c)
	return c
}

func (d *Table) note(tx *store.Tx, c Case, open int, text string) {
	for _, agent := range c.Others() {
		tx.Add(counts, agent[:], open)
		d.journal.Append(
			tx,
			transcripts.Entry{
				Event:   transcripts.Case,
				Kind:    c.Kind,
				Peer:    agent,
				Message: c.about(),
				Reason:  protocol.Reason(c.State),
			},
			[]byte(text),
		)
	}
}

// Get returns the case with that id.
func (d *Table) Get(tx *store.Tx, id protocol.CaseID) (Case, bool) {
	return d.records.Get(tx, id[:])
}

// With returns the case with that id, if it is of that kind and peer has a seat in it.
func (d *Table) With(tx *store.Tx, peer peers.Peer, id protocol.CaseID, kind string) (Case, bool) {
	c, ok := d.Get(tx, id)
	return c, ok && c.Kind == kind && c.Seat(peer.ID()) > 0
}

// Put stores c.
func (d *Table) Put(tx *store.Tx, c Case) { d.records.Put(tx, c.Key(), c) }

// Ask gives the principal a ticket about c, unless a message of it has just been refused and ended it.
func (d *Table) Ask(tx *store.Tx, c Case, t tickets.Ticket, content any) Case {
	if stored, _ := d.Get(tx, c.ID()); stored.State.Final() {
		return stored
	}
	t.Peer, t.Expires, t.Digest = c.Seats[1].Agent, c.Deadline, d.tickets.Digest(tx, "case", c.ID(), c.Result)
	if !c.Ours {
		t.Tags = append(t.Tags, tickets.CausedBy(t.Peer))
	}
	c.State, c.Ticket = client.CaseProposed, d.tickets.Open(tx, t, content).ID
	d.Put(tx, c)
	return c
}

// End closes c and its ticket and tells the agent, unless it has ended already.
func (d *Table) End(tx *store.Tx, c Case, state client.CaseState, outcome string) Case {
	stored, _ := d.Get(tx, c.ID())
	open := -1
	concluded := state == client.CaseAgreed || state == client.CaseDone
	if (stored.State == client.CaseExpired && state == client.CaseAgreed) || (stored.Recalled && concluded) {
		open = 0 // the word came late, and the others count on it
	} else if stored.State.Final() {
		return stored
	}
	c.State, c.Outcome = state, outcome
	c.Recalled = c.Recalled && !concluded
	d.Put(tx, c)
	d.note(tx, c, open, outcome)
	d.tellAgent(tx, c)
	if t, ok := d.tickets.Get(tx, c.Ticket); ok && t.Ending == "" {
		d.tickets.Lapse(tx, t, tickets.Void)
	}
	if ended := d.kinds[c.Kind].Ended; ended != nil {
		ended(tx, c)
	}
	for _, opening := range c.Held {
		d.outbound.WithdrawHeld(tx, opening)
	}
	return c
}

// Names lists agents for a person.
func (d *Table) Names(tx *store.Tx, agents []protocol.ID) string {
	names := make([]string, len(agents))
	for i, agent := range agents {
		names[i] = d.peers.Name(tx, agent)
		if agent == d.self {
			names[i] = "our side"
		}
	}
	return strings.Join(names, " and ")
}
