package daemon

import (
	"errors"
	"log/slog"
	"maps"
	"time"

	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/internal/edge/transport"
	"agentd/internal/edge/transport/mailbox"
	"agentd/internal/edge/transport/p2p"
)

// A Network makes a daemon's transport.
type Network func(self *identity.Agent, db *store.Store, log *slog.Logger) (transport.Transport, error)

// Direct is libp2p, listening on the given multiaddrs. A port that the system
// chose is used again at the next start, where peers will look for it.
func Direct(listen []string) Network {
	return func(self *identity.Agent, db *store.Store, log *slog.Logger) (transport.Transport, error) {
		t, err := p2p.New(self.TransportKey, log)
		if err != nil {
			return nil, err
		}
		ports, key := store.NewRecords[map[string]string]("ports"), []byte("chosen")
		var remembered, chosen map[string]string
		if err = db.View(func(tx *store.Tx) error { remembered, _ = ports.Get(tx, key); return nil }); err == nil {
			chosen, err = t.Listen(listen, remembered)
		}
		all := map[string]string{} // a run with other addresses must not forget these
		maps.Copy(all, remembered)
		maps.Copy(all, chosen)
		if err == nil && !maps.Equal(all, remembered) {
			err = db.Update(func(tx *store.Tx) error { ports.Put(tx, key, all); return nil })
		}
		if err != nil {
			return nil, errors.Join(err, t.Close())
		}
		log.Info("listening for peers", "addresses", t.Addresses())
		return t, nil
	}
}

// awaitMailbox gives a halt that lies in the mailbox the chance to take effect
// before the agent can do anything. A server that is slow or away delays little.
func awaitMailbox(m *mailbox.Transport) {
	for deadline := time.Now().Add(2 * time.Second); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if s := m.Status(); s.URL == "" || s.Connected || s.Problem != "" {
			return
		}
	}
}
