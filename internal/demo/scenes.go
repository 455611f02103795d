package demo

import (
	"time"

	"agentd/client"
	"agentd/protocol"
)

var scenes = []struct {
	title string
	play  func(*household)
}{
	{"Three daemons start", (*household).moveIn},
	{"They join a hub, the only way to the home server", (*household).joinHub},
	{"Their principals pair them", (*household).pairUp},
	{"Two agents talk", (*household).talk},
	{"A daemon is killed, and nothing is lost", (*household).powerCut},
	{"The hub keeps a message while its sender is off", (*household).mailbox},
	{"The daemon decides, not the agent", (*household).overreach},
	{"Tier 2: a spouse's agent gets an answer", (*household).familyContext},
	{"The home server is refused the same fact", (*household).infrastructure},
	{"Tier 3: the principal approves one request", (*household).approval},
	{"Tier 4: nothing leaves, even when the agent tries", (*household).confidential},
	{"An emergency releases only what was marked for it", (*household).emergency},
	{"Two calendars give one evening", (*household).evening},
	{"A nudge waits some hours", (*household).nudge},
	{"One task is retried, and another is escalated", (*household).tasks},
	{"The budget ends a runaway loop, and a peer halts an agent", (*household).runaway},
	{"Everything is on the record", (*household).audit},
}

var waitForReceipt = client.SendOptions{Wait: client.In(patience)}

func (h *household) moveIn() {
	h.cli(h.alice, "init", "--principal", "Alice", "--agent", h.alice.name)
	h.cli(h.bob, "init", "--principal", "Bob", "--agent", h.bob.name)
	h.cli(h.server, "init", "--principal", "Household", "--agent", h.server.name, "--layers", "1")
	for _, m := range h.members() {
		h.start(m)
		status := do(h, m, client.GetStatus, client.None{})
		h.say(
			"%-11s acts for %-9s  id %s…  layers %v",
			status.Agent,
			status.Principal,
			status.AgentID.Short(),
			status.Layers,
		)
	}
}

func (h *household) pairUp() {
	h.pair(h.alice, h.bob, "spouse")
	h.pair(h.alice, h.server, "infrastructure")
	h.pair(h.bob, h.server, "infrastructure")
}

func (h *household) pair(inviter, joiner *member, template string) {
	invite := do(h, inviter, client.Invite, client.InviteRequest{Template: template})
	theirs := do(h, joiner, client.Join, client.JoinRequest{Code: invite.Code, Template: template})
	ours := do(h, inviter, client.ShowPeer, client.PeerRequest{Peer: joiner.name})
	h.expect(ours.SafetyNumber == theirs.SafetyNumber, "both sides to see one safety number")
	h.say("%s and %s: %s, level %d, path %s. Both see the safety number %.11s…",
		inviter.name, joiner.name, ours.Template, ours.Level, h.path(joiner, inviter), ours.SafetyNumber)
}

func (h *household) talk() {
	question := h.send(h.alice, h.bob, "Is Bob free for dinner on Thursday?", waitForReceipt)
	h.read(h.bob)
	answer := waitForReceipt
	answer.ReplyTo = question.ID
	h.send(h.bob, h.alice, "He is, from seven.", answer)
	h.read(h.alice)
}

func (h *household) powerCut() {
	h.bob.kill()
	h.say("%s's daemon gets SIGKILL.", h.bob.name)
	sent := h.send(h.alice, h.bob, "The table is booked for half past seven.", client.SendOptions{})
	began := time.Now()
	h.start(h.bob)
	missing := do(
		h,
		h.alice,
		client.Await,
		client.AwaitRequest{IDs: []protocol.MessageID{sent.ID}, Wait: waitForReceipt.Wait},
	)
	h.expect(len(missing) == 0, "the message to be delivered")
	h.say(
		"It starts again, with no passphrase. %v later %s has the signed receipt.",
		time.Since(began).Round(time.Millisecond),
		h.alice.name,
	)
	h.read(h.bob)
}

func (h *household) overreach() {
	err := refusal(h, h.bob, client.Invite, client.InviteRequest{Template: "spouse"})
	h.say("%s tries to invite a stranger by itself: %v.", h.bob.name, err)
}

func (h *household) audit() {
	for _, m := range h.members() {
		verified := do(h, m, client.Verify, client.None{})
		h.say("%-11s has %3d entries in its log, and they match its signed checkpoint.", m.name, verified.Entries)
	}
}

func (h *household) send(from, to *member, text string, options client.SendOptions) client.Sent {
	sent := do(h, from, client.Send, client.SendRequest{Peer: to.name, Text: text, SendOptions: options})
	if sent.Detail != "" {
		h.say(
			"%s → %s, Tier %d: %q: %s, because %s.",
			from.name,
			to.name,
			max(options.Tier, protocol.TierOpen),
			text,
			sent.State,
			sent.Detail,
		)
	} else {
		h.say("%s → %s: %q: %s.", from.name, to.name, text, sent.State)
	}
	return sent
}

// read has m's agent read and acknowledge its inbox.
func (h *household) read(m *member) {
	items := do(h, m, client.Inbox, client.InboxRequest{Wait: waitForReceipt.Wait})
	h.expect(len(items) > 0, "something in "+m.name+"'s inbox")
	for _, item := range items {
		do(h, m, client.Ack, client.AckRequest{IDs: []protocol.MessageID{item.ID}})
		h.say("%s reads %q, verified as from %s, and acknowledges it.", m.name, item.Text, item.From)
	}
}
