// Package pairing begins, shows and ends relationships.
package pairing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	manet "github.com/multiformats/go-multiaddr/net"

	"agentd/client"
	"agentd/handshake"
	"agentd/identity"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/link"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/edge/transport"
	"agentd/internal/edge/transport/mailbox"
	"agentd/internal/state/inbox"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
)

const (
	defaultTTL      = time.Hour
	defaultJoinWait = 30 * time.Second
)

type feature struct {
	self     identity.Card
	db       *store.Store
	journal  *journal.Journal
	peers    *peers.Table
	vault    *vault.Vault
	mailbox  *mailbox.Transport
	links    *link.Links
	courier  *courier.Courier
	outbound *outbound.Outbound
	versions api.Versions
}

// Register adds the feature's operations.
func Register(p core.Parts) {
	f := &feature{
		p.Self.Card, p.DB, p.Journal, p.Peers, p.Vault, p.Mailbox, p.Links, p.Courier, p.Outbound, p.API.Versions(),
	}
	api.Handle(p.API, client.Invite, f.invite)
	api.Handle(p.API, client.Invites, f.listInvites)
	api.Handle(p.API, client.CancelInvite, f.cancelInvite)
	api.Handle(p.API, client.Join, f.join)
	api.Handle(p.API, client.Registry, f.registry)
	api.Handle(p.API, client.Pair, f.pair)
	api.Handle(p.API, client.Peers, f.list)
	api.Handle(p.API, client.ShowPeer, f.show)
	api.Decide(p.API, client.SetPeer, f.set)
	api.Handle(p.API, client.RenewLink, f.renew)
	api.Handle(p.API, client.SetSkills, f.setSkills)
	api.Decide(p.API, client.RemovePeer, f.remove)
}

// grant is what a principal signs in order to pair.
type grant struct {
	Invite   protocol.Bytes `json:"invite"`
	Template tiers.Template `json:"template"`
	Expires  protocol.Time  `json:"expires,omitzero"`
}

func (f *feature) template(name string) (tiers.Template, error) {
	return store.Read(f.db, func(tx *store.Tx) (tiers.Template, error) {
		return tiers.Find(f.peers.Preferences(tx).Templates(), name)
	})
}

func (f *feature) invite(_ context.Context, caller *api.Caller, r client.InviteRequest) (client.Invitation, error) {
	template, err := f.template(r.Template)
	if err != nil {
		return client.Invitation{}, err
	}
	if r.TTL < 0 {
		return client.Invitation{}, protocol.Invalid.Errorf("an invite's lifetime must be positive")
	}
	addresses, relayed := f.links.OwnAddresses(), f.mailbox.Status().Connected
	if len(addresses) == 0 && !relayed {
		return client.Invitation{}, protocol.Refused.Errorf(
			"nobody could reach this daemon, because it listens on no address; start it without --no-p2p, or connect it to a hub",
		)
	}
	secret := handshake.NewSecret()
	expires := protocol.At(time.Now()).Add(cmp.Or(r.TTL.Duration(), defaultTTL))
	act := journal.Act{
		By:   caller.Principal(),
		Kind: "invite",
		Summary: fmt.Sprintf(
			"Invited one agent, as %s.",
			template.Name,
		),
		Detail: grant{secret.Name(), template, expires},
	}
	code, err := f.links.Invite(act, secret, template, expires)
	local := !relayed && !slices.ContainsFunc(addresses, manet.IsPublicAddr)
	return client.Invitation{ID: link.InviteID(secret), Code: code, Expires: expires, LocalOnly: local}, err
}

func (f *feature) join(ctx context.Context, caller *api.Caller, r client.JoinRequest) (client.Peer, error) {
	template, err := f.template(r.Template)
	if err != nil {
		return client.Peer{}, err
	}
	invite, err := handshake.ParseInvite(r.Code)
	if err != nil {
		return client.Peer{}, err
	}
	if len(invite.Addresses) == 0 && f.mailbox.Status().URL == "" {
		return client.Peer{}, protocol.JoinHub.After(
			protocol.Refused.Errorf("the inviter can be reached only through their hub or NATS server"),
		)
	}
	act := journal.Act{
		By:   caller.Principal(),
		Kind: "join",
		Peer: invite.Agent,
		Summary: fmt.Sprintf(
			"Accepted an invite, as %s.",
			template.Name,
		),
		Detail: grant{Invite: invite.Secret.Name(), Template: template},
	}
	waiting, cancel := context.WithTimeout(ctx, cmp.Or(r.Wait.Duration(), defaultJoinWait))
	defer cancel()
	if err := f.links.Join(waiting, act, invite, template); errors.Is(err, context.DeadlineExceeded) {
		return client.Peer{}, protocol.SeePeers.After(
			protocol.TimedOut.Errorf(
				"the inviter's daemon has not answered; check that it is running and that this machine can reach it. " +
					"This daemon goes on trying for a week",
			),
		)
	} else if err != nil {
		return client.Peer{}, err
	}
	return f.show(ctx, caller, client.PeerRequest{Peer: invite.Agent.String()})
}

func (f *feature) list(context.Context, *api.Caller, client.None) (list []client.Peer, err error) {
	err = f.db.ViewLatest(func(tx *store.Tx) error {
		for _, peer := range f.peers.List(tx) {
			list = append(list, f.describe(tx, peer))
		}
		return nil
	})
	return list, err
}

func (f *feature) show(_ context.Context, caller *api.Caller, r client.PeerRequest) (shown client.Peer, err error) {
	err = f.db.ViewLatest(func(tx *store.Tx) error {
		peer, err := f.peers.Find(tx, r.Peer)
		if err == nil {
			shown = f.describe(tx, peer)
			shown.Grants = f.grantsTo(tx, peer)
			shown.Version = f.versions.For(caller, relationship(peer))
		}
		return err
	})
	return shown, err
}

func (f *feature) grantsTo(tx *store.Tx, peer peers.Peer) (list []client.FactGrant) {
	for _, g := range f.vault.Grants(tx) {
		if g.Peer == peer.ID() {
			list = append(list, client.FactGrant{Fact: g.Fact, Peer: peer.Name, Until: g.Until})
		}
	}
	return list
}

func (f *feature) describe(tx *store.Tx, p peers.Peer) client.Peer {
	online, heard := f.links.Presence(p.ID())
	return client.Peer{
		Name:        p.Name,
		AgentID:     p.ID(),
		Principal:   p.Card.PrincipalName,
		PrincipalID: p.Card.Principal,
		Template:    p.Template.Name,
		Settings:    p.Template,
		Layers:      p.Card.Layers,
		Level:       f.peers.OwnTerms(p).Level,
		Skills:      offeredBy(p),
		Online:      online,
		Path:        string(f.links.Path(p.ID())),
		LastHeard:   heard,
		LastRead:    f.courier.LastRead(tx, p.ID()),
		Paired:      p.Paired,
		SafetyNumber: identity.SafetyNumber(
			f.self,
			p.Card,
		),
		Addresses: transport.Strings(f.links.Addresses(tx, p.ID())),
		Unread: inbox.Count(
			tx,
			p.ID(),
		),
		Undelivered: f.courier.Undelivered(tx, p.ID()),
		StoredBytes: peers.Stored(tx, p.ID()),
	}
}

func (f *feature) renew(ctx context.Context, caller *api.Caller, r client.PeerRequest) (client.None, error) {
	peer, err := f.show(ctx, caller, r)
	if err == nil {
		f.links.Renew(peer.AgentID)
	}
	return client.None{}, err
}
