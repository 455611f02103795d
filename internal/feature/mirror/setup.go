package mirror

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// settings are the detail of each act that changes them. They hold no secret.
type settings struct {
	Mode     client.DiscordMode `json:"mode"`
	Endpoint string             `json:"endpoint,omitzero"`
	Channel  string             `json:"channel,omitzero"`
	Peers    []protocol.ID      `json:"peers"`
	Account  string             `json:"account,omitzero"`
}

// A setup is the settings in force, with the secret encrypted.
type setup struct {
	settings
	Secret protocol.Bytes `json:"secret"`
	// Delegation is set while the account may decide.
	Delegation *identity.Document `json:"delegation,omitzero"`
}

var (
	own    = []byte("own")
	errOff = protocol.SetUpDiscord.After(protocol.Refused.Errorf("Discord is not set up"))
)

// context ties the secret to where it may be sent.
func (s settings) context() []byte { return []byte("agentd/1 discord secret " + s.Endpoint) }

func (s settings) binds(peer protocol.ID) bool { return slices.Contains(s.Peers, peer) }

// mirrors implements [link.Mirrors].
func (m *Mirror) mirrors(tx *store.Tx, peer protocol.ID) (bool, string) {
	if s, _ := m.setups.Get(tx, own); s.binds(peer) {
		return true, s.Account
	}
	return false, ""
}

// access returns the setup with its secret in the clear.
func (m *Mirror) access() (client.DiscordAccess, setup, error) {
	s, err := store.Read(m.db, m.current)
	if err != nil {
		return client.DiscordAccess{}, s, err
	}
	secret, err := m.self.StorageKey.Decrypt(s.Secret, s.context())
	if err != nil {
		return client.DiscordAccess{}, s, client.DiscordDamaged.Err()
	}
	return client.DiscordAccess{Mode: s.Mode, Secret: string(secret), Channel: s.Channel, Endpoint: s.Endpoint}, s, nil
}

func (m *Mirror) current(tx *store.Tx) (setup, error) {
	s, on := m.setups.Get(tx, own)
	if !on {
		return s, errOff
	}
	return s, nil
}

// change runs fn on the setup, and stores the result as an act of the principal's.
func (m *Mirror) change(
	by *identity.Principal,
	kind string,
	fn func(*store.Tx, *setup) (summary string, err error),
) (client.Discord, error) {
	err := m.db.Update(func(tx *store.Tx) error {
		s, _ := m.setups.Get(tx, own)
		summary, err := fn(tx, &s)
		switch {
		case err != nil:
			return err
		case s.Mode == "":
			return errOff
		case s.Mode == client.DiscordOff:
			m.setups.Delete(tx, own)
		default:
			m.setups.Put(tx, own, s)
		}
		m.journal.Record(tx, journal.Act{By: by, Kind: kind, Summary: summary, Detail: s.settings})
		tx.OnCommit(func() {
			m.authority.under.Store(s.Delegation)
			m.reoffer()
		})
		return nil
	})
	if err != nil {
		return client.Discord{}, err
	}
	return m.status()
}

// set keeps the cursors and the account of a setup that it replaces, so that a
// new token takes up where the old one failed.
func (m *Mirror) set(_ context.Context, caller *api.Caller, r client.DiscordRequest) (client.Discord, error) {
	if err := m.face.Check(r.DiscordAccess); err != nil {
		return client.Discord{}, err
	}
	return m.change(caller.Principal(), "discord", func(tx *store.Tx, s *setup) (_ string, err error) {
		if s.Mode == "" {
			setCursor(tx, channelCursor, end(tx))
		}
		if s.Mode != r.Mode || s.Endpoint != r.Endpoint {
			s.Account, s.Delegation = "", nil
		}
		s.Mode, s.Endpoint, s.Channel = r.Mode, r.Endpoint, r.Channel
		s.Secret = m.self.StorageKey.Encrypt([]byte(r.Secret), s.context())
		err = m.name(tx, s, r.Peers)
		m.forgetPosts(tx)
		tx.OnCommit(m.startOver)
		return fmt.Sprintf("Set up Discord with a %s. %s", s.Mode, m.describe(tx, s.Peers)), err
	})
}

func (m *Mirror) bind(_ context.Context, caller *api.Caller, r client.BindRequest) (client.Discord, error) {
	return m.change(caller.Principal(), "discord-peers", func(tx *store.Tx, s *setup) (_ string, err error) {
		err = m.name(tx, s, r.Peers)
		tx.OnCommit(m.startOver) // the face may be retrying a post about a peer that is no longer named
		return m.describe(tx, s.Peers), err
	})
}

func (m *Mirror) remove(_ context.Context, caller *api.Caller, _ client.None) (client.Discord, error) {
	return m.change(caller.Principal(), "discord-off", func(tx *store.Tx, s *setup) (string, error) {
		*s = setup{settings: settings{Mode: client.DiscordOff}}
		m.forgetPosts(tx)
		tx.OnCommit(m.startOver)
		return "Turned Discord off, and withdrew its delegation.", nil
	})
}

func (m *Mirror) test(ctx context.Context, _ *api.Caller, _ client.None) (client.Discord, error) {
	access, s, err := m.access()
	if err == nil {
		err = m.face.Greet(ctx, access, party(m.self.Card), s.Account)
	}
	if err != nil {
		return client.Discord{}, err
	}
	if status, err := m.status(); err != nil || len(status.Problems) == 0 {
		return status, err
	}
	m.startOver()
	return m.status()
}

// name sets the peers that appear. A new one does so only from now on, since
// the channel's cursor may be behind what was said while it was out of sight.
func (m *Mirror) name(tx *store.Tx, s *setup, names []string) error {
	var ids []protocol.ID
	for _, name := range names {
		peer, err := m.peers.Find(tx, name)
		if err != nil {
			return err
		}
		if !s.binds(peer.ID()) {
			setCursor(tx, namedCursor(peer.ID()), end(tx))
		}
		if !slices.Contains(ids, peer.ID()) {
			ids = append(ids, peer.ID())
		}
	}
	s.Peers = ids
	return nil
}

func (m *Mirror) names(tx *store.Tx, ids []protocol.ID) (names []string) {
	for _, id := range ids {
		if peer, paired := m.peers.Get(tx, id); paired {
			names = append(names, peer.Name)
		}
	}
	return names
}

func (m *Mirror) describe(tx *store.Tx, ids []protocol.ID) string {
	return "The channel shows " + cmp.Or(strings.Join(m.names(tx, ids), ", "), "no peer") + "."
}
