// Package link keeps a link key with each peer, and is the only package that
// signs or opens an envelope.
//
// Frames come in through [Links.Receive], which drives the handshake itself
// and hands everything else, verified and decrypted, to the [Courier].
package link

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"agentd/handshake"
	"agentd/identity"
	"agentd/internal/edge/notify"
	"agentd/internal/edge/store"
	"agentd/internal/edge/transport"
	"agentd/internal/rule/backoff"
	"agentd/internal/state/alerts"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/protocol"
)

// A Courier is what a link needs from the layer that numbers messages.
type Courier interface {
	// Kinds lists the kinds of message that this daemon takes.
	Kinds() []string
	// LastReceived returns the last message that we hold from peer, by lane.
	LastReceived(tx *store.Tx, peer protocol.ID) map[protocol.Lane]protocol.MessageID
	// Linked is called in the transaction that stores a new link key.
	Linked(tx *store.Tx, peer protocol.ID, theirStanding map[protocol.Lane]protocol.MessageID)
	// Reached says that there is a new path to peer. It must not block.
	Reached(peer protocol.ID)
	// Deliver takes over envelopes, and returns once they are dealt with.
	Deliver(lane protocol.Lane, envelopes []Opened)
}

// A link is what a handshake leaves behind.
type link struct {
	Key protocol.LinkKey `json:"key"`
	// Previous still opens what was on its way when the key changed.
	Previous protocol.LinkKey `json:"previous,omitzero"`
	// Since is the peer's own clock at the handshake. What it signed before
	// that is no evidence of a broken link.
	Since protocol.Time `json:"since"`
	// Serial is that of our own card. Whoever has an earlier card's keys may have its link key too.
	Serial uint32 `json:"serial"`
	// Offered is a digest of the card and capability that we showed.
	Offered protocol.Bytes `json:"offered"`
}

// Links is the set of links of one daemon.
type Links struct {
	self      *identity.Agent
	db        *store.Store
	journal   *journal.Journal
	alerts    *alerts.Alerts
	peers     *peers.Table
	transport *transport.Switch
	log       *slog.Logger
	courier   Courier
	mirrors   Mirrors

	links     *store.Records[link]
	sessions  *store.Records[session]
	invites   *store.Records[invite]
	addresses *store.Records[addresses]

	// turn is held while a session is read, advanced and stored.
	turn sync.Mutex
	// keeping is held while the transport is told of its contacts.
	keeping sync.Mutex
	bell    notify.Bell

	mu        sync.Mutex
	states    map[protocol.ID]*state
	strangers *rate.Limiter
	dropped   map[string]uint64
	// requests are the cards of the strangers who lately asked to pair. They are never stored.
	requests []identity.Card
}

// state is what we know of a contact that a restart may forget.
type state struct {
	online bool
	heard  protocol.Time
	pace   *rate.Limiter // of its handshake steps

	renew    bool // a handshake is wanted
	attempts int
	due      time.Time
}

// New returns the links kept in db. Call [Links.Attach] before anything else.
func New(
	self *identity.Agent,
	db *store.Store,
	j *journal.Journal,
	a *alerts.Alerts,
	peerTable *peers.Table,
	t *transport.Switch,
	log *slog.Logger,
) *Links {
	a.ShowOnDiscord("handshake")
	return &Links{
		self: self, db: db, journal: j, alerts: a, peers: peerTable, transport: t, log: log,
		links:     store.NewRecords[link]("links"),
		sessions:  store.NewRecords[session]("handshakes"),
		invites:   store.NewRecords[invite]("invites"),
		addresses: store.NewRecords[addresses]("addresses"),
		bell:      notify.NewBell(),
		states:    map[protocol.ID]*state{},
		strangers: rate.NewLimiter(200, 400), // each costs only two signature checks
		dropped:   map[string]uint64{},
	}
}

// Attach names the courier.
func (l *Links) Attach(c Courier) { l.courier = c }

// Mirrors says whether what we send to peer is mirrored, and then also which Discord account is our principal's.
type Mirrors func(tx *store.Tx, peer protocol.ID) (mirrors bool, account string)

// Offer makes m the source of what handshakes say about mirroring. Call it before [Links.Run], and call
// the function that it returns whenever m's answer may have changed.
func (l *Links) Offer(m Mirrors) (changed func()) {
	l.mirrors = m
	return l.bell.Ring
}

