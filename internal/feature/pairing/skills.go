package pairing

import (
	"context"
	"slices"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/protocol"
	"agentd/tiers"
)

func (f *feature) setSkills(_ context.Context, caller *api.Caller, r client.Skills) (client.Skills, error) {
	if len(r.Names) > protocol.MaxSkills {
		return client.Skills{}, protocol.Invalid.Errorf("an agent offers at most %d skills", protocol.MaxSkills)
	}
	var names []string
	for _, name := range r.Names {
		skill, err := tiers.ParseLabel("skill", name)
		if err != nil {
			return client.Skills{}, err
		}
		names = append(names, skill)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return client.Skills{Names: names}, f.db.Update(func(tx *store.Tx) error {
		p := f.peers.Preferences(tx)
		p.Skills = names
		f.peers.Prefer(tx, p)
		f.journal.Record(tx, journal.Act{
			By:      caller.Principal(),
			Kind:    "preferences",
			Summary: "Offered these skills to peers: " + tiers.FormatList(names) + ".",
			Detail:  p,
		})
		for _, peer := range f.peers.List(tx) {
			tx.OnCommit(func() { f.links.Renew(peer.ID()) }) // the handshake is how a peer learns of them
		}
		return nil
	})
}

// offeredBy keeps to what we could offer ourselves, so that the list is no way to pass the agent prose.
func offeredBy(peer peers.Peer) (skills []string) {
	for _, name := range peer.Capability.Skills {
		if skill, err := tiers.ParseLabel("skill", name); err == nil && len(skills) < protocol.MaxSkills {
			skills = append(skills, skill)
		}
	}
	return skills
}
