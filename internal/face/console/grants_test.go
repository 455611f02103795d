package console_test

import (
	"testing"
	"time"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
)

func TestGrantingAndRevoking(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice, server := w.Add("alice"), w.Add("server", 1)
		w.Pair(alice, "infrastructure", server, "infrastructure")
		alice.Keep("wifi", "purple-otter", 2, "household")
		v := logIn(w, alice)
		v.shows(v.post("set-peer?id=server", "setting", "level", "level", "2"), "stays at level 1", "a single fact")
		v.shows(v.post("grant-fact?name=wifi"), "Choose who")
		v.shows(v.post("grant-fact?name=wifi", "peer", "server", "last-day", "soon"), "like 2027-03-01")

		today := time.Now().Format(time.DateOnly)
		v.shows(v.post("grant-fact?name=wifi", "peer", "server", "last-day", today), "is granted to server", "Revoke")
		v.shows(v.get("vault?peer=server"), "Granted to <bdi>server</bdi> until")
		v.shows(v.get("peer?id=server"), `href="fact?name=wifi"`)
		Equal(w, "the answer on the last day", server.Ask(alice, "wifi").Value, "purple-otter")

		v.shows(v.post("revoke-fact?name=wifi", "peer", "server"), "no longer granted", "cannot be taken back")
		Equal(w, "the answer afterwards", server.Ask(alice, "wifi").State, client.Declined)
	})
}

func TestAMarkThatNobodyMayClaimIsPointedOut(t *testing.T) {
	Run(t, 1, func(w *World) {
		const warning = "no peer is your contact for it: Medical."
		alice, carol := w.Add("alice"), w.Add("carol")
		w.Pair(alice, "friend", carol, "friend")
		v := logIn(w, alice)
		v.shows(v.post("add-fact", "name", "allergy", "value", "penicillin", "tier", "4", "marks", "medical"), warning)
		v.shows(v.get("fact?name=allergy"), warning)
		alice.Set(carol, "emergency=medical")
		v.hides(v.get("vault")+v.get("fact?name=allergy"), warning)
	})
}