// newPace returns a rate limit for handshake steps, each of which costs a key exchange or a commit.
func newPace() *rate.Limiter { return rate.NewLimiter(20, 100) }

// with runs fn on the state of a contact.
func (l *Links) with(agent protocol.ID, fn func(*state)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.states[agent] == nil {
		l.states[agent] = &state{pace: newPace()}
	}
	fn(l.states[agent])
}

// Presence reports whether peer's daemon has been heard on a path that is still
// up, and when it last spoke.
func (l *Links) Presence(peer protocol.ID) (online bool, heard protocol.Time) {
	l.with(peer, func(s *state) { online, heard = s.online, s.heard })
	path := l.Path(peer)
	return online && (path == transport.Direct || path == transport.Relayed), heard
}

// Path returns the way that envelopes to peer take.
func (l *Links) Path(peer protocol.ID) transport.Path { return l.transport.Path(peer) }

// Doubt says that peer has not answered in time.
func (l *Links) Doubt(peer protocol.ID) { l.transport.Doubt(peer) }

// parked is the slow schedule for repeating something that already lies in the peer's mailbox. The wait
// ends early when the peer comes back.
var parked = backoff.Schedule{First: 10 * time.Minute, Longest: 12 * time.Hour}

// Schedule returns how to repeat something to peer, given how that is usually done.
func (l *Links) Schedule(peer protocol.ID, usual backoff.Schedule) backoff.Schedule {
	if l.Path(peer) == transport.Parked {
		return parked
	}
	return usual
}

// hear records that a peer has spoken. It goes by the envelope's own time, since that may have waited in a
// mailbox.
func (l *Links) hear(peer protocol.ID, signed protocol.Time) {
	l.with(peer, func(s *state) { s.online, s.heard = true, max(s.heard, min(signed, protocol.At(time.Now()))) })
}

// Drop counts an envelope that went no further. Only the cause is kept: an
// error about a peer's bytes could quote them.
func (l *Links) Drop(cause string) {
	l.mu.Lock()
	l.dropped[cause]++
	count := l.dropped[cause]
	l.mu.Unlock()
	if count&(count-1) == 0 { // a flood is logged ever more rarely
		l.log.Info("dropped an envelope", "cause", cause, "count", count)
	}
}

// Dropped returns the envelopes dropped since the daemon started, by cause.
func (l *Links) Dropped() map[string]uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.dropped)
}

// Send encrypts payload as the body of e, signs it and passes it to the
// transport. The caller sets e's type, method, ids and recipient.
func (l *Links) Send(ctx context.Context, lane protocol.Lane, e protocol.Envelope, payload []byte) error {
	var key protocol.LinkKey
	var to transport.Endpoint
	err := l.db.View(func(tx *store.Tx) error {
		peer, paired := l.peers.Get(tx, e.To)
		current, linked := l.links.Get(tx, e.To[:])
		if !paired || !linked || current.Serial != l.self.Card.Serial {
			return transport.ErrUnreachable
		}
		key, to = current.Key, endpoint(peer.Card)
		return nil
	})
	if err != nil {
		return err
	}
	e.Body = key.Encrypt(l.self.ID(), e.To, lane, payload)
	return l.transmit(ctx, to, lane, e)
}

func (l *Links) transmit(ctx context.Context, to transport.Endpoint, lane protocol.Lane, e protocol.Envelope) error {
	e.Headers, e.Key = l.self.Headers(e.Headers.Type, protocol.At(time.Now())), l.self.Card.Key
	frame, err := e.Sign(l.self.SigningKey)
	if err != nil {
		return err
	}
	return l.transport.Send(ctx, to, lane, frame)
}

// Forget ends the link with peer, in the transaction that removes it.
func (l *Links) Forget(tx *store.Tx, peer protocol.ID) {
	l.links.Delete(tx, peer[:])
	l.sessions.Delete(tx, peer[:])
	l.addresses.Delete(tx, peer[:])
	l.invites.Delete(tx, handshake.RequestSecret(l.self.ID(), peer).Name())
	l.bar(tx, peer)
	tx.OnCommit(func() {
		l.Down(peer)
		l.bell.Ring()
	})
}

func endpoint(card identity.Card) transport.Endpoint {
	return transport.Endpoint{Agent: card.Agent, Key: card.TransportKey}
}
