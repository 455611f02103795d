package daemon_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"agentd/client"
	"agentd/internal/core/courier"
	"agentd/internal/core/negotiation"
	"agentd/internal/testkit/coretest"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

func TestAKindThatStatesTooLittleIsNotRegistered(t *testing.T) {
	for name, register := range map[string]func(){
		"does not say what Discord may show": func() {
			courier.Handle(new(courier.Courier), courier.Kind{Name: "new"}, courier.Handler[coretest.Text]{})
		},
		"does not say how it is erased": func() { new(negotiation.Table).Register("new", negotiation.Kind{}) },
		"what removing a peer does": func() {
			new(negotiation.Table).Register("new", negotiation.Kind{Erase: negotiation.Wordless})
		},
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if said, _ := recover().(string); !strings.Contains(said, name) {
					t.Errorf("registering it said %q", said)
				}
			}()
			register()
		})
	}
}

func TestRemovingAPeerEndsWhatWaitsForIt(t *testing.T) {
	Run(t, 0, func(w *World) {
		s := newScene(w)
		ours := Do(s.alice, client.NewTask, plantedTask("bob", "analyst")).ID
		bobDelegates(s)
		round := Do(s.alice, client.OpenConflict, dinner("bob", 1, 2, 3)).ID
		w.Settle(time.Second)
		Equal(w, "what is queued", Do(s.alice, client.Outbox, client.OutboxRequest{}), []client.Queued{})

		Do(s.alice, client.RemovePeer, client.PeerRequest{Peer: "bob"})
		w.Settle(time.Second)
		Equal(w, "the case", caseAt(s.alice, round).State, client.CaseDeclined)
		for _, task := range Do(s.alice, client.Tasks, client.TasksRequest{}) {
			if task.ID == ours {
				Equal(w, "who has our task", task.Worker, "analyst")
			} else {
				Equal(w, "bob's task", task.State, protocol.TaskCancelled)
			}
		}
		Equal(w, "notices of the case and of bob's task", len(notices(s.alice)), 2)
		Equal(w, "a notice quotes bob", strings.Contains(fmt.Sprint(notices(s.alice)), planted), false)
	})
}
