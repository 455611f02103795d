// Package delegation is work that the agent hands to others: tasks for peers and
// local workers, and the mandates and roles that bound those workers.
package delegation

import (
	"context"
	"time"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/config"
	"agentd/internal/edge/store"
	"agentd/internal/state/brake"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/state/timer"
	"agentd/internal/state/vault"
	"agentd/protocol"
)

type feature struct {
	self     *identity.Agent
	homes    []config.Workspace
	db       *store.Store
	journal  *journal.Journal
	peers    *peers.Table
	brake    *brake.Brake
	vault    *vault.Vault
	tickets  *tickets.Table
	courier  *courier.Courier
	outbound *outbound.Outbound

	// tasks are encrypted, since what one says may yet be held.
	tasks    store.Ordered[stored]
	roles    *store.Records[roleSet]
	mandates *store.Records[held]
	lapse    timer.Timer

	delegations recentKeys

	offers        outbound.Sender[offer]
	reports       outbound.Sender[report]
	cancellations outbound.Sender[cancellation]
	tick, forget  timer.Timer
}

// Register adds the feature's message kinds and operations. Each of homes gets a copy of the roles, for the gate.
func Register(p core.Parts, homes []config.Workspace) error {
	f := &feature{
		self:     p.Self,
		homes:    homes,
		db:       p.DB,
		journal:  p.Journal,
		peers:    p.Peers,
		brake:    p.Brake,
		vault:    p.Vault,
		tickets:  p.Tickets,
		courier:  p.Courier,
		outbound: p.Outbound,
		roles:    store.NewRecords[roleSet]("roles"),
		mandates: store.NewRecords[held]("mandates"),
	}
	f.tasks = store.NewEncrypted[stored]("tasks", "task", p.Self.StorageKey).OrderedBy("task-order")
	p.Journal.KeepsCopies("tasks", store.EraseEach(f.tasks, f.erase))
	peers.AfterRemoval(p.Peers, p.Timers, f.tasks, f.peerRemoved)
	f.lapse = p.Timers.Register("mandate", func(tx *store.Tx, id []byte) error {
		f.end(tx, f.inForce(tx), protocol.MandateID(id))
		return nil
	})
	f.tick, f.forget = p.Timers.Register("task", f.onTick), p.Timers.Register("forget-task", f.onForget)
	f.offers = outbound.Register(p.Outbound, offerKind, courier.Handler[offer]{
		Admit: f.admitOffer, Take: f.takeOffer, Explain: f.explainOffer,
	}, outbound.WithBody(f.offerEnded))
	f.reports = outbound.Register(p.Outbound, reportKind, courier.Handler[report]{
		Admit: f.admitReport, Take: f.takeReport, Explain: f.explainReport,
	}, outbound.WithBody(f.reportEnded))
	f.cancellations = outbound.Register(p.Outbound, cancellationKind, courier.Handler[cancellation]{
		Admit: f.admitCancellation, Take: f.takeCancellation, Explain: f.explainCancellation,
	}, outbound.NobodyWaits)
	f.cancellations.Closes(f.closesOffer)
	p.Outbound.Subject(noticeSubject, f.quoteTask)
	p.Tickets.Register(ticketKind, escalations{f}, tickets.BySummary, tickets.NoPeer)

	api.Handle(p.API, client.NewTask, f.delegate)
	api.Handle(p.API, client.Tasks, f.listTasks)
	api.Handle(p.API, client.CancelTask, f.cancel)
	api.Handle(p.API, client.ReportTask, f.reportToPeer)
	api.Handle(p.API, client.ClaimTask, f.claim)
	api.Handle(p.API, client.ReportWork, f.reportWork)

	api.Handle(p.API, client.Grant, f.grant)
	api.Handle(p.API, client.Revoke, f.revoke)
	api.Handle(p.API, client.Mandates, f.listMandates)
	api.Handle(p.API, client.Assume, f.assume)
	api.Handle(p.API, client.OwnMandate, f.ownMandate)
	api.Handle(p.API, client.WorkFact, f.workFact)

	api.Handle(p.API, client.GetRoles, func(context.Context, *api.Caller, client.None) (client.Roles, error) {
		roles, err := store.Read(p.DB, f.getRoles)
		return roles.show(), err
	})
	api.Handle(p.API, client.SetRole, f.setRole)
	api.Handle(p.API, client.SetRoute, f.setRoute)
	api.Handle(p.API, client.NoteDelegation, f.noteDelegation)
	api.Handle(p.API, client.Calibrate, f.calibrate)
	return f.publishRoles()
}

func now() protocol.Time { return protocol.At(time.Now()) }
