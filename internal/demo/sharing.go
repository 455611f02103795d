package demo

import (
	"maps"
	"slices"
	"strings"

	"agentd/client"
	"agentd/protocol"
	"agentd/tiers"
)

// Alice's facts.
var (
	pickup = client.SetFactRequest{
		Name:  "school-pickup",
		Value: "15:20 at the side gate",
		Tier:  protocol.TierFamily,
		Topic: "children",
	}
	passport  = client.SetFactRequest{Name: "passport", Value: "X4471902", Tier: protocol.TierAuthorized}
	diagnosis = client.SetFactRequest{Name: "diagnosis", Value: "early glaucoma", Tier: protocol.TierConfidential}
	allergy   = client.SetFactRequest{
		Name:        "allergy",
		Value:       "penicillin",
		Tier:        protocol.TierConfidential,
		Emergencies: []string{string(tiers.Medical)},
	}
)

func (h *household) familyContext() {
	h.store(pickup)
	answer := h.ask(h.bob, pickup.Name, "Bob is fetching the children", client.Released)
	h.expect(answer.Value == pickup.Value, "the value that Alice stored")
	h.expect(do(h, h.alice, client.GetStatus, client.None{}).Unread == 0, "nothing in Alice's inbox")
	h.say("Alice's daemon answered by itself, since a spouse may have that topic. Her agent's inbox is empty.")
}

func (h *household) infrastructure() {
	h.ask(h.server, pickup.Name, "Timing the heating", client.Declined)
	sent := h.send(
		h.alice,
		h.server,
		"Pickup is "+pickup.Value+".",
		client.SendOptions{Tier: pickup.Tier, Topic: pickup.Topic},
	)
	h.expect(sent.Reason == protocol.ReasonLevel, "Tier 2 to be refused at level 1")
}

func (h *household) approval() {
	h.store(passport)
	h.ask(h.bob, passport.Name, "Booking the flights to Lisbon", client.Pending)
	ticket := h.ticket(h.alice)
	h.say("Alice gets a ticket: %s", ticket.Summary)
	h.say("If she approves: %s", ticket.Approving)
	err := refusal(h, h.alice, client.Approve, client.ApproveRequest{ID: ticket.ID.String()})
	h.say("%s tries to approve it: %v.", h.alice.name, err)
	do(h, h.alice, client.Approve, client.ApproveRequest{ID: ticket.ID.String()})
	item := only(h, do(h, h.bob, client.Inbox, client.InboxRequest{Wait: waitForReceipt.Wait}), "answer in Bob's inbox")
	h.expect(item.Facts[passport.Name] == passport.Value, "the approved value to arrive")
	do(h, h.bob, client.Ack, client.AckRequest{IDs: []protocol.MessageID{item.ID}})
	h.say("Alice approves it, with her passphrase. %s reads %q.", h.bob.name, item.Facts[passport.Name])
}

func (h *household) confidential() {
	h.store(diagnosis)
	withheld := h.ask(h.bob, diagnosis.Name, "Bob is worried", client.Declined)
	missing := h.ask(h.bob, "lottery-win", "Bob is hopeful", client.Declined)
	h.expect(withheld.Detail == missing.Detail, "one answer for a withheld fact and a missing one")
	h.say("Alice has no such fact, and %s cannot tell the two answers apart.", h.bob.name)

	sent := h.send(h.alice, h.bob, "Between us, it is "+strings.ToUpper(diagnosis.Value)+".", client.SendOptions{})
	h.expect(sent.State == protocol.Held, "the screen to hold a Tier 4 value")
	ticket := h.ticket(h.alice)
	h.say("Only Alice is told why: %s", strings.Join(ticket.Reasons, " "))
	decided := do(h, h.alice, client.Deny, client.TicketRequest{ID: ticket.ID.String()})
	h.say("She has %s it.", decided.State)
}

func (h *household) emergency() {
	h.store(allergy)
	claim := client.EmergencyRequest{
		Peer:      h.alice.name,
		Condition: string(tiers.Medical),
		Reason:    "Alice is in hospital after a fall",
		Wait:      waitForReceipt.Wait,
	}
	claimed := do(h, h.bob, client.Claim, claim)
	h.expect(
		slices.Equal(slices.Collect(maps.Keys(claimed.Facts)), []string{allergy.Name}),
		"the marked fact, and no other",
	)
	h.say(
		"%s claims a %s emergency (%q), and gets only %s: %q.",
		h.bob.name,
		claim.Condition,
		claim.Reason,
		allergy.Name,
		claimed.Facts[allergy.Name],
	)
	for _, m := range []*member{h.alice, h.bob} {
		ticket := h.ticket(m)
		h.say("%s's principal gets a report: %s", m.name, ticket.Summary)
		do(h, m, client.Approve, client.ApproveRequest{ID: ticket.ID.String()})
	}
	h.await("the report to close", func() bool {
		return !only(h, do(h, h.alice, client.Reports, client.None{}), "report").Open
	})
	h.say("Both acknowledge it, which closes it.")
}

// store has Alice put a fact in her vault.
func (h *household) store(fact client.SetFactRequest) {
	if conn := h.unlock(h.alice); h.err == nil {
		stored, err := client.SetFact.Call(h.ctx, conn, fact)
		h.fail(err)
		h.say("Alice stores %q: %s.", stored.Name, stored.Describe())
	}
}

// ask has m's agent ask for one of Alice's facts.
func (h *household) ask(m *member, name, purpose string, want protocol.State) client.Answer {
	answer := do(
		h,
		m,
		client.Ask,
		client.AskRequest{Peer: h.alice.name, Name: name, Purpose: purpose, Wait: waitForReceipt.Wait},
	)
	h.expect(answer.State == want, "the request for "+name+" to be "+string(want))
	if answer.Value != "" {
		h.say("%s asks for %q (%s): %s, %q.", m.name, name, purpose, answer.State, answer.Value)
	} else {
		h.say("%s asks for %q (%s): %s.", m.name, name, purpose, answer.State)
	}
	return answer
}

// ticket has m's principal read the one ticket that is open.
func (h *household) ticket(m *member) client.Explained {
	ticket := only(h, do(h, m, client.Tickets, client.None{}), "ticket for "+m.name)
	return do(h, m, client.ShowTicket, client.TicketRequest{ID: ticket.ID.String()})
}

// only returns the one item that list must have.
func only[T any](h *household, list []T, what string) (item T) {
	h.expect(len(list) == 1, "exactly one "+what)
	if len(list) == 1 {
		item = list[0]
	}
	return item
}
