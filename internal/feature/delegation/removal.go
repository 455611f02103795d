package delegation

import (
	"fmt"

	"agentd/internal/edge/store"
	"agentd/internal/rule/task"
	"agentd/internal/state/inbox"
	"agentd/protocol"
)

// peerRemoved passes on a task that the peer had from us, and cancels one that we had from it.
func (f *feature) peerRemoved(tx *store.Tx, peer protocol.ID, t stored) {
	switch {
	case !t.State.Live():
	case t.From == peer && now() < t.Deadline:
		t.State = task.Cancelled
		f.save(tx, &t)
		name := f.peers.Name(tx, peer)
		text := fmt.Sprintf("Task %.8s is cancelled, as %s is no longer a peer. Stop working on it.", t.ID, name)
		inbox.Tell(tx, inbox.Notice{
			Subject: noticeSubject, About: t.about(), State: string(t.State), Peer: peer, Text: text,
		})
	case t.From.IsZero() && t.Worker() == peerPrefix+peer.String():
		const note = "It is no longer a peer."
		f.take(tx, t, task.Report{Attempt: t.Attempt, Event: task.Decline, Cause: task.Mismatch, Note: note})
	}
}
