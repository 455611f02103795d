package delegation

import (
	"slices"

	"agentd/internal/edge/store"
	"agentd/internal/rule/task"
	"agentd/internal/state/inbox"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// onForget erases the words of a task that came at Tier 3, when the journal erases the message itself.
func (f *feature) onForget(tx *store.Tx, id []byte) error {
	t, _ := f.load(tx, protocol.TaskID(id))
	t = t.withoutTheirWords()
	f.save(tx, &t)
	return nil
}

// withoutTheirWords returns t with only what our own agent wrote.
func (t stored) withoutTheirWords() stored {
	t.History = slices.Clone(t.History)
	for i := range t.History {
		t.History[i].Note = ""
	}
	if !t.From.IsZero() {
		t.Brief = brief{Text: journal.ErasedText}
	} else if t.Result != "" {
		t.Result = journal.ErasedText
	}
	t.Quoted = brief{}
	return t
}

// erase takes the words out of a finished task, and leaves who had it, when, and how it ended.
func (f *feature) erase(tx *store.Tx, scope store.Scope, _ []byte, t stored) (stored, store.Verdict) {
	whole := scope.Concerns(t.peers()...)
	// A task does not say whom it quotes, so its quotation goes with any peer.
	if t.Erased || !t.during(scope) || (!whole && t.Quoted == brief{}) {
		return t, store.Untouched
	}
	if f.inUse(tx, t) {
		return t, store.Kept
	}
	if !whole {
		t.Quoted = brief{}
		return t, store.Erased
	}
	t = t.withoutTheirWords()
	if t.Result != "" {
		t.Result = journal.ErasedText
	}
	t.Brief, t.Topic, t.Erased = brief{Text: journal.ErasedText}, "", true
	return t, store.Erased
}

func (t stored) peers() []protocol.ID {
	list := []protocol.ID{t.From}
	for _, worker := range t.Workers {
		if id, ok := peerOf(worker); ok {
			list = append(list, id)
		}
	}
	return list
}

// during reports whether anything was said of t in the period.
func (t stored) during(scope store.Scope) bool {
	if t.From.IsZero() {
		return slices.ContainsFunc(t.History, func(step task.Step) bool { return scope.During(step.Time) })
	}
	if t.Received == 0 { // an earlier version kept only the deadline
		return scope.During(min(t.Deadline, now()))
	}
	return scope.During(t.Received)
}

func (f *feature) inUse(tx *store.Tx, t stored) bool {
	lapsed := !t.From.IsZero() && now() >= t.Deadline // nothing ends our copy of a peer's task but its word
	if (!t.State.Final() && !lapsed) || inbox.Awaits(tx, t.about()) {
		return true
	}
	sent, found := f.outbound.Locate(tx, t.Message)
	return found && (sent.Held() || f.outbound.Status(tx, sent).State == protocol.Queued)
}
