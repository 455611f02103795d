package brake

import (
	"agentd/internal/edge/store"
	"agentd/internal/state/alerts"
	"agentd/protocol"
	"agentd/safetystop"
	"agentd/transcripts"
)

// Budget returns the trust budget as it stands.
func (b *Brake) Budget(tx *store.Tx) safetystop.Budget {
	budget, _ := b.budgets.Get(tx, key)
	return budget.At(now())
}

// SetBudget starts a full budget. It goes with a principal's act.
func (b *Brake) SetBudget(tx *store.Tx, mode safetystop.Mode) {
	b.alerts.Clear(tx, protocol.ID{}, alerts.Budget)
	b.budgets.Put(tx, key, safetystop.Budget{Mode: mode, Read: b.read.Load()})
}

// NoteRead says that the agent has been handed the message at that place in the
// journal. If it is new, the agent's next send is a turn.
func (b *Brake) NoteRead(index uint64) {
	for known := b.read.Load(); index >= known && !b.read.CompareAndSwap(known, index+1); {
		known = b.read.Load()
	}
}

// Spend counts one send of the agent's, and reports whether it may go ahead.
func (b *Brake) Spend(tx *store.Tx, tier protocol.Tier) bool {
	budget, _ := b.budgets.Get(tx, key)
	if budget.Mode == safetystop.Off {
		return true
	}
	budget, covered := budget.Send(tier, b.read.Load(), now())
	b.budgets.Put(tx, key, budget)
	switch {
	case covered:
	case budget.Mode == safetystop.Strict:
		const why = "It has used up its strict budget. Read the log before you resume."
		b.Engage(Local(safetystop.Standing{State: safetystop.Halted}, safetystop.Runaway, why))
		b.Save(tx)
		b.alerts.Raise(tx, protocol.ID{}, alerts.Budget, "Your agent is halted. %s", why)
	case budget.Refused > 1:
	case budget.Mode == safetystop.Shadow:
		b.journal.Note(tx, transcripts.Entry{Event: transcripts.Alert, Kind: "shadow"},
			"The trust budget would have begun to refuse the agent's sends here.")
	default:
		b.alerts.Raise(tx, protocol.ID{}, alerts.Budget,
			"Your agent has used up its trust budget, and may be in a loop. Its sends are refused while that refills.")
	}
	return covered || budget.Mode == safetystop.Shadow
}

// Lend takes credits out of the budget for a mandate, and reports whether there
// were that many. A negative number gives them back.
func (b *Brake) Lend(tx *store.Tx, credits int) bool {
	budget := b.Budget(tx)
	if budget.Mode == safetystop.Off || budget.Mode == safetystop.Shadow {
		return true
	}
	if budget.Credits() < credits {
		return false
	}
	budget.Spent = max(0, budget.Spent+float64(credits))
	b.budgets.Put(tx, key, budget)
	return true
}
