package daemon_test

import (
	"strings"
	"time"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

// dinner opens a preference among three options, and does not wait.
func dinner(peer string, scores ...int) client.ConflictRequest {
	return client.ConflictRequest{
		Peer:       peer,
		Kind:       "preference",
		Question:   "Where to eat?",
		Options:    []string{"thai", "pizza", "sushi"},
		Preference: client.Preference{Scores: scores},
	}
}

// tomorrow returns that hour of the next day, on the wall's clock.
func tomorrow(hour int) time.Time {
	year, month, day := time.Now().Date()
	return time.Date(year, month, day+1, hour, 0, 0, 0, time.Local).UTC()
}

// ics returns a calendar with a private event at each of those hours tomorrow.
func ics(hours ...int) string {
	const layout = "20060102T150405Z"
	text := "BEGIN:VCALENDAR\nVERSION:2.0\n"
	for _, hour := range hours {
		start := tomorrow(hour).Format(layout)
		text += "BEGIN:VEVENT\nUID:private-" + start + "\nDTSTART:" + start + "\nDURATION:PT50M\n" +
			"SUMMARY:private-title\nLOCATION:private-place\nATTENDEE:mailto:private-person@example.org\nEND:VEVENT\n"
	}
	return text + "END:VCALENDAR\n"
}

func addCalendar(w *World, n *Node, hours ...int) {
	w.T.Helper()
	r, err := client.ReadCalendar("home", strings.NewReader(ics(hours...)))
	w.Check(err)
	Do(n, client.AddCalendar, r)
}

// caseAt returns a case as n has it, once every daemon is idle.
func caseAt(n *Node, id protocol.CaseID) client.Case {
	n.Status()
	return Do(n, client.Cases, client.CasesRequest{ID: id.String()})[0]
}
