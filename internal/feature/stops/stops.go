// Package stops is the safety stop as people and peers use it: halt, pause,
// resume and the trust budget.
package stops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/notify"
	"agentd/internal/edge/store"
	"agentd/internal/state/alerts"
	"agentd/internal/state/brake"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/tally"
	"agentd/internal/state/tickets"
	"agentd/protocol"
	"agentd/safetystop"
	"agentd/transcripts"
)

type feature struct {
	self     identity.Card
	db       *store.Store
	journal  *journal.Journal
	alerts   *alerts.Alerts
	peers    *peers.Table
	brake    *brake.Brake
	tickets  *tickets.Table
	courier  *courier.Courier
	outbound *outbound.Outbound
	versions api.Versions

	orders      outbound.Sender[order]
	resumptions outbound.Sender[resumption]
	standings   outbound.Sender[standing]
	// known holds, for each other agent of our principal, the stops that we know it to have.
	known *store.Records[[]protocol.MessageID]

	// owed holds the acknowledgements that have yet to be sent, by the id of what they answer.
	owed    *store.Records[debt]
	owing   notify.Bell
	inspect Inspect
	// supervised is when `agentd exec` last asked, in Unix milliseconds.
	supervised atomic.Int64
}

// Register adds the feature's message kinds and operations. It returns what says how far
// the agent is held, and the loop that acknowledges peers' stops until its context ends.
func Register(p core.Parts, inspect Inspect) (protection Inspect, run func(context.Context)) {
	f := &feature{
		self:     p.Self.Card,
		db:       p.DB,
		journal:  p.Journal,
		alerts:   p.Alerts,
		peers:    p.Peers,
		brake:    p.Brake,
		tickets:  p.Tickets,
		courier:  p.Courier,
		outbound: p.Outbound,
	}
	f.owed, f.owing, f.inspect = store.NewRecords[debt]("owed-standings"), notify.NewBell(), inspect
	p.Alerts.ShowOnDiscord(string(safetystop.Halted), string(safetystop.Paused), "stop-denied")
	f.versions = p.API.Versions()
	f.known = store.NewRecords[[]protocol.MessageID]("known-stops")
	f.orders = outbound.Register(p.Outbound, stopKind, courier.Handler[order]{Admit: f.admitOrder, Take: f.takeOrder},
		outbound.TellAgent)
	f.resumptions = outbound.Register(p.Outbound, resumeKind,
		courier.Handler[resumption]{Admit: f.admitResumption, Take: f.takeResumption}, outbound.TellAgent)
	f.standings = outbound.Register(p.Outbound, standingKind,
		courier.Handler[standing]{Admit: f.admitStanding, Take: f.takeStanding}, outbound.NobodyWaits)
	p.Tickets.Register(ticketKind, haltRequests{f}, tickets.BySummary, tickets.Retract)

	api.Handle(
		p.API,
		client.Halt,
		func(ctx context.Context, caller *api.Caller, r client.StopRequest) ([]client.Stopped, error) {
			return f.stop(ctx, caller, r, safetystop.Halted, 0)
		},
	)
	api.Handle(
		p.API,
		client.Pause,
		func(ctx context.Context, caller *api.Caller, r client.PauseRequest) ([]client.Stopped, error) {
			return f.stop(ctx, caller, r.StopRequest, safetystop.Paused,
				cmp.Or(r.For.Duration(), safetystop.DefaultPause))
		},
	)
	api.Handle(p.API, client.StopFor, f.stopFor)
	api.Handle(p.API, client.ShowResume, f.showResume)
	api.Decide(p.API, client.Resume, f.resume)
	api.Handle(p.API, client.Gate, f.watch)
	api.Handle(p.API, client.GetBudget, f.budget)
	api.Decide(p.API, client.SetBudget, f.setBudget)
	return f.protection, f.acknowledgeAll
}

