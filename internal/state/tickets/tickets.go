// Package tickets keeps what waits for the principal.
//
// The package knows how a ticket opens, lapses and is decided once. What it
// means is up to the [Handler] of its kind.
package tickets

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/timer"
	"agentd/protocol"
	"agentd/transcripts"
)

// A Ticket is one thing that the principal has to decide. The agent can read it,
// but not its content.
type Ticket struct {
	ID      protocol.TicketID `json:"id"`
	Kind    string            `json:"kind"`
	Peer    protocol.ID       `json:"peer,omitzero"`
	Summary string            `json:"summary"`
	// Purpose is the peer's own words. Quotable is set if they did not come sealed.
	Purpose  string        `json:"purpose,omitzero"`
	Quotable bool          `json:"quotable,omitzero"`
	Opened   protocol.Time `json:"opened"`
	// Expires is when it can no longer be approved, or zero for never.
	Expires protocol.Time `json:"expires,omitzero"`
	// Sticky keeps it open, even once it cannot be approved, until the principal has looked.
	Sticky bool `json:"sticky,omitzero"`
	// Retracted is set on a sticky one that is no longer asked for.
	Retracted bool `json:"retracted,omitzero"`
	// Digest commits to what would be approved. An open ticket's is unique.
	Digest protocol.Bytes `json:"digest"`
	// Tags are the counters that it adds to while it is open.
	Tags []string `json:"tags"`

	// Ending says why it is closed, and Result names what it led to.
	Ending Ending             `json:"ending,omitzero"`
	Result protocol.MessageID `json:"result,omitzero"`
	// Answer is the act that decided it.
	Answer identity.Document `json:"answer,omitzero"`
}

// An Ending is how a ticket was closed.
type Ending string

// The endings.
const (
	Approved Ending = "approved"
	Denied   Ending = "denied"
	Expired  Ending = "expired"
	Void     Ending = "void" // what it was about has changed
)

var (
	// records holds every ticket that there has been.
	records = store.Table{Name: "tickets"}
	// digests maps the digest of an open ticket to its id.
	digests = store.Table{Name: "ticket-digests"}
	// tags counts open tickets.
	tags = store.Table{Name: "ticket-tags"}
)

// everyTicket is the tag that they all have.
const everyTicket = "open"

// A Table is the table of tickets.
type Table struct {
	self    *identity.Agent
	journal *journal.Journal
	tickets *store.Records[Ticket]
	// contents maps the id of an open ticket to its content.
	contents store.Encrypted[jsontext.Value]
	kinds    map[string]kind
	expiry   timer.Timer
}

// New returns the tickets that are logged in j.
func New(self *identity.Agent, j *journal.Journal, timers *timer.Timers) *Table {
	d := &Table{self: self, journal: j, tickets: store.NewRecords[Ticket](records.Name), kinds: map[string]kind{}}
	d.contents = contentsUnder(self.StorageKey)
	j.KeepsCopies(records.Name, store.EraseEach(d.tickets, d.erase))
	d.expiry = timers.Register("ticket", func(tx *store.Tx, id []byte) error {
		if t, _ := d.Get(tx, protocol.TicketID(id)); t.Ending == "" && !t.Sticky {
			d.Lapse(tx, t, Expired)
		}
		return nil
	})
	return d
}

// Digest returns the digest of whatever makes two tickets the same. It is keyed,
// so that it confirms no guess. An open ticket from before a change of keys keeps its digest.
func (d *Table) Digest(tx *store.Tx, essence ...any) protocol.Bytes {
	encoded, err := json.Marshal(essence, json.Deterministic(true))
	tx.Fail(err)
	for _, key := range d.self.EarlierDigestKeys {
		if earlier := key.MAC([]byte("ticket"), encoded); tx.Get(digests, earlier[:]) != nil {
			return earlier[:]
		}
	}
	digest := d.self.DigestKey.MAC([]byte("ticket"), encoded)
	return digest[:]
}

// Twin returns the open ticket with that digest.
func (d *Table) Twin(tx *store.Tx, digest []byte) (Ticket, bool) {
	if id := tx.Get(digests, digest); id != nil {
		return d.Get(tx, protocol.TicketID(id))
	}
	return Ticket{}, false
}

