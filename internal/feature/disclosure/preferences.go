package disclosure

import (
	"context"
	"fmt"
	"slices"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/protocol"
	"agentd/tiers"
)

func shown(p peers.Preferences) client.Preferences {
	return client.Preferences{Clearance: p.Clearance, Topics: p.Topics(), Templates: p.Templates(), Skills: p.Skills}
}

func (f *feature) preferences(context.Context, *api.Caller, client.None) (client.Preferences, error) {
	return store.Read(
		f.db,
		func(tx *store.Tx) (client.Preferences, error) { return shown(f.peers.Preferences(tx)), nil },
	)
}

// prefer makes one change, which returns its own summary, as the principal's act.
func (f *feature) prefer(
	caller *api.Caller,
	change func(*peers.Preferences) (string, error),
) (client.Preferences, error) {
	return store.Write(f.db, func(tx *store.Tx) (client.Preferences, error) {
		p := f.peers.Preferences(tx)
		p.OwnTopics, p.OwnTemplates = slices.Clone(p.OwnTopics), slices.Clone(p.OwnTemplates)
		summary, err := change(&p)
		f.peers.Prefer(tx, p)
		f.journal.Record(tx, journal.Act{By: caller.Principal(), Kind: "preferences", Summary: summary, Detail: p})
		return shown(p), err
	})
}

func (f *feature) setClearance(
	_ context.Context,
	caller *api.Caller,
	r client.ClearanceRequest,
) (client.Preferences, error) {
	return f.prefer(caller, func(p *peers.Preferences) (string, error) {
		if r.Tier < protocol.TierOpen || r.Tier > protocol.TierAuthorized {
			return "", protocol.Invalid.Errorf(
				"the clearance is 1, 2 or 3; Tier 4 is sealed to the principal, and the daemon cannot open it",
			)
		}
		p.Clearance = r.Tier
		return fmt.Sprintf("Let the agent read facts up to Tier %d.", r.Tier), nil
	})
}

func (f *feature) addTopic(_ context.Context, caller *api.Caller, r client.NameRequest) (client.Preferences, error) {
	return f.prefer(caller, func(p *peers.Preferences) (string, error) {
		topic, err := tiers.ParseLabel("topic", r.Name)
		if !slices.Contains(p.Topics(), topic) {
			p.OwnTopics = append(p.OwnTopics, topic)
		}
		return fmt.Sprintf("Added the topic %s.", topic), err
	})
}

func (f *feature) addTemplate(
	_ context.Context,
	caller *api.Caller,
	r client.TemplateRequest,
) (t tiers.Template, err error) {
	_, err = f.prefer(caller, func(p *peers.Preferences) (_ string, err error) {
		t, err = parseTemplate(r.TOML, *p)
		p.OwnTemplates = append(
			slices.DeleteFunc(p.OwnTemplates, func(old tiers.Template) bool { return old.Name == t.Name }),
			t,
		)
		return fmt.Sprintf("Added the template %s: %s.", t.Name, t.Describe()), err
	})
	return t, err
}

func (f *feature) removeTemplate(
	_ context.Context,
	caller *api.Caller,
	r client.NameRequest,
) (client.Preferences, error) {
	return f.prefer(caller, func(p *peers.Preferences) (string, error) {
		t, err := tiers.Find(p.Templates(), r.Name)
		if err != nil {
			return "", err
		}
		at := slices.Index(tiers.Names(p.OwnTemplates), t.Name)
		if at < 0 {
			return "", protocol.Invalid.Errorf("the template %s is built in, and cannot be removed", t.Name)
		}
		p.OwnTemplates = slices.Delete(p.OwnTemplates, at, at+1)
		return fmt.Sprintf("Removed the template %s.", t.Name), nil
	})
}
