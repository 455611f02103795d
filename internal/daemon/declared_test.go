package daemon_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/negotiation"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/testkit/coretest"
	. "agentd/internal/testkit/daemontest"
	"agentd/internal/testkit/statetest"
	"agentd/protocol"
)

// panicOf returns what fn panics with, or "".
func panicOf(fn func()) (said string) {
	defer func() { said, _ = recover().(string) }()
	fn()
	return ""
}

// anyTicket is a handler that is never called.
type anyTicket struct{ tickets.Handler }

func TestAKindThatStatesTooLittleIsNotRegistered(t *testing.T) {
	message := func(k courier.Kind) func() {
		return func() { courier.Handle(new(courier.Courier), k, courier.Handler[coretest.Text]{}) }
	}
	ticket := func(h tickets.Handler, r tickets.Removal) func() {
		return func() { new(tickets.Table).Register("new", h, tickets.Unseen, r) }
	}
	aCase := func(k negotiation.Kind) func() { return func() { new(negotiation.Table).Register("new", k) } }
	for want, register := range map[string]func(){
		`message "new" does not say what Discord may show`: message(courier.Kind{Name: "new"}),
		`message "new" does not say what happens when one`: message(courier.Kind{Name: "new", Discord: courier.Unseen}),
		`ticket "new" does not say what deciding one does`: ticket(nil, tickets.Keep),
		`ticket "new" does not say what removing a peer`:   ticket(anyTicket{}, 0),
		`case "new" does not say how it is erased`:         aCase(negotiation.Kind{}),
		`case "new" does not say what removing a peer`:     aCase(negotiation.Kind{Erase: negotiation.Wordless}),
	} {
		if said := panicOf(register); !strings.Contains(said, want) {
			t.Errorf("registering said %q, want %q", said, want)
		}
	}
}

func TestNothingIsRegisteredTwice(t *testing.T) {
	s := statetest.New(t, "alice")
	ops := api.NewTable(s.Log, nil, protocol.Key{})
	rows := store.NewRecords[string]("new")
	keep := func(_ *store.Tx, _ store.Scope, _ []byte, row string) (string, store.Verdict) {
		return row, store.Untouched
	}
	twice := func(what string, register func()) {
		if first, second := panicOf(register), panicOf(register); first != "" || !strings.Contains(second, "twice") {
			t.Errorf("registering %s said %q, and then %q", what, first, second)
		}
	}
	twice("an operation", func() { api.Handle(ops, client.GetStatus, nil) })
	twice("a timer", func() { s.Timers.Register("new", nil) })
	twice("an alert", func() { s.Alerts.ShowOnDiscord("new") })
	twice("a table of copies", func() { s.Journal.KeepsCopies("new", store.EraseEach(rows, keep)) })
	twice("work after a removal", func() { peers.AfterRemoval(s.Peers, s.Timers, rows, nil) })
	Run(t, 0, func(w *World) {
		coretest.Pair(w, func(c *coretest.Core) {
			take := func(*store.Tx, courier.Delivery, coretest.Text) error { return nil }
			handler := courier.Handler[coretest.Text]{Take: take}
			aCase := negotiation.Kind{Erase: negotiation.Wordless, PeerRemoved: c.Cases.CallOff}
			quote := func(*store.Tx, protocol.MessageID) string { return "" }
			message := func() { outbound.Register(c.Outbound, coretest.TextKind, handler, outbound.NobodyWaits) }
			twice("a message", message)
			twice("a ticket", func() { c.Tickets.Register("new", anyTicket{}, tickets.Unseen, tickets.Keep) })
			twice("a case", func() { c.Cases.Register("new", aCase) })
			twice("a notice's subject", func() { c.Outbound.Subject("new", quote) })
		})
	})
}

func TestRemovingAPeerDoesToEachTicketWhatItsKindDeclares(t *testing.T) {
	Run(t, 0, func(w *World) {
		s := newScene(w)
		keepsFacts(s)
		s.alice.Set(s.bob, "stop=pause")
		Do(s.bob, client.Claim, medical(s.alice))
		Do(s.bob, client.Schedule, anHourWith("alice"))
		hit := s.alice.Write(s.bob, "penicillin"+planted)
		Do(s.bob, client.Halt, client.StopRequest{Peer: "alice", Wait: Patience})
		Equal(w, "the tickets before", len(s.alice.Tickets()), 4)

		Do(s.alice, client.RemovePeer, client.PeerRequest{Peer: "bob"})
		w.Settle(time.Second)
		var left []string
		for _, ticket := range s.alice.Tickets() {
			left = append(left, ticket.Kind)
		}
		Equal(w, "the tickets left", slices.Sorted(slices.Values(left)), []string{client.EmergencyTicket, "message"})
		w.Fails(s.alice.Approve(ticketOf(hit)), protocol.Refused, "can only be denied")
	})
}

func TestRemovingAPeerEndsWhatWaitsForIt(t *testing.T) {
	Run(t, 0, func(w *World) {
		s := newScene(w)
		ours := Do(s.alice, client.NewTask, plantedTask("bob", "analyst")).ID
		bobDelegates(s)
		round := Do(s.alice, client.OpenConflict, dinner("bob", 1, 2, 3)).ID
		w.Settle(time.Second)
		Equal(w, "what is queued", Do(s.alice, client.Outbox, client.OutboxRequest{}), []client.Queued{})

		Do(s.alice, client.RemovePeer, client.PeerRequest{Peer: "bob"})
		w.Settle(time.Second)
		Equal(w, "the case", caseAt(s.alice, round).State, client.CaseDeclined)
		for _, task := range Do(s.alice, client.Tasks, client.TasksRequest{}) {
			if task.ID == ours {
				Equal(w, "who has our task", task.Worker, "analyst")
			} else {
				Equal(w, "bob's task", task.State, protocol.TaskCancelled)
			}
		}
		Equal(w, "notices of the case and of bob's task", len(notices(s.alice)), 2)
		Equal(w, "a notice quotes bob", strings.Contains(fmt.Sprint(notices(s.alice)), planted), false)
	})
}
