package daemon_test

import (
	"strings"
	"testing"
	"time"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

// toldTimes reports whether n has had anybody's free times, or a result made from them.
func toldTimes(n *Node) bool {
	for _, e := range n.Entries() {
		if e.Event == "received" &&
			(strings.HasPrefix(e.Text, "Reveals") || strings.HasPrefix(e.Text, "Gives the result")) {
			return true
		}
	}
	return false
}

func TestFreeTimesLeaveOnlyWithTheCalendarSetting(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, server := w.Add("alice"), w.Add("server")
		w.Pair(alice, "infrastructure", server, "spouse")
		addCalendar(w, alice, 9)

		_, err := Try(alice, client.Schedule, anHourWith("server"))
		w.Fails(err, protocol.Refused, "calendar=off")
		Equal(w, "the next step", protocol.HintOf(err), protocol.ChangePeer.About("server"))
		asked := Do(server, client.Schedule, anHourWith("alice"))
		expectCase(w, asked.ID, client.CaseDeclined, "", alice, server)
		Equal(w, "told with it off", toldTimes(server), false)

		alice.Set(server, "calendar=on")
		Equal(w, "the first slot", Do(server, client.Schedule, anHourWith("alice")).Slots[0], hourAt(10))
		Equal(w, "told with it on", toldTimes(server), true)
	})
}

func TestTurningTheCalendarOffEndsARoundThatIsUnderWay(t *testing.T) {
	for name, reach := range map[string]func(w *World, bob *Node){
		"before it has the opening": func(*World, *Node) {},
		"after it has committed": func(w *World, bob *Node) {
			bob.Start()
			w.Settle(10 * time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, 0, func(w *World) {
				alice, bob, carol := threeCalendars(w)
				bob.Stop()
				carol.Stop()
				s := Do(alice, client.Schedule, anHourWith("bob", "carol"))
				reach(w, bob)
				alice.Set(bob, "calendar=off")
				carol.Start()
				if bob.Daemon == nil {
					bob.Start()
				}
				w.Settle(10 * time.Minute)
				expectCase(w, s.ID, client.CaseDeclined, "", alice, carol)
				Equal(w, "bob was told", toldTimes(bob), false)
				for _, c := range Do(bob, client.Cases, client.CasesRequest{}) {
					Equal(w, "bob's case", c.State, client.CaseDeclined)
				}
			})
		})
	}
}
