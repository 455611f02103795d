package demo

import (
	"agentd/client"
	"agentd/protocol"
	"agentd/safetystop"
)

// runaway leaves both agents running, with an empty inbox and a full budget.
func (h *household) runaway() {
	do(h, h.bob, client.SetBudget, client.BudgetRequest{})
	budget := do(h, h.alice, client.SetBudget, client.BudgetRequest{})
	h.say(
		"%s and %s start with %d credits each, and answer every \"Thank you!\" with another.",
		h.alice.name,
		h.bob.name,
		budget.Credits,
	)
	sent, looper, refused := h.thankEachOther()
	h.expect(refused.Reason == protocol.ReasonBudget, "the budget to end the loop")
	h.say("After %d messages, %s's next is %s, because %s.", sent, looper.name, refused.State, refused.Detail)

	h.haltFromPeer()
	for _, m := range []*member{h.alice, h.bob} {
		budget = do(h, m, client.SetBudget, client.BudgetRequest{})
		h.expect(budget.Credits == budget.Size, "a full budget")
	}
	h.say("Alice and Bob refill their agents' budgets to %d.", budget.Credits)
}

// thankEachOther runs a reply loop until a send is refused.
func (h *household) thankEachOther() (sent int, looper *member, refused client.Sent) {
	from, to := h.alice, h.bob
	for ; h.err == nil; sent++ {
		result := do(h, from, client.Send, client.SendRequest{Peer: to.name, Text: "Thank you!"})
		if result.State == protocol.Rejected {
			return sent, from, result
		}
		item := only(h, do(h, to, client.Inbox, client.InboxRequest{Wait: waitForReceipt.Wait}), "message for "+to.name)
		do(h, to, client.Ack, client.AckRequest{IDs: []protocol.MessageID{item.ID}})
		h.expect(sent < 4*safetystop.Default.Size(), "the loop to end")
		from, to = to, from
	}
	return sent, from, refused
}

func (h *household) haltFromPeer() {
	halt := client.StopRequest{Peer: h.alice.name, Why: string(safetystop.Runaway), Wait: waitForReceipt.Wait}
	stopped := only(h, do(h, h.bob, client.Halt, halt), "acknowledgement")
	h.expect(stopped.Acknowledged && stopped.State == safetystop.Halted, "the halt to be acknowledged")
	h.say("%s halts %s, with no passphrase, and gets a signed acknowledgement.", h.bob.name, h.alice.name)

	h.alice.kill()
	h.start(h.alice)
	status := do(h, h.alice, client.GetStatus, client.None{})
	h.say("Alice's daemon gets SIGKILL and starts again. Its status says: %s", only(h, status.Stops, "stop").Summary)
	if h.err == nil {
		_, err := client.Inbox.Call(h.ctx, h.alice.agent, client.InboxRequest{})
		h.expect(protocol.CodeOf(err) == protocol.Stopped, "the inbox to be closed to a halted agent")
		h.say("%s tries to read its inbox: %v.", h.alice.name, err)
	}
	h.say("It tries to resume itself: %v.", refusal(h, h.alice, client.Resume, client.ResumeRequest{}))

	resumed := do(h, h.alice, client.Resume, client.ResumeRequest{})
	h.expect(resumed.State == safetystop.Running, "the resume to clear the halt")
	h.say("Alice resumes it, with her passphrase, and it is %s.", resumed.State)
}
