package delegation

import (
	"context"
	"fmt"

	"agentd/client"
	"agentd/internal/api"
	"agentd/internal/store"
	"agentd/internal/tally"
)

func (f *feature) calibrate(context.Context, *api.Caller, client.None) ([]client.Record, error) {
	return store.Read(f.db, func(tx *store.Tx) (records []client.Record, _ error) {
		for _, peer := range f.peers.List(tx) {
			r := record(tx, peer.ID().String())
			r.Name, r.Kind, r.Use = peer.Name, "peer", f.courier.Sent(tx, peer.ID())
			r.Trust = fmt.Sprintf("%s, level %d", peer.Template.Name, f.peers.OwnTerms(peer).Level)
			records = append(records, r)
		}
		roles, _ := f.getRoles(tx)
		for _, role := range roles.Roles {
			r := record(tx, role.Name)
			r.Name, r.Kind, r.Trust = role.Name, "role", fmt.Sprintf("clearance %d, credits %d, read-only %t", role.Clearance, role.Credits, role.ReadOnly)
			records = append(records, r)
		}
		return records, nil
	})
}

// record only ever suggests: it is for the principal to tighten or loosen.
func record(tx *store.Tx, who string) client.Record {
	r := client.Record{
		Kept: tally.Kept.Of(tx, who), Failed: tally.Failed.Of(tx, who), Refusals: tally.Refusals.Of(tx, who),
		Stopped: tally.Stopped.Of(tx, who), Stops: tally.Stops.Of(tx, who), Use: tally.Spent.Of(tx, who),
	}
	switch {
	case r.Failed >= 3 && r.Failed > r.Kept:
		r.Suggestion = "Tighten: it has failed more tasks than it has kept."
	case r.Refusals >= 10:
		r.Suggestion = "Tighten, or talk: it often asks for what it may not have."
	case r.Stopped >= 3:
		r.Suggestion = "Tighten: it has had to be stopped several times."
	case r.Kept >= 10*(r.Failed+1) && r.Refusals+r.Stopped == 0:
		r.Suggestion = "It has been reliable, so you could loosen."
	}
	return r
}
