package mirror

import (
	"context"
	"crypto/subtle"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/tiers"
)

// delegated are the types of act that the principal's account may give its word on.
var delegated = []string{"approve", "deny", "resume", "acknowledge"}

// authority signs under whichever delegation is in force.
type authority struct {
	self  *identity.Agent
	under atomic.Pointer[identity.Document]
}

func (a *authority) Sign(docType string, now protocol.Time, body any) (identity.Document, error) {
	under := a.under.Load()
	if under == nil {
		return identity.Document{}, protocol.Refused.Errorf("no Discord account is linked")
	}
	return identity.Delegate{Agent: a.self, Under: *under}.Sign(docType, now, body)
}

// minCode is enough characters that nobody guesses one at the pace that Discord allows.
const minCode = 8

// replyTime is how long Discord gives the face to answer whoever gave the code.
const replyTime = 3 * time.Second

// An offer is a call of the principal's that waits for an account to give its
// code. Whoever takes it from the mirror uses it, so that happens once.
type offer struct {
	code    string
	account chan string
	linked  chan error
	over    <-chan struct{}
}

func plainCode(code string) string {
	return strings.ToUpper(strings.NewReplacer("-", "", " ", "").Replace(code))
}

// link waits in the principal's own call, because only then is their key at
// hand to sign for the account.
func (m *Mirror) link(ctx context.Context, caller *api.Caller, r client.LinkRequest) (client.Discord, error) {
	if r.Account != "" {
		return m.linkAccount(caller.Principal(), r.Account)
	}
	over := make(chan struct{})
	defer close(over)
	o := &offer{plainCode(r.Code), make(chan string), make(chan error, 1), over}
	switch s, err := store.Read(m.db, m.current); {
	case err != nil:
		return client.Discord{}, err
	case s.Mode != client.DiscordBot:
		return client.Discord{}, protocol.Invalid.Errorf(
			"a webhook cannot hear a code; give the account's id with --account",
		)
	case len(o.code) < minCode:
		return client.Discord{}, protocol.Invalid.Errorf("the code must have at least %d characters", minCode)
	}
	m.mu.Lock()
	m.offer = o
	m.mu.Unlock()
	defer m.takeOffer(o.code)
	select {
	case account := <-o.account:
		status, err := m.linkAccount(caller.Principal(), account)
		o.linked <- err
		return status, err
	case <-time.After(r.Wait.Duration()):
		return client.Discord{}, protocol.LinkDiscord.After(protocol.TimedOut.Errorf("nobody gave the code in time"))
	case <-ctx.Done():
		return client.Discord{}, ctx.Err()
	}
}

func (m *Mirror) takeOffer(code string) (o *offer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.offer != nil && subtle.ConstantTimeCompare([]byte(code), []byte(m.offer.code)) == 1 {
		o, m.offer = m.offer, nil
	}
	return o
}

func (m *Mirror) claim(_ context.Context, _ *api.Caller, r client.LinkRequest) (client.None, error) {
	if o := m.takeOffer(plainCode(r.Code)); o != nil {
		select {
		case o.account <- r.Account:
			return client.None{}, <-o.linked
		case <-o.over:
		}
	}
	return client.None{}, protocol.Refused.Errorf("that code is wrong, used or too old")
}

func (m *Mirror) linkAccount(by *identity.Principal, account string) (client.Discord, error) {
	if !protocol.IsSnowflake(account) {
		return client.Discord{}, protocol.Invalid.Errorf(
			"an account's id is a long number, which Discord calls the user ID",
		)
	}
	delegation, err := by.Delegate(
		identity.Delegation{Agent: m.self.ID(), Acts: delegated, Via: "Discord"},
		protocol.At(time.Now()),
	)
	if err != nil {
		return client.Discord{}, err
	}
	return m.change(by, "discord-account", func(tx *store.Tx, s *setup) (string, error) {
		if s.Account != account {
			setCursor(tx, alertCursor, end(tx))
			forgetNotices(tx)
		}
		if s.Delegation != nil && s.Account != account { // the face may be retrying a message to the old one
			tx.OnCommit(func() { time.AfterFunc(replyTime, m.startOver) })
		}
		if s.Account = account; s.Mode != client.DiscordBot {
			return "Named the Discord account " + account + ", for peers to mention.", nil
		}
		s.Delegation = &delegation
		return "Linked the Discord account " + account + ", which may approve, deny and resume.", nil
	})
}

// Unlink ends the account's delegation, which the principal may have withdrawn in entries that are lost.
func (m *Mirror) Unlink(tx *store.Tx) {
	if s, _ := m.setups.Get(tx, own); s.Delegation != nil {
		s.Account, s.Delegation = "", nil
		m.setups.Put(tx, own, s)
		tx.OnCommit(func() {
			m.authority.under.Store(nil)
			m.reoffer()
		})
	}
}

// who takes a peer's word for its principal's account, since that lets the
// account do only what the peer may do anyway. Of several, the most trusted counts.
func (m *Mirror) who(_ context.Context, _ *api.Caller, r client.AccountRequest) (client.Who, error) {
	return store.Read(m.db, func(tx *store.Tx) (who client.Who, _ error) {
		if r.Account == "" {
			return who, nil
		}
		if s, _ := m.setups.Get(tx, own); s.Account == r.Account && s.Delegation != nil {
			return client.Who{Principal: true}, nil
		}
		most := -1
		for _, peer := range m.peers.List(tx) {
			may := slices.Index([]tiers.Choice{tiers.None, tiers.Pause, tiers.Halt}, peer.Template.Stop)
			if peer.Capability.Discord == r.Account && may > most {
				who.Peer, most = peer.ID(), may
			}
		}
		return who, nil
	})
}
