package demo

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"agentd/client"
	"agentd/protocol"
)

func (h *household) evening() {
	year, month, day := time.Now().Date()
	at := func(days int) time.Time { return time.Date(year, month, day+days, 19, 0, 0, 0, time.Local) }
	h.addEvening(h.alice, "Choir", at(1))
	h.addEvening(h.bob, "Five-a-side", at(2))
	s := do(h, h.alice, client.Schedule, client.ScheduleRequest{
		Peers: []string{h.bob.name}, Title: "Dinner", For: client.In(2 * time.Hour), Between: "19:00-22:00",
		From: protocol.At(at(1)), Wait: waitForReceipt.Wait,
	})
	h.expect(len(s.Slots) > 0 && s.Slots[0].Start.Equal(at(3)), "the first evening that both have free")
	h.say("%s asks for two hours of an evening. Only free and busy times pass. %s", h.alice.name, s.Result)
	h.skim(h.alice) // of the notices from earlier scenes
	h.skim(h.bob)
	do(h, h.alice, client.Approve, client.ApproveRequest{ID: s.Ticket.String()})
	h.await("Bob's ticket", func() bool { return len(do(h, h.bob, client.Tickets, client.None{})) > 0 })
	do(h, h.bob, client.Approve, client.ApproveRequest{ID: h.ticket(h.bob).ID.String()})
	for _, m := range []*member{h.alice, h.bob} {
		item := only(h, do(h, m, client.Inbox, client.InboxRequest{Wait: waitForReceipt.Wait}), "outcome in the inbox")
		do(h, m, client.Ack, client.AckRequest{IDs: []protocol.MessageID{item.ID}})
		c := only(h, do(h, m, client.Cases, client.CasesRequest{ID: s.ID.String()}), "case")
		h.expect(c.State == client.CaseAgreed, "the evening to be agreed")
		h.say("%s's principal has confirmed it, and gets %s.", m.name, filepath.Base(c.File))
	}
}

// addEvening gives m's principal a calendar with one weekly event.
func (h *household) addEvening(m *member, title string, start time.Time) {
	const format = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:1\nSUMMARY:%s\nDTSTART:%s\nDURATION:PT2H\nRRULE:FREQ=WEEKLY\nEND:VEVENT\nEND:VCALENDAR\n"
	file := filepath.Join(h.dir, m.name+".ics")
	h.fail(os.WriteFile(file, fmt.Appendf(nil, format, title, start.Format("20060102T150405")), 0o600))
	h.cli(m, "calendar", "add", file)
	h.say("%s's principal adds a calendar, with %q on %s evenings.", m.name, title, start.Weekday())
}

func (h *household) nudge() {
	r := client.NudgeRequest{Peer: h.bob.name, Word: "check-in"}
	nudged := do(h, h.alice, client.Nudge, r)
	h.say("%s nudges %s with %q. It leaves in %v, and nothing will say what came of it.",
		h.alice.name, h.bob.name, r.Word, time.Until(nudged.Leaves.Local()).Round(time.Minute))
	h.say("It tries another: %v.", refusal(h, h.alice, client.Nudge, r))
}
