package daemon_test

import (
	"testing"

	"agentd/client"
	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

func storedFor(n, peer *Node) int64 {
	n.Status() // once every daemon is idle
	return Do(n, client.ShowPeer, client.PeerRequest{Peer: peer.Name}).StoredBytes
}

func TestAPeersCasesAndTasksEndAtItsQuota(t *testing.T) {
	const quota, tries = 32 << 10, 30
	for what, grow := range map[string]func(alice, bob *Node) (kept int){
		"cases": func(alice, bob *Node) int {
			Do(alice, client.Withdraw, client.CaseRequest{ID: Do(alice, client.OpenConflict, dinner("bob", 1, 2, 3)).ID.String()})
			bob.Status()
			return len(Do(bob, client.Cases, client.CasesRequest{}))
		},
		"tasks": func(alice, bob *Node) int {
			Do(alice, client.CancelTask, client.CaseRequest{ID: Do(alice, client.NewTask, client.TaskRequest{Text: "Count", To: []string{"bob"}}).ID.String()})
			bob.Status()
			return len(Do(bob, client.Tasks, client.TasksRequest{}))
		},
	} {
		Run(t, 0, func(w *World) {
			alice := w.Add("alice")
			w.Limits = courier.Limits{Backlog: protocol.MaxBacklog, PeerBytes: quota}
			bob := w.Add("bob")
			w.Pair(alice, "spouse", bob, "spouse")
			alice.Unbudgeted()
			kept := 0
			for range tries {
				kept = grow(alice, bob)
			}
			Equal(w, what+" stop at the quota", kept > 0 && kept < tries/2 && bob.Alerted("quota"), true)
		})
	}
}

func TestTheLapseOfAPeersCaseCountsAgainstItsQuota(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		Do(alice, client.OpenConflict, dinner("bob", 1, 2, 3))
		before := storedFor(bob, alice)
		alice.Stop()
		w.Settle(protocol.TicketLife)
		Equal(w, "more is counted", storedFor(bob, alice) > before, true)
	})
}

// The oldest is damaged, so a list that reads it fails.
func TestAPageOfCasesOrTasksReadsNothingOlder(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, _ := w.Couple()
		var cases []protocol.CaseID
		var tasks []protocol.TaskID
		for range 3 {
			cases = append(cases, Do(alice, client.OpenConflict, dinner("bob", 1, 2, 3)).ID)
			tasks = append(
				tasks,
				Do(alice, client.NewTask, client.TaskRequest{Text: "Count", To: []string{"analyst"}}).ID,
			)
		}
		alice.Edit(func(tx *store.Tx) {
			tx.Put(store.Table{Name: "cases"}, cases[0][:], []byte("damaged"))
			tx.Put(store.Table{Name: "tasks"}, tasks[0][:], []byte("damaged"))
		})
		alice.Start()
		Equal(w, "cases", len(Do(alice, client.Cases, client.CasesRequest{Limit: 2})), 2)
		Equal(w, "tasks", len(Do(alice, client.Tasks, client.TasksRequest{Limit: 2})), 2)
		_, err := Try(alice, client.Cases, client.CasesRequest{})
		w.Fails(err, protocol.Failed, "the store is damaged: case "+cases[0].String())
	})
}
