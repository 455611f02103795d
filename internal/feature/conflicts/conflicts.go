// Package conflicts is the four kinds of difference between two agents, and how each is settled.
package conflicts

import (
	"cmp"
	"context"

	"agentd/client"
	"agentd/conflict"
	"agentd/internal/api"
	"agentd/internal/cases"
	"agentd/internal/courier"
	"agentd/internal/journal"
	"agentd/internal/outbound"
	"agentd/internal/policy"
	"agentd/internal/store"
	"agentd/internal/tickets"
	"agentd/internal/vault"
	"agentd/protocol"
)

// The kinds of conflict.
const (
	information  = "information"
	preference   = "preference"
	boundary     = "boundary"
	relationship = "relationship"
)

type feature struct {
	db      *store.Store
	journal *journal.Journal
	peers   *policy.Peers
	vault   *vault.Vault
	desk    *tickets.Desk
	gate    *outbound.Gate
	docket  *cases.Docket

	choices   *cases.Game[question, conflict.Preference, choice]
	reports   outbound.Sender[report]
	referrals outbound.Sender[referral]
}

// Register adds the feature's message kinds and operations. It returns what must
// be told of each request that is declined.
func Register(table *api.Table, db *store.Store, j *journal.Journal, peers *policy.Peers, v *vault.Vault, desk *tickets.Desk, gate *outbound.Gate, docket *cases.Docket) func(*store.Tx, policy.Peer) {
	f := &feature{db: db, journal: j, peers: peers, vault: v, desk: desk, gate: gate, docket: docket}
	f.choices = cases.NewGame(docket, preferenceRules)
	f.registerInformation()
	f.registerReferrals()
	api.Handle(table, client.OpenConflict, f.open)
	api.Handle(table, client.Score, f.score)
	return f.noteDecline
}

func (f *feature) open(ctx context.Context, _ *api.Caller, r client.ConflictRequest) (shown client.Case, err error) {
	kind, err := protocol.Choose("kind of conflict", r.Kind, []string{information, preference, boundary, relationship})
	var id protocol.MessageID
	switch {
	case err != nil:
	case kind == preference:
		id, err = f.choices.Begin([]string{r.Peer}, func(*store.Tx) (question, conflict.Preference, error) {
			return question{r.Question, r.Options}, conflict.Preference(r.Preference), nil
		})
	case kind == information:
		id, err = f.begin(r.Peer, func(tx *store.Tx, peer policy.Peer, id protocol.MessageID) (outbound.Outcome, error) {
			return f.dispute(tx, peer, id, r.Name)
		})
	default:
		id, err = f.begin(r.Peer, func(tx *store.Tx, peer policy.Peer, id protocol.MessageID) (outbound.Outcome, error) {
			return f.refer(tx, peer, id, kind, true), nil
		})
	}
	if err == nil {
		_, shown, err = f.docket.Await(ctx, id, r.Wait)
	}
	return shown, err
}

// begin opens a conflict that has no round.
func (f *feature) begin(name string, open func(*store.Tx, policy.Peer, protocol.MessageID) (outbound.Outcome, error)) (protocol.MessageID, error) {
	id := cases.NewID()
	outcome, err := store.Write(f.db, func(tx *store.Tx) (outbound.Outcome, error) {
		peer, err := f.peers.Find(tx, name)
		if err == nil {
			err = cmp.Or(f.referrals.Reaches(peer), f.docket.Room(tx, peer))
		}
		if err != nil {
			return outbound.Outcome{}, err
		}
		return open(tx, peer, id)
	})
	return id, cmp.Or(err, outcome.Err())
}

func (f *feature) score(ctx context.Context, _ *api.Caller, r client.ScoreRequest) (shown client.Case, err error) {
	id, err := f.choices.Answer(r.ID, conflict.Preference(r.Preference))
	if err == nil {
		_, shown, err = f.docket.Await(ctx, id, r.Wait)
	}
	return shown, err
}

func kindOf(name string) courier.Kind {
	return courier.Kind{Name: name, Type: protocol.Notification, Level: protocol.LevelCoordination}
}
