package disclosure

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/tiers/screen"
	"agentd/transcripts"
)

func (f *feature) setFact(
	_ context.Context, caller *api.Caller, shown client.Version, r client.SetFactRequest,
) (client.Changed, error) {
	principal := caller.Principal()
	about, err := store.Read(
		f.db,
		func(tx *store.Tx) (tiers.Fact, error) { return f.describe(tx, r, principal != nil) },
	)
	if err != nil {
		return client.Changed{}, err
	}
	if err := vault.CheckNewValue(r.Value); err != nil {
		return client.Changed{}, err
	}
	prepare := f.vault.Prepare
	if principal == nil {
		prepare = f.vault.PrepareUnsigned
	}
	deposit, err := prepare(about, r.Value)
	if err != nil {
		return client.Changed{}, err
	}
	return store.Write(f.db, func(tx *store.Tx) (client.Changed, error) {
		if err := f.unchanged(tx, shown, r.Name); err != nil {
			return client.Changed{}, err
		}
		before, exists := f.vault.Get(tx, about.Name)
		switch {
		case principal != nil:
			f.journal.Record(tx, deposit.Act(principal))
		case exists || about.Tier != protocol.TierConfidential || len(about.Emergencies) > 0 || about.Screen != "":
			return client.Changed{}, protocol.Refused.Errorf(
				"the agent can add only a new Tier 4 fact with no emergency marks and no choice of screening; anything else takes the principal's passphrase",
			)
		default:
			f.journal.Note(
				tx,
				transcripts.Entry{Event: transcripts.Fact, Tier: about.Tier},
				"The agent added %q.",
				about.Name,
			)
		}
		if err := f.store(tx, deposit, r.Value, principal); err != nil {
			return client.Changed{}, err
		}
		return f.changed(tx, about, before.Fact), nil
	})
}

// store puts a deposit of value in the vault. If it changes nothing, all that rests on its fact stays as it is.
func (f *feature) store(tx *store.Tx, d vault.Deposit, value string, by *identity.Principal) error {
	before, exists := f.vault.Get(tx, d.Name)
	if !exists {
		return f.vault.Put(tx, d)
	}
	switch stored, err := f.vault.Open(tx, before, by); {
	case err != nil || stored != value:
		return f.vault.Put(tx, d)
	case before.SharedLike(d.Fact.Fact):
		f.vault.Reaffirm(tx, before, d.Fact.Fact)
		return nil
	default:
		return f.vault.Put(tx, d.Again())
	}
}

// unchanged fails unless the fact with that name, in any spelling that means it, is as it was shown.
func (f *feature) unchanged(tx *store.Tx, shown client.Version, name string) error {
	fact, exists := f.vault.Get(tx, name)
	switch {
	case !exists:
		return f.versions.Check(shown, "the vault", nil)
	case shown == client.Absent:
		return protocol.Stale.Errorf("the vault has a fact of that name already, %q, so nothing was added", fact.Name)
	default:
		return f.versions.Check(shown, fmt.Sprintf("the fact %q", fact.Name), fact)
	}
}

// describe checks all that r says about its value.
func (f *feature) describe(tx *store.Tx, r client.SetFactRequest, byPrincipal bool) (about tiers.Fact, err error) {
	about = tiers.Fact{
		Name:     strings.TrimSpace(r.Name),
		Source:   tiers.FromInference,
		Observed: cmp.Or(r.Observed, protocol.At(time.Now())),
	}
	if r.Source != "" {
		about.Source, err = protocol.Choose("source", r.Source, tiers.Sources)
	} else if byPrincipal {
		about.Source = tiers.FromPrincipal
	}
	if err != nil {
		return about, err
	}
	if about.Screen, err = tiers.ParseScreen(r.Screen); err != nil {
		return about, err
	}
	return f.classify(tx, about, cmp.Or(r.Tier, protocol.TierConfidential), r.Topic, r.Emergencies)
}

// classify sets the parts of about that decide who may have it.
func (f *feature) classify(
	tx *store.Tx,
	about tiers.Fact,
	tier protocol.Tier,
	topic string,
	conditions []string,
) (_ tiers.Fact, err error) {
	about.Tier = tier
	if err := about.Validate(); err != nil {
		return about, err
	}
	if about.Topic, err = f.peers.Preferences(tx).Topic(tier, topic); err != nil {
		return about, err
	}
	about.Emergencies, err = tiers.ParseList("condition", strings.Join(conditions, ","), tiers.Conditions)
	return about, err
}

// changed withdraws what a change to the vault no longer allows, and says what it cannot.
func (f *feature) changed(tx *store.Tx, now, before tiers.Fact) client.Changed {
	class := f.vault.Screening(tx, now.Name)
	return client.Changed{
		Fact:        now,
		Screening:   class,
		Unscreened:  class == screen.Never,
		Before:      before,
		Unclaimable: f.unclaimable(tx, now),
		Withdrawn:   f.outbound.Recheck(tx),
		Told:        f.outbound.ToldOf(tx, now.Name),
	}
}

func (f *feature) find(tx *store.Tx, name string) (vault.Fact, error) {
	if fact, ok := f.vault.Get(tx, name); ok {
		return fact, nil
	}
	return vault.Fact{}, protocol.SeeFacts.After(protocol.Invalid.Errorf("there is no fact %.64q", name))
}

