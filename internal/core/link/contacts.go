package link

import (
	"slices"
	"time"

	"github.com/multiformats/go-multiaddr"

	"agentd/internal/edge/store"
	"agentd/internal/edge/transport"
	"agentd/protocol"
)

// addresses is where a contact last said that it listens.
type addresses []multiaddr.Multiaddr

// Addresses returns where peer last said that it listens.
func (l *Links) Addresses(tx *store.Tx, peer protocol.ID) []multiaddr.Multiaddr {
	stored, _ := l.addresses.Get(tx, peer[:])
	return stored
}

// OwnAddresses returns where peers can reach this daemon.
func (l *Links) OwnAddresses() []multiaddr.Multiaddr { return l.transport.Addresses() }

// keepContacts tells the transport of our peers, and of those we are joining.
func (l *Links) keepContacts() error {
	l.keeping.Lock()
	defer l.keeping.Unlock()
	var contacts []transport.Contact
	err := l.db.View(func(tx *store.Tx) error {
		for _, peer := range l.peers.List(tx) {
			contacts = append(contacts, transport.Contact{
				Endpoint: endpoint(peer.Card), Addresses: l.Addresses(tx, peer.ID()),
			})
		}
		for _, s := range l.sessions.All(tx) {
			if _, paired := l.peers.Get(tx, s.Peer); !paired && s.pending() && s.Initiator() {
				contacts = append(contacts, transport.Contact{
					Endpoint: s.endpoint(), Addresses: l.Addresses(tx, s.Peer),
				})
			}
		}
		return nil
	})
	if err == nil {
		l.transport.Keep(contacts)
	}
	return err
}

// Up implements [transport.Handler].
func (l *Links) Up(agent protocol.ID) {
	l.with(agent, func(s *state) { s.attempts, s.due = 0, time.Time{} })
	l.bell.Ring()
	l.courier.Reached(agent)
}

// Down implements [transport.Handler].
func (l *Links) Down(agent protocol.ID) {
	l.with(agent, func(s *state) { s.online = false })
}

// Moved implements [transport.Handler].
func (l *Links) Moved(agent protocol.ID, announced []multiaddr.Multiaddr) {
	l.db.Later(func(tx *store.Tx) error {
		_, paired := l.peers.Get(tx, agent)
		if paired && !slices.EqualFunc(l.Addresses(tx, agent), announced, multiaddr.Multiaddr.Equal) {
			l.addresses.Put(tx, agent[:], announced)
			tx.OnCommit(l.bell.Ring)
		}
		return nil
	}, func(err error) { l.log.Error("cannot store a peer's addresses", "error", err) })
}
