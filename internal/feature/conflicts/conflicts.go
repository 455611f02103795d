// Package conflicts is the four kinds of difference between two agents, and how each is settled.
package conflicts

import (
	"cmp"
	"context"

	"agentd/client"
	"agentd/conflict"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/negotiation"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/state/vault"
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
	db       *store.Store
	journal  *journal.Journal
	peers    *peers.Table
	vault    *vault.Vault
	tickets  *tickets.Table
	outbound *outbound.Outbound
	cases    *negotiation.Table

	choices   *negotiation.Rounds[question, conflict.Preference, choice]
	reports   outbound.Sender[report]
	referrals outbound.Sender[referral]
}

// Register adds the feature's message kinds and operations. It returns what must
// be told of each request that is declined.
func Register(p core.Parts) func(*store.Tx, peers.Peer) {
	f := &feature{
		db:       p.DB,
		journal:  p.Journal,
		peers:    p.Peers,
		vault:    p.Vault,
		tickets:  p.Tickets,
		outbound: p.Outbound,
		cases:    p.Cases,
	}
	f.choices = negotiation.NewRounds(p.Cases, preferenceRules)
	f.registerInformation()
	f.registerReferrals()
	api.Handle(p.API, client.OpenConflict, f.open)
	api.Handle(p.API, client.Score, f.score)
	return f.noteDecline
}

func (f *feature) open(ctx context.Context, _ *api.Caller, r client.ConflictRequest) (shown client.Case, err error) {
	kind, err := protocol.Choose("kind of conflict", r.Kind, []string{information, preference, boundary, relationship})
	var id protocol.CaseID
	switch {
	case err != nil:
	case kind == preference:
		id, err = f.choices.Begin([]string{r.Peer}, func(*store.Tx) (question, conflict.Preference, error) {
			return question{r.Question, r.Options}, conflict.Preference(r.Preference), nil
		})
	case kind == information:
		id, err = f.begin(r.Peer, func(tx *store.Tx, peer peers.Peer, id protocol.CaseID) (outbound.Outcome, error) {
			return f.dispute(tx, peer, id, r.Name)
		})
	default:
		id, err = f.begin(r.Peer, func(tx *store.Tx, peer peers.Peer, id protocol.CaseID) (outbound.Outcome, error) {
			return f.refer(tx, peer, id, kind, true), nil
		})
	}
	if err == nil {
		_, shown, err = f.cases.Await(ctx, id, r.Wait)
	}
	return shown, err
}

// begin opens a conflict that has no round.
func (f *feature) begin(
	name string,
	open func(*store.Tx, peers.Peer, protocol.CaseID) (outbound.Outcome, error),
) (protocol.CaseID, error) {
	id := negotiation.NewID()
	outcome, err := store.Write(f.db, func(tx *store.Tx) (outbound.Outcome, error) {
		peer, err := f.peers.Find(tx, name)
		if err == nil {
			err = cmp.Or(f.referrals.Reaches(peer), f.cases.Room(tx, peer))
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
		_, shown, err = f.cases.Await(ctx, id, r.Wait)
	}
	return shown, err
}

func kindOf(name string) courier.Kind {
	return courier.Kind{
		Name: name, Type: protocol.Notification, Level: protocol.LevelCoordination,
		Discord: courier.Unseen,
	}
}
