// Package delegation is work that the agent hands to others: tasks for peers and
// local workers, and the mandates and roles that bound those workers.
package delegation

import (
	"context"
	"time"

	"agentd/client"
	"agentd/identity"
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
func Register(
	table *api.Table,
	self *identity.Agent,
	homes []config.Workspace,
	db *store.Store,
	j *journal.Journal,
	timers *timer.Timers,
	peerTable *peers.Table,
	b *brake.Brake,
	v *vault.Vault,
	ticketTable *tickets.Table,
	c *courier.Courier,
	out *outbound.Outbound,
) error {
	f := &feature{
		self:     self,
		homes:    homes,
		db:       db,
		journal:  j,
		peers:    peerTable,
		brake:    b,
		vault:    v,
		tickets:  ticketTable,
		courier:  c,
		outbound: out,
		roles:    store.NewRecords[roleSet]("roles"),
		mandates: store.NewRecords[held]("mandates"),
	}
	f.tasks = store.NewEncrypted[stored]("tasks", "task", self.StorageKey).OrderedBy("task-order")
	j.KeepsCopies("tasks", store.EraseEach(f.tasks, f.erase))
	peers.AfterRemoval(peerTable, timers, f.tasks, f.peerRemoved)
	f.lapse = timers.Register("mandate", func(tx *store.Tx, id []byte) error {
		f.end(tx, f.inForce(tx), protocol.MandateID(id))
		return nil
	})
	f.tick, f.forget = timers.Register("task", f.onTick), timers.Register("forget-task", f.onForget)
	f.offers = outbound.Register(out, offerKind, courier.Handler[offer]{
		Admit: f.admitOffer, Take: f.takeOffer, Explain: f.explainOffer,
	}, outbound.WithBody(f.offerEnded))
	f.reports = outbound.Register(out, reportKind, courier.Handler[report]{
		Admit: f.admitReport, Take: f.takeReport, Explain: f.explainReport,
	}, outbound.WithBody(f.reportEnded))
	f.cancellations = outbound.Register(out, cancellationKind, courier.Handler[cancellation]{
		Admit: f.admitCancellation, Take: f.takeCancellation, Explain: f.explainCancellation,
	}, outbound.WithBody(f.cancellationEnded))
	out.Subject(noticeSubject, f.quoteTask)
	ticketTable.Register(ticketKind, escalations{f}, tickets.BySummary)

	api.Handle(table, client.NewTask, f.delegate)
	api.Handle(table, client.Tasks, f.listTasks)
	api.Handle(table, client.CancelTask, f.cancel)
	api.Handle(table, client.ReportTask, f.reportToPeer)
	api.Handle(table, client.ClaimTask, f.claim)
	api.Handle(table, client.ReportWork, f.reportWork)

	api.Handle(table, client.Grant, f.grant)
	api.Handle(table, client.Revoke, f.revoke)
	api.Handle(table, client.Mandates, f.listMandates)
	api.Handle(table, client.Assume, f.assume)
	api.Handle(table, client.OwnMandate, f.ownMandate)
	api.Handle(table, client.WorkFact, f.workFact)

	api.Handle(table, client.GetRoles, func(context.Context, *api.Caller, client.None) (client.Roles, error) {
		roles, err := store.Read(db, f.getRoles)
		return roles.show(), err
	})
	api.Handle(table, client.SetRole, f.setRole)
	api.Handle(table, client.SetRoute, f.setRoute)
	api.Handle(table, client.NoteDelegation, f.noteDelegation)
	api.Handle(table, client.Calibrate, f.calibrate)
	return f.publishRoles()
}

func now() protocol.Time { return protocol.At(time.Now()) }
