package disclosure

import (
	"context"
	"fmt"
	"slices"
	"time"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/transcripts"
)

func (f *feature) grant(
	_ context.Context, caller *api.Caller, shown client.Version, r client.GrantFactRequest,
) (client.GrantChanged, error) {
	if r.Until != 0 && r.Until <= protocol.At(time.Now()) {
		return client.GrantChanged{}, protocol.Invalid.Errorf("a grant must end in the future")
	}
	return store.Write(f.db, func(tx *store.Tx) (client.GrantChanged, error) {
		fact, peer, err := f.findPair(tx, shown, r.Name, r.Peer)
		if err != nil {
			return client.GrantChanged{}, err
		}
		if err := checkGrantable(fact); err != nil {
			return client.GrantChanged{}, err
		}
		g := vault.Grant{Fact: fact.Name, Peer: peer.ID(), Until: r.Until}
		summary := fmt.Sprintf("Granted %s to %s", protocol.QuoteName(fact.Name), peer.Name)
		if g.Until != 0 {
			summary += " until " + g.Until.Local().Format(time.DateTime)
			f.expiry(tx, g.Until, nil)
		}
		f.journal.Record(tx, journal.Act{
			By: caller.Principal(), Kind: "grant", Peer: g.Peer, Summary: summary + ".", Detail: g,
		})
		f.vault.Grant(tx, g)
		return client.GrantChanged{
			FactGrant: client.FactGrant{Fact: fact.Name, Peer: peer.Name, Until: g.Until},
			Remark:    f.grantRemark(peer, fact),
		}, nil
	})
}

func (f *feature) revoke(
	_ context.Context, caller *api.Caller, shown client.Version, r client.RevokeFactRequest,
) (client.GrantChanged, error) {
	return store.Write(f.db, func(tx *store.Tx) (client.GrantChanged, error) {
		fact, peer, err := f.findPair(tx, shown, r.Name, r.Peer)
		if err != nil {
			return client.GrantChanged{}, err
		}
		name := protocol.QuoteName(fact.Name)
		if !f.vault.Granted(tx, fact.Name, peer.ID()) {
			return client.GrantChanged{}, protocol.SeeFacts.After(
				protocol.Invalid.Errorf("%s is not among the facts granted to %s", name, peer.Name),
			)
		}
		f.journal.Record(tx, journal.Act{
			By: caller.Principal(), Kind: "revoke", Peer: peer.ID(),
			Summary: fmt.Sprintf("Revoked the grant of %s to %s.", name, peer.Name),
		})
		f.vault.Revoke(tx, fact.Name, peer.ID())
		ofAnother := func(d client.Disclosure) bool { return vault.Key(d.Fact) != vault.Key(fact.Name) }
		return client.GrantChanged{
			FactGrant: client.FactGrant{Fact: fact.Name, Peer: peer.Name},
			Remark:    f.topicRemark(peer, fact),
			Withdrawn: f.outbound.Recheck(tx),
			Told:      slices.DeleteFunc(f.outbound.ToldTo(tx, peer.ID()), ofAnother),
		}, nil
	})
}

// onExpiry ends the grants whose time is up. Its timer names no fact, since it would keep that name past an erasure.
func (f *feature) onExpiry(tx *store.Tx, _ []byte) error {
	ended := f.vault.RevokeExpired(tx)
	for _, g := range ended {
		f.journal.Note(tx, transcripts.Entry{Event: transcripts.Fact, Peer: g.Peer, Tier: protocol.TierFamily},
			"The grant of %s to %s has ended.", protocol.QuoteName(g.Fact), f.peers.Name(tx, g.Peer))
	}
	if len(ended) > 0 {
		f.outbound.Recheck(tx)
	}
	return nil
}

// findPair returns the fact and the peer of a grant, unless the fact has changed since it was shown.
func (f *feature) findPair(tx *store.Tx, shown client.Version, name, to string) (vault.Fact, peers.Peer, error) {
	if err := f.unchanged(tx, shown, name); err != nil {
		return vault.Fact{}, peers.Peer{}, err
	}
	fact, err := f.find(tx, name)
	if err != nil {
		return vault.Fact{}, peers.Peer{}, err
	}
	peer, err := f.peers.Find(tx, to)
	return fact, peer, err
}

func checkGrantable(fact vault.Fact) error {
	switch name := protocol.QuoteName(fact.Name); fact.Tier {
	case protocol.TierFamily:
		return nil
	case protocol.TierOpen:
		return protocol.Refused.Errorf(
			"%s is Tier 1, so every peer can have it; only a Tier 2 fact can be granted",
			name,
		)
	default:
		return protocol.GiveTopic.About(fact.Name).After(
			protocol.Refused.Errorf(
				"%s is Tier %d, and only a Tier 2 fact, with a topic, can be granted",
				name,
				fact.Tier,
			),
		)
	}
}

// grantRemark says why granting fact to peer changes nothing for now, if it does not.
func (f *feature) grantRemark(peer peers.Peer, fact vault.Fact) client.Remark {
	if !f.peers.OwnTerms(peer).HonoursGrant(fact.Tier) {
		return client.Remark{Text: fmt.Sprintf("Nothing passes to %s while it is at level 0.", peer.Name)}
	}
	return f.topicRemark(peer, fact)
}

// topicRemark says so if peer can have fact with no grant.
func (f *feature) topicRemark(peer peers.Peer, fact vault.Fact) client.Remark {
	if f.peers.OwnTerms(peer).Access(fact.Tier, fact.Topic) != tiers.Open {
		return client.Remark{}
	}
	return client.Remark{
		Text: fmt.Sprintf("%s can have it with no grant, since its topics include %s.", peer.Name, fact.Topic),
		Next: protocol.ChangePeer.About(peer.Name),
	}
}

// addAudience fills in who else may have each of facts, and who cannot although it is marked for them.
func (f *feature) addAudience(tx *store.Tx, facts []client.Fact) {
	grants := map[string][]client.FactGrant{}
	for _, g := range f.vault.Grants(tx) {
		key := vault.Key(g.Fact)
		grants[key] = append(
			grants[key],
			client.FactGrant{Fact: g.Fact, Peer: f.peers.Name(tx, g.Peer), Until: g.Until},
		)
	}
	for i, fact := range facts {
		facts[i].Grants, facts[i].Unclaimable = grants[vault.Key(fact.Name)], f.unclaimable(tx, fact.Fact)
	}
}

// unclaimable returns the emergencies that fact is marked for and that no peer may claim.
func (f *feature) unclaimable(tx *store.Tx, fact tiers.Fact) (conditions []tiers.Condition) {
	for _, c := range fact.Emergencies {
		contact := func(p peers.Peer) bool { return f.peers.OwnTerms(p).Contact(c) }
		if !slices.ContainsFunc(f.peers.List(tx), contact) {
			conditions = append(conditions, c)
		}
	}
	return conditions
}
