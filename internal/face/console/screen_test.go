package console_test

import (
	"testing"
	"time"

	. "agentd/internal/testkit/daemontest"
)

func TestAHitIsMarkedAndCanBeCalledACoincidence(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		v := logIn(w, alice)
		v.shows(v.post("add-fact", "name", "pin", "value", "1715", "tier", "4", "screen", "auto"), "could be guessed")
		const text = "<b>Built</b> in 1715"
		id := alice.Write(bob, text).ID.String()
		v.shows(v.get("ticket?id="+id), "&lt;b&gt;Built&lt;/b&gt; in <mark>1715</mark>", "It is a coincidence")
		v.shows(v.post("approve?id="+id, "coincidence", "yes"), "Approved")
		w.Settle(time.Second)
		Equal(w, "the inbox", bob.Texts(), []string{text})

		v.shows(v.post("change-fact?name=pin", "tier", "4", "screen", "never"), "It is not screened")
		v.shows(v.get("fact?name=pin"), `value="never" selected`)
	})
}
