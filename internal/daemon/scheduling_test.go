package daemon_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

// anHourWith searches tomorrow's default hours.
func anHourWith(peers ...string) client.ScheduleRequest {
	return client.ScheduleRequest{
		Peers:  peers,
		For:    client.In(time.Hour),
		From:   protocol.At(tomorrow(0)),
		Within: client.In(wholeDay),
		Wait:   Patience,
	}
}

func hourAt(hour int) client.Span { return client.Span{Start: tomorrow(hour), End: tomorrow(hour + 1)} }

func busyTomorrow(n *Node) ([]client.Span, error) {
	return Try(n, client.Busy, client.BusyRequest{From: protocol.At(tomorrow(0)), To: protocol.At(tomorrow(24))})
}

func threeCalendars(w *World) (alice, bob, carol *Node) {
	alice, bob = w.Couple()
	carol = w.Add("carol")
	w.Pair(alice, "housemate", carol, "housemate")
	addCalendar(w, alice, 9)
	addCalendar(w, bob, 10, 14)
	addCalendar(w, carol, 11)
	return alice, bob, carol
}

func TestAConfirmedTimeIsAFileAndCountsAsBusy(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob, carol := threeCalendars(w)
		r := anHourWith("bob", "carol")
		r.Title = "Lunch"
		s, rival := Do(alice, client.Schedule, r), Do(bob, client.Schedule, anHourWith("alice"))
		Equal(w, "the slots", s.Slots, []client.Span{hourAt(12), hourAt(15)})
		Equal(w, "the rival's", rival.Slots[0], hourAt(11))
		for _, n := range []*Node{bob, alice, carol} {
			expectCase(w, s.ID, client.CaseProposed, "12:00", alice, bob, carol)
			w.Check(n.Approve(caseAt(n, s.ID).Ticket))
		}
		expectCase(w, s.ID, client.CaseAgreed, "12:00", alice, bob, carol)
		for _, n := range []*Node{alice, bob, carol} {
			file, err := os.ReadFile(caseAt(n, s.ID).File)
			w.Check(err)
			for _, line := range []string{"SUMMARY:Lunch", "UID:" + s.ID.String(), tomorrow(12).Format("DTSTART:20060102T150405Z")} {
				Equal(w, n.Name+"'s file has "+line, strings.Contains(string(file), line), true)
			}
			n.Crash()
			busy, err := busyTomorrow(n)
			w.Check(err)
			Equal(w, n.Name+" is busy then", strings.Contains(fmt.Sprint(busy), fmt.Sprint(hourAt(12))), true)
		}
		w.Settle(time.Minute)
		Equal(w, "the next proposal", Do(alice, client.Schedule, r).Slots[0], hourAt(13))
	})
}

func TestATimeIsHeldFromAConfirmationUntilARefusal(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob, carol := threeCalendars(w)
		first := Do(alice, client.Schedule, anHourWith("bob", "carol"))
		second := Do(alice, client.Schedule, anHourWith("bob", "carol"))
		w.Check(bob.Approve(caseAt(bob, first.ID).Ticket))
		w.Fails(bob.Approve(caseAt(bob, second.ID).Ticket), protocol.Refused, "confirmed something else")
		carol.Deny(caseAt(carol, first.ID).Ticket)
		expectCase(w, first.ID, client.CaseDeclined, "declined", alice, bob, carol)
		w.Check(bob.Approve(bob.Ticket()))
	})
}

func TestNobodyIsBlamedForAnothersSilence(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob, carol := threeCalendars(w)
		bob.Stop()
		carol.Stop()
		id := Do(alice, client.Schedule, anHourWith("bob", "carol")).ID
		bob.Start()
		w.Settle(time.Hour)
		expectCase(w, id, client.CaseOpen, "waits for carol", alice)
		w.Settle(protocol.TicketLife)
		carol.Start()
		w.Settle(time.Hour)
		expectCase(w, id, client.CaseExpired, "deadline", alice, bob)
		Equal(w, "it is over for the latecomer", caseAt(carol, id).State.Final(), true)
	})
}

func TestNoCalendarIsUnknownAndHoursBind(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		addCalendar(w, alice, 18)
		_, err := busyTomorrow(bob)
		w.Fails(err, protocol.Refused, "unknown")
		Do(bob, client.SetHours, client.HoursRequest{Hours: []string{"18:00-21:00"}})
		r := anHourWith("bob")
		r.Look = true
		s := Do(alice, client.Schedule, r)
		Equal(w, "unknown", s.Unknown, []string{"bob"})
		Equal(w, "the slots", s.Slots, []client.Span{hourAt(19)})
		expectCase(w, s.ID, client.CaseDone, "unknown", alice, bob)

		r.Look, r.Between = false, "09:00-12:00"
		expectCase(w, Do(alice, client.Schedule, r).ID, client.CaseDone, "no time", alice, bob)
	})
}

func TestACalendarWithManyUnclearEventsIsTaken(t *testing.T) {
	Run(t, 0, func(w *World) {
		const events = 40_000
		event := "BEGIN:VEVENT\nDTSTART;TZID=Atlantis:20200101T100000\nDURATION:PT1H\nEND:VEVENT\n"
		r, err := client.ReadCalendar(
			"home",
			strings.NewReader("BEGIN:VCALENDAR\n"+strings.Repeat(event, events)+"END:VCALENDAR\n"),
		)
		w.Check(err)
		c := Do(w.Add("alice"), client.AddCalendar, r)
		Equal(w, "counted and named", []int{c.Unclear, len(c.Problems)}, []int{events, client.MaxProblems})
	})
}

func TestAFeedRefreshesKeepsItsCopyAndStaysPrivate(t *testing.T) {
	var content atomic.Pointer[string]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if text := content.Load(); text == nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			fmt.Fprint(w, *text)
		}
	}))
	defer server.Close()
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		w.Settle(time.Until(tomorrow(1))) // so that the day does not change below
		serve := func(text *string, wantBusy int) client.Calendar {
			content.Store(text)
			w.Settle(31 * time.Minute)
			busy, err := busyTomorrow(alice)
			w.Check(err)
			Equal(w, "the busy time", busy[0].Start, tomorrow(wantBusy))
			return Do(alice, client.GetCalendars, client.None{}).Calendars[0]
		}
		content.Store(new(ics(9)))
		Do(alice, client.AddCalendar, client.CalendarRequest{Name: "work", URL: server.URL + "/private-address.ics"})
		alice.Crash()
		good := serve(new(ics(10)), 10)
		for _, bad := range []*string{nil, new("<html>Sign in, private-person</html>"), new("")} {
			c := serve(bad, 10)
			Equal(w, "the copy's time", c.Read, good.Read)
			Equal(w, "it says why, and no more", c.Failure != "" && !strings.Contains(c.Failure, "private-"), true)
		}
		Equal(w, "the failure, once it is back", serve(new(ics(11)), 11).Failure, "")

		m := &mine{World: w, alice: &obedient{Node: alice}, peers: []*obedient{{Node: bob}}}
		m.record()
		Do(alice, client.Schedule, anHourWith("bob"))
		Do(bob, client.Schedule, anHourWith("alice"))
		w.Settle(time.Minute)
		seen := string(m.files(alice)) + string(m.files(bob)) + alice.Logs() + string(m.wire())
		Equal(w, "the search finds what did pass", strings.Contains(seen, `"free"`), true)
		Equal(
			w,
			"a title, place, attendee or address is on the wire or a disk",
			strings.Contains(seen, "private-"),
			false,
		)
	})
}