func (f *feature) listFacts(_ context.Context, caller *api.Caller, r client.FactsRequest) ([]client.Fact, error) {
	return store.Read(f.db, func(tx *store.Tx) ([]client.Fact, error) {
		facts, err := f.factsFor(tx, r.Peer)
		list := make([]client.Fact, len(facts))
		for i, fact := range facts {
			list[i] = f.shown(tx, caller, fact)
			list[i].Version = f.versions.For(caller, fact)
		}
		f.addAudience(tx, list)
		return list, err
	})
}

// shown describes a fact to a caller. How it is screened says something of its value, and of how to find that.
func (f *feature) shown(tx *store.Tx, caller *api.Caller, fact vault.Fact) client.Fact {
	if caller.Role() != client.Principal {
		fact.Screen = ""
		return client.Fact{Fact: fact.Fact}
	}
	return client.Fact{Fact: fact.Fact, Screening: f.vault.Screening(tx, fact.Name)}
}

// factsFor returns the facts in the view of the peer with that name, or with no name all of them.
func (f *feature) factsFor(tx *store.Tx, name string) ([]vault.Fact, error) {
	if name == "" {
		return f.vault.List(tx), nil
	}
	peer, err := f.peers.Find(tx, name)
	if err != nil {
		return nil, err
	}
	return f.vault.For(tx, peer.ID(), f.peers.OwnTerms(peer)).List(), nil
}

func (f *feature) getFact(_ context.Context, caller *api.Caller, r client.FactRequest) (client.Fact, error) {
	principal := caller.Principal()
	return store.Write(f.db, func(tx *store.Tx) (client.Fact, error) {
		fact, err := f.find(tx, r.Name)
		if err != nil {
			return client.Fact{}, err
		}
		if clearance := f.peers.Preferences(tx).Clearance; fact.Tier > clearance && principal == nil {
			return client.Fact{}, protocol.Refused.Errorf(
				"%q is Tier %d, and the agent may read only up to Tier %d; the principal can, with --as-principal",
				fact.Name,
				fact.Tier,
				clearance,
			)
		} else if fact.Tier > clearance {
			f.journal.Record(tx, journal.Act{By: principal, Kind: "read", Summary: fmt.Sprintf("Read %q.", fact.Name)})
		}
		read := f.shown(tx, caller, fact)
		read.Value, err = f.vault.Open(tx, fact, principal)
		return read, err
	})
}

func (f *feature) changeFact(
	_ context.Context, caller *api.Caller, shown client.Version, r client.ChangeFactRequest,
) (client.Changed, error) {
	return store.Write(f.db, func(tx *store.Tx) (client.Changed, error) {
		if err := f.unchanged(tx, shown, r.Name); err != nil {
			return client.Changed{}, err
		}
		before, err := f.find(tx, r.Name)
		if err != nil {
			return client.Changed{}, err
		}
		conditions := []string{tiers.FormatList(before.Emergencies)}
		if r.Emergencies != nil {
			conditions = *r.Emergencies
		}
		about, err := f.classify(
			tx,
			before.Fact,
			cmp.Or(r.Tier, before.Tier),
			cmp.Or(r.Topic, before.Topic),
			conditions,
		)
		if err != nil {
			return client.Changed{}, err
		}
		if r.Screen != "" {
			if about.Screen, err = tiers.ParseScreen(r.Screen); err != nil {
				return client.Changed{}, err
			}
		}
		if before.SharedLike(about) { // storing it again would void what waits on it
			return f.changed(tx, about, before.Fact), nil
		}
		deposit, err := f.vault.Revise(tx, before, about, caller.Principal())
		if err != nil {
			return client.Changed{}, err
		}
		f.journal.Record(tx, deposit.Act(caller.Principal()))
		return f.changed(tx, about, before.Fact), nil
	})
}

func (f *feature) removeFact(
	_ context.Context, caller *api.Caller, shown client.Version, r client.FactRequest,
) (client.Changed, error) {
	return store.Write(f.db, func(tx *store.Tx) (client.Changed, error) {
		if err := f.unchanged(tx, shown, r.Name); err != nil {
			return client.Changed{}, err
		}
		fact, err := f.find(tx, r.Name)
		if err != nil {
			return client.Changed{}, err
		}
		f.journal.Record(
			tx,
			journal.Act{By: caller.Principal(), Kind: "remove-fact", Summary: fmt.Sprintf("Removed %q.", fact.Name)},
		)
		f.vault.Remove(tx, fact.Name)
		return f.changed(tx, fact.Fact, tiers.Fact{}), nil
	})
}

func (f *feature) forget(_ context.Context, caller *api.Caller, r client.PeerRequest) (client.Forgotten, error) {
	return store.Write(f.db, func(tx *store.Tx) (client.Forgotten, error) {
		peer, err := f.peers.FindEver(tx, r.Peer)
		if err != nil {
			return client.Forgotten{}, err
		}
		f.journal.Record(tx, journal.Act{
			By:      caller.Principal(),
			Kind:    "forget",
			Peer:    peer.ID(),
			Summary: fmt.Sprintf("Stopped screening for what %s has released to us.", peer.Name),
		})
		return client.Forgotten{Forgotten: f.vault.Forget(tx, peer.ID())}, nil
	})
}
