package pairing

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/core/link"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

func (f *feature) listInvites(context.Context, *api.Caller, client.None) ([]client.OpenInvite, error) {
	return store.Read(f.db, func(tx *store.Tx) (list []client.OpenInvite, _ error) {
		for _, i := range f.links.OpenInvites(tx) {
			list = append(list, describeInvite(i))
		}
		return list, nil
	})
}

func describeInvite(i link.OpenInvite) client.OpenInvite {
	return client.OpenInvite{ID: i.ID, Template: i.Template, Expires: i.Expires}
}

func (f *feature) cancelInvite(
	_ context.Context, caller *api.Caller, r client.CancelInviteRequest,
) (client.OpenInvite, error) {
	const shortest = 4
	prefix := strings.ToLower(strings.TrimSpace(r.ID))
	if len(prefix) < shortest {
		return client.OpenInvite{}, protocol.Invalid.Errorf("give at least %d characters of the invite's id", shortest)
	}
	return store.Write(f.db, func(tx *store.Tx) (client.OpenInvite, error) {
		other := func(i link.OpenInvite) bool { return !strings.HasPrefix(i.ID, prefix) }
		found := slices.DeleteFunc(f.links.OpenInvites(tx), other)
		if len(found) == 0 {
			return client.OpenInvite{}, protocol.Invalid.Errorf(
				"there is no open invite %.16q; if it has been used, look at your peers", r.ID)
		}
		if len(found) > 1 {
			return client.OpenInvite{}, protocol.Invalid.Errorf(
				"%q could mean several invites; give the whole id",
				r.ID,
			)
		}
		f.links.CancelInvite(tx, found[0])
		summary := fmt.Sprintf("Cancelled the invite %s, as %s.", found[0].ID, found[0].Template)
		f.journal.Record(tx, journal.Act{By: caller.Principal(), Kind: "cancel-invite", Summary: summary})
		return describeInvite(found[0]), nil
	})
}
