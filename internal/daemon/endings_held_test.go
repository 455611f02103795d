package daemon_test

import (
	"testing"
	"time"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
	"agentd/transcripts"
)

func TestWhatWasCalledOffWhileItWasHeldNeverLeaves(t *testing.T) {
	holds := map[string]func(*scene){
		"for review": reviewTexts,
		"for a hit":  func(s *scene) { s.alice.Keep("secret", planted, 3, "") },
	}
	for kind, k := range sendings {
		if !k.opens {
			continue
		}
		for why, hold := range holds {
			t.Run(kind+"/"+why, func(t *testing.T) {
				t.Parallel()
				Run(t, 0, func(w *World) { callOffWhileHeld(newScene(w), kind, hold) })
			})
		}
	}
}

func callOffWhileHeld(s *scene, kind string, hold func(*scene)) {
	hold(s)
	sendings[kind].send(s)
	ticket := s.alice.Ticket()
	if kind == "task" {
		Do(s.alice, client.CancelTask, client.CaseRequest{ID: onlyTask(s.alice).ID.String()})
	} else {
		id := Do(s.alice, client.Cases, client.CasesRequest{})[0].ID
		Do(s.alice, client.Withdraw, client.CaseRequest{ID: id.String()})
	}

	s.Fails(s.alice.Approve(ticket), protocol.Refused, "ticket")
	s.Settle(time.Minute)
	Equal(s.World, "what bob took", count(s.bob, transcripts.Received, kind), 0)
	s.expectSameState()
}