// Open stores a new ticket, which must have no twin, and returns it with its id.
func (d *Table) Open(tx *store.Tx, t Ticket, content any) Ticket {
	if d.kinds[t.Kind].removal == NoPeer && !t.Peer.IsZero() {
		tx.Fail(fmt.Errorf("a ticket of the kind %q names a peer", t.Kind))
	}
	t.ID, t.Opened, t.Tags = uuid.New(), protocol.At(time.Now()), append(t.Tags, everyTicket)
	encoded, err := json.Marshal(content)
	tx.Fail(err)
	d.tickets.Put(tx, t.ID[:], t)
	d.contentOf(t).Put(tx, t.ID[:], encoded)
	tx.Put(digests, t.Digest, t.ID[:])
	for _, tag := range t.Tags {
		tx.Add(tags, []byte(tag), +1)
	}
	if t.Expires != 0 {
		d.expiry(tx, t.Expires, t.ID[:])
	}
	d.journal.Append(tx, t.entry(), []byte(t.Summary))
	return t
}

// contentOf binds a ticket's content to its peer and digest.
func (d *Table) contentOf(t Ticket) store.Encrypted[jsontext.Value] {
	return d.contents.BoundTo(t.Peer[:], t.Digest)
}

func (t Ticket) entry() transcripts.Entry {
	return transcripts.Entry{Event: transcripts.Ticket, Kind: t.Kind, Peer: t.Peer, Ticket: t.ID}
}

// Content returns what the open ticket t was opened with.
func Content[T any](tx *store.Tx, d *Table, t Ticket) (content T, err error) {
	encoded, err := d.contentOf(t).Read(tx, t.ID[:])
	if err != nil || json.Unmarshal(encoded, &content) != nil {
		return content, protocol.Failed.Errorf("ticket %s is damaged, and can only be denied", t.ID)
	}
	return content, nil
}

// Get returns a ticket, open or closed.
func (d *Table) Get(tx *store.Tx, id protocol.TicketID) (Ticket, bool) {
	return d.tickets.Get(tx, id[:])
}

// Reword replaces the summary of a ticket that reports something, once that has turned out otherwise.
func (d *Table) Reword(tx *store.Tx, id protocol.TicketID, summary string) {
	if t, ok := d.Get(tx, id); ok {
		t.Summary = summary
		d.tickets.Put(tx, id[:], t)
	}
}

// List returns the open tickets, oldest first.
func (d *Table) List(tx *store.Tx) (open []Ticket) {
	for id := range tx.Scan(d.contents.Table(), nil, nil) {
		if t, _ := d.Get(tx, protocol.TicketID(id)); t.Ending == "" {
			open = append(open, t)
		}
	}
	slices.SortFunc(open, func(a, b Ticket) int { return cmp.Compare(a.Opened, b.Opened) })
	return open
}

// Count returns the number of open tickets with a tag.
func Count(tx *store.Tx, tag string) int { return int(tx.Count(tags, []byte(tag))) }

// Total returns the number of open tickets.
func Total(tx *store.Tx) int { return Count(tx, everyTicket) }

// CausedBy is the tag of the tickets that count against a peer's limit.
func CausedBy(peer protocol.ID) string { return "caused by " + peer.String() }

// Freezes is the tag of the tickets that keep the agent from writing to a peer.
func Freezes(peer protocol.ID) string { return "freezes " + peer.String() }

// Find returns the open ticket whose id starts with prefix.
func (d *Table) Find(tx *store.Tx, prefix string) (Ticket, error) {
	id, err := d.FindEver(tx, prefix)
	t, _ := d.Get(tx, id)
	if err == nil && t.Ending != "" {
		return Ticket{}, protocol.Refused.Errorf("ticket %.8s is closed: it is %s", id, t.Ending)
	}
	return t, err
}

// FindEver returns the id of the ticket, open or closed, that starts with prefix.
func (*Table) FindEver(tx *store.Tx, prefix string) (protocol.TicketID, error) {
	return store.FindUUID(tx, records, "ticket", prefix, protocol.SeeTickets)
}
