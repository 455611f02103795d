// Package judgement is second opinions: the principal's on what the agent means
// to do, an evaluator's on what it writes, and other agents' on its tools.
package judgement

import (
	"cmp"
	"context"
	"strings"
	"time"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/negotiation"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/protocol"
	"agentd/transcripts"
)

type feature struct {
	self     *identity.Agent
	db       *store.Store
	journal  *journal.Journal
	peers    *peers.Table
	tickets  *tickets.Table
	outbound *outbound.Outbound
	// confines is set if the daemon can run a program under an OS user of its own.
	confines bool

	assessments *negotiation.Rounds[assessment, ballot, table]
}

// Register adds the feature's message kind and operations.
func Register(p core.Parts, confines bool) {
	f := &feature{
		self:     p.Self,
		db:       p.DB,
		journal:  p.Journal,
		peers:    p.Peers,
		tickets:  p.Tickets,
		outbound: p.Outbound,
		confines: confines,
	}
	f.assessments = negotiation.NewRounds(p.Cases, negotiation.Rules[assessment, ballot, table]{
		Kind: courier.Kind{
			Name: "assessment", Type: protocol.Notification, Level: protocol.LevelMessages,
			Discord: courier.Unseen,
		},
		Show: showTable,
	})
	p.Tickets.Register(ticketKind, consultations{f}, tickets.Discord{
		Shown: true, Instead: "Your agent asks whether it may do something.",
	}, tickets.NoPeer)
	p.Outbound.Subject(consultSubject, f.quoteAction)
	api.Handle(p.API, client.Consult, f.consult)
	api.Handle(p.API, client.Assess, f.assess)
	api.Handle(p.API, client.SetEvaluator, f.setEvaluator)
	api.Handle(p.API, client.GetEvaluator, func(context.Context, *api.Caller, client.None) (client.Evaluator, error) {
		return store.Read(p.DB, func(tx *store.Tx) (client.Evaluator, error) {
			return client.Evaluator(p.Peers.Preferences(tx).Evaluator), nil
		})
	})
}

const ticketKind, consultSubject = "consult", "consultation"

// asking starts the summary of a consultation's ticket, and the action ends it.
const asking = "Your agent asks whether it may: "

func (f *feature) consult(ctx context.Context, _ *api.Caller, r client.ConsultRequest) (c client.Consulted, err error) {
	if r.ID != "" && r.Action != "" { // or the answer about one action would pass for another's
		return c, protocol.Invalid.Errorf("give an action, or the id of an earlier consultation, but not both")
	}
	c.ID, err = store.Write(f.db, func(tx *store.Tx) (protocol.TicketID, error) {
		if r.ID != "" {
			return f.tickets.FindEver(tx, r.ID)
		}
		return f.open(tx, r)
	})
	c.State = "proceed"
	if err != nil || c.ID == (protocol.TicketID{}) {
		return c, err
	}
	err = api.Poll(ctx, f.db, r.Wait, func(tx *store.Tx) (bool, error) {
		t, _ := f.tickets.Get(tx, c.ID)
		if t.Kind != ticketKind {
			return false, protocol.Invalid.Errorf("ticket %.8s is no consultation", t.ID)
		}
		c.State = cmp.Or(string(t.Ending), string(protocol.Held))
		c.Signed, c.Authored = t.Answer, t.Answer.Signature != nil
		return t.Ending != "", nil
	})
	if err != nil {
		return c, err
	}
	f.outbound.Answered(ctx, client.Matter{ID: protocol.MessageID(c.ID), State: c.State})
	return c, nil
}

