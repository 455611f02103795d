package delegation

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/rule/mandate"
	"agentd/internal/state/tally"
)

func (f *feature) calibrate(context.Context, *api.Caller, client.None) ([]client.Record, error) {
	var records []client.Record
	err := f.db.ViewLatest(func(tx *store.Tx) error { // a runtime's delegation may still be queued
		for _, peer := range f.peers.List(tx) {
			r := record(tx, peer.ID().String())
			r.Name, r.Kind, r.Use = peer.Name, "peer", f.courier.Sent(tx, peer.ID())
			r.Trust = fmt.Sprintf("%s, level %d", peer.Template.Name, f.peers.OwnTerms(peer).Level)
			records = append(records, r)
		}
		roles, _ := f.getRoles(tx)
		for _, role := range roles.Roles {
			r := record(tx, role.Name)
			r.Name, r.Kind = role.Name, "role"
			r.Trust = fmt.Sprintf("clearance %d, credits %d, read-only %t", role.Clearance, role.Credits, role.ReadOnly)
			records = append(records, r)
		}
		return nil
	})
	return records, err
}

// noteDelegation counts a runtime's own use of a sub-agent. A hook calls it, and must not wait for a sync,
// so a crash or a full disk can lose a count.
func (f *feature) noteDelegation(_ context.Context, _ *api.Caller, r client.DelegationRequest) (client.None, error) {
	roles, err := store.Read(f.db, f.getRoles)
	if err != nil {
		return client.None{}, err
	}
	role, err := mandate.FindRole(roles.Roles, r.Role)
	if err != nil {
		return client.None{}, err
	}
	if r.Key != "" && !f.delegations.add(r.Key) {
		return client.None{}, nil
	}
	f.db.Later(func(tx *store.Tx) error {
		tally.Delegated.Note(tx, role.Name)
		return nil
	}, func(error) {})
	return client.None{}, nil
}

// recentKeys remembers the last few keys. That is enough, since a runtime runs its hooks for one call together.
type recentKeys struct {
	mu      sync.Mutex
	digests [64][sha256.Size]byte
	next    int
}

// add reports whether key is new.
func (r *recentKeys) add(key string) bool {
	digest := sha256.Sum256([]byte(key))
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Contains(r.digests[:], digest) {
		return false
	}
	r.digests[r.next] = digest
	r.next = (r.next + 1) % len(r.digests)
	return true
}

// accountable returns the name of the record that a worker's results count toward: a peer's id, or a
// role's name.
func (f *feature) accountable(tx *store.Tx, worker string) string {
	if id, ok := strings.CutPrefix(worker, mandatePrefix); ok {
		m, _ := f.findMandate(tx, id)
		return m.Role
	}
	return strings.TrimPrefix(strings.TrimPrefix(worker, peerPrefix), rolePrefix)
}

// record returns how a peer or a role has done. It may suggest a change, which only the principal can
// make.
func record(tx *store.Tx, who string) client.Record {
	r := client.Record{
		Delegated: tally.Delegated.Of(tx, who),
		Kept:      tally.Kept.Of(tx, who), Failed: tally.Failed.Of(tx, who), Refusals: tally.Refusals.Of(tx, who),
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