// stop halts or pauses this agent, a peer or all. It is strict only about whom to stop, because a stop
// must not fail over a detail.
func (f *feature) stop(
	ctx context.Context,
	caller *api.Caller,
	r client.StopRequest,
	state safetystop.State,
	length time.Duration,
) (results []client.Stopped, err error) {
	if caller.Role() == client.Worker && (r.All || r.Peer != "") {
		return nil, protocol.Refused.Errorf("a worker can stop only this agent")
	}
	why, unknown := protocol.Choose("cause", r.Why, safetystop.Whys)
	if unknown != nil {
		why, r.Note = safetystop.Requested, r.Why+" "+r.Note
	}
	note := fmt.Sprintf("%.*s", protocol.MaxPurpose, strings.TrimSpace(r.Note))
	if f.namesUs(r.Peer) {
		r.Peer = ""
	}
	here := r.All || r.Peer == ""
	if here {
		results = append(results, f.stopHere(state, length, why, note))
	}
	if r.All || r.Peer != "" {
		var peers []client.Stopped
		peers, err = f.stopPeers(ctx, r, order{state, why, length.Milliseconds()}, note)
		results = append(results, peers...)
	}
	if here { // only now, so that no stop waits for the runtimes' settings to be read
		results[0].Gated = f.protection(ctx).Gated
	}
	if err != nil && r.All {
		err = fmt.Errorf("this agent is %s, but its peers could not be told: %w", state, err)
	}
	return results, err
}

// namesUs reports whether name is no peer's, and is what an agent or a person would call this agent.
func (f *feature) namesUs(name string) bool {
	ours := []string{f.self.AgentName, f.self.PrincipalName, "self", "me", "null", "none"}
	if !slices.ContainsFunc(ours, func(word string) bool { return strings.EqualFold(word, name) }) {
		return false
	}
	_, err := store.Read(f.db, func(tx *store.Tx) (peers.Peer, error) { return f.peers.Find(tx, name) })
	return err != nil
}

const haltedAlready = "it was halted already, and stays so until it is resumed"

func (f *feature) stopHere(
	state safetystop.State,
	length time.Duration,
	why safetystop.Why,
	note string,
) client.Stopped {
	s := safetystop.Standing{State: state}
	if state == safetystop.Paused {
		s.Until = protocol.At(time.Now()).Add(length)
	}
	f.brake.Engage(brake.Local(s, why, note))
	result := client.Stopped{Peer: f.self.AgentName, State: state}
	if state == safetystop.Paused && f.brake.Standing().State == safetystop.Halted {
		result.State, result.Detail = safetystop.Halted, haltedAlready
	}
	err := f.db.UpdateUrgent(func(tx *store.Tx) error {
		f.brake.Save(tx)
		return nil
	})
	result.Acknowledged = err == nil
	if err != nil {
		result.Detail = "it holds, but could not be logged yet: " + err.Error()
	}
	return result
}

func (f *feature) stopPeers(
	ctx context.Context,
	r client.StopRequest,
	o order,
	note string,
) (results []client.Stopped, err error) {
	draft, err := f.orders.Draft(protocol.Message{Tier: protocol.TierOpen}, o)
	if err != nil {
		return nil, err
	}
	var outcomes []outbound.Outcome
	err = f.db.UpdateUrgent(func(tx *store.Tx) error {
		list := f.peers.List(tx)
		if !r.All {
			peer, err := f.peers.Find(tx, r.Peer)
			list = []peers.Peer{peer}
			if err != nil {
				return err
			}
		}
		for _, peer := range list {
			outcome := f.outbound.Submit(tx, outbound.To(peer), draft)
			tally.Stopped.Note(tx, peer.ID().String())
			outcomes, results = append(outcomes, outcome), append(results, client.Stopped{Peer: peer.Name})
			if known, _ := f.known.Get(tx, peer.Card.Agent[:]); f.isOurs(peer) {
				f.known.Put(tx, peer.Card.Agent[:],
					append([]protocol.MessageID{outcome.ID}, known[:min(len(known), maxNamed-1)]...))
			}
			if note != "" {
				f.journal.Note(tx,
					transcripts.Entry{Event: transcripts.Alert, Kind: "note", Peer: peer.ID(), Message: outcome.ID},
					"%s", note)
			}
		}
		return nil
	})
	deadline := time.Now().Add(r.Wait.Duration())
	for i := 0; i < len(outcomes) && err == nil; i++ {
		var reply outbound.Reply[standing]
		reply, err = outbound.AwaitReply[standing](ctx, f.db, f.outbound, outcomes[i], client.In(time.Until(deadline)))
		results[i] = acknowledgement(results[i].Peer, o, reply)
	}
	return results, err
}