// open returns no ticket for four yeses, unless the principal has been asked about that action already.
func (f *feature) open(tx *store.Tx, r client.ConsultRequest) (none protocol.TicketID, _ error) {
	if err := protocol.CheckPurpose("action", r.Action); err != nil || strings.TrimSpace(r.Action) == "" {
		return none, cmp.Or(err, protocol.Invalid.Errorf("say what you mean to do"))
	}
	var doubts []string
	for i, yes := range []bool{r.Wanted, r.Now, r.ThisWay, r.Sure} {
		if !yes {
			doubts = append(
				doubts,
				"Your agent "+[]string{"doubts that you want this.", "doubts that you want it now.", "doubts that you want it done this way.", "is not sure."}[i],
			)
		}
	}
	digest := f.tickets.Digest(tx, ticketKind, r.Action)
	switch twin, asked := f.tickets.Twin(tx, digest); {
	case asked:
		return twin.ID, nil
	case doubts == nil:
		f.journal.Note(tx, transcripts.Entry{Event: transcripts.Consulted},
			"The agent answered yes four times, and goes ahead: %s", r.Action)
		return none, nil
	case tickets.Count(tx, ticketKind) >= protocol.MaxAgentTickets:
		return none, protocol.Refused.Errorf("do not go ahead: %s", protocol.ReasonTickets.Explain())
	default:
		return f.tickets.Open(tx, tickets.Ticket{
			Kind: ticketKind, Summary: asking + r.Action, Digest: digest, Tags: []string{ticketKind},
			Expires: protocol.At(time.Now()).Add(protocol.TicketLife),
		}, consultation{r.Action, doubts}).ID, nil
	}
}

type consultation struct {
	Action string   `json:"action"`
	Doubts []string `json:"doubts"`
}

// consultations is the [tickets.Handler] of the agent's questions. The signed answer is all that comes of one.
type consultations struct{ *feature }

func (f consultations) Explain(tx *store.Tx, t tickets.Ticket) (tickets.Explanation, error) {
	c, err := tickets.Content[consultation](tx, f.tickets, t)
	return tickets.Explanation{
		Content:   c.Action,
		Reasons:   c.Doubts,
		Approving: "Your agent gets your signed yes.",
		Denying:   "Your agent gets your signed no.",
		Delegable: true,
	}, err
}

func (consultations) Approve(tx *store.Tx, t tickets.Ticket, _ tickets.Decision) (protocol.MessageID, error) {
	tell(tx, t, tickets.Approved)
	return protocol.MessageID{}, nil
}

func (consultations) Drop(tx *store.Tx, t tickets.Ticket, how tickets.Ending) error {
	tell(tx, t, how)
	return nil
}

func tell(tx *store.Tx, t tickets.Ticket, how tickets.Ending) {
	n := inbox.Notice{Subject: consultSubject, About: protocol.MessageID(t.ID), State: string(how)}
	switch how {
	case tickets.Approved:
		n.ByPrincipal, n.Text = true, "Your principal approved what you consulted them on. Go ahead."
	case tickets.Denied:
		n.ByPrincipal, n.Text = true, "Your principal denied what you consulted them on. Do not go ahead."
	default:
		n.Text = "Your principal did not answer your consultation. Do not go ahead."
	}
	inbox.Tell(tx, n)
}

func (f *feature) quoteAction(tx *store.Tx, id protocol.MessageID) string {
	t, _ := f.tickets.Get(tx, protocol.TicketID(id))
	return strings.TrimPrefix(t.Summary, asking)
}

func (f *feature) setEvaluator(_ context.Context, caller *api.Caller, e client.Evaluator) (client.None, error) {
	if e.Sample < 0 {
		return client.None{}, protocol.Invalid.Errorf("the sample is one in so many, or 0 for none")
	}
	if e.Confined && !f.confines {
		return client.None{}, protocol.Refused.Errorf(
			"only a daemon that is isolated, on Linux or macOS, can confine a program",
		)
	}
	act := journal.Act{By: caller.Principal(), Kind: "evaluator", Summary: "Set the evaluator.", Detail: e}
	if len(e.Command) == 0 {
		e, act.Summary = client.Evaluator{}, "Removed the evaluator."
	}
	return client.None{}, f.db.Update(func(tx *store.Tx) error {
		p := f.peers.Preferences(tx)
		p.Evaluator = peers.Evaluator(e)
		f.peers.Prefer(tx, p)
		f.journal.Record(tx, act)
		return nil
	})
}