func acknowledgement(peer string, o order, reply outbound.Reply[standing]) client.Stopped {
	s := client.Stopped{
		Peer:         peer,
		State:        reply.Body.State,
		Gated:        reply.Body.Gated,
		Acknowledged: reply.Body.State.Exceeds(safetystop.Running),
	}
	switch {
	case reply.Request.State == protocol.Rejected:
		s.State, s.Detail = safetystop.Running, "it was refused, because "+reply.Request.Detail
	case !reply.Replied:
		s.Detail = "it has not answered yet; the stop is repeated until it does"
	case !s.Acknowledged:
		s.Detail = "its principal does not let this agent stop it, and has been told"
	case reply.Body.Halted && o.State == safetystop.Paused:
		s.State, s.Detail = safetystop.Halted, haltedAlready
	case s.State != o.State:
		s.Detail = "this agent may only pause it; its principal has been asked about a halt"
	}
	return s
}

func (f *feature) isOurs(peer peers.Peer) bool { return peer.Card.Principal == f.self.Principal }

func (f *feature) admitStanding(tx *store.Tx, d courier.Delivery, _ standing) protocol.Reason {
	if !f.orders.Awaited(tx, d) && !f.resumptions.Awaited(tx, d) {
		return protocol.ReasonUnasked
	}
	return ""
}

func (f *feature) takeStanding(tx *store.Tx, d courier.Delivery, s standing) error {
	f.outbound.NoteReply(tx, d, true)
	if f.isOurs(d.Peer) {
		known, _ := f.known.Get(tx, d.Peer.Card.Agent[:])
		known = slices.Clone(known)
		for _, h := range s.Holding {
			if !slices.Contains(known, h.ID) {
				known = slices.Insert(known, 0, h.ID)
			}
		}
		f.known.Put(tx, d.Peer.Card.Agent[:], known[:min(len(known), maxNamed)])
	}
	return nil
}

func (f *feature) budget(_ context.Context, caller *api.Caller, _ client.None) (client.Budget, error) {
	return store.Read(f.db, func(tx *store.Tx) (client.Budget, error) {
		budget := client.BudgetOf(f.brake.Budget(tx))
		budget.Version = f.versions.For(caller, budget.Mode)
		return budget, nil
	})
}

func (f *feature) setBudget(
	_ context.Context, caller *api.Caller, shown client.Version, r client.BudgetRequest,
) (client.Budget, error) {
	return store.Write(f.db, func(tx *store.Tx) (client.Budget, error) {
		if err := f.versions.Check(shown, "the budget's mode", f.brake.Budget(tx).Mode); err != nil {
			return client.Budget{}, err
		}
		mode, err := protocol.Choose("mode", cmp.Or(r.Mode, string(f.brake.Budget(tx).Mode)), safetystop.Modes)
		f.brake.SetBudget(tx, mode)
		f.journal.Record(tx, journal.Act{
			By:      caller.Principal(),
			Kind:    "budget",
			Summary: fmt.Sprintf("Refilled the trust budget, in the mode %s.", mode),
			Detail:  mode,
		})
		return client.BudgetOf(f.brake.Budget(tx)), err
	})
}
