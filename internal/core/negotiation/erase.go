package negotiation

import (
	"slices"
	"time"

	"agentd/client"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/journal"
	"agentd/protocol"
	"agentd/transcripts"
)

// guard sees to it that the words of c, whose opening passed at Tier 3 at that
// time, last no longer than that message. It returns c as it has stored it.
func (g *Rounds[S, V, R]) guard(tx *store.Tx, c Case, at protocol.Time) Case {
	if !g.rules.Fleeting {
		return g.erase(tx, c)
	}
	c.Deadline = min(c.Deadline, at.Add(protocol.SecretLife))
	g.erasure(tx, at.Add(protocol.SecretLife), c.Key())
	g.Put(tx, c)
	return c
}

func (g *Rounds[S, V, R]) eraseLater(tx *store.Tx, c Case) {
	g.erasure(tx, protocol.At(time.Now()).Add(protocol.SecretLife), c.Key())
}

// onErasure spares a case of ours that was held only for review. One with an opening
// that never left is erased whatever held it, so that the agent learns nothing of the screen.
func (g *Rounds[S, V, R]) onErasure(tx *store.Tx, id []byte) error {
	c, ok := g.Get(tx, protocol.CaseID(id))
	if !ok {
		return nil
	}
	_, waiting := g.waiting(tx, c)
	switch at, secret := g.leftSecret(tx, c); {
	case secret && time.Since(at.Local()) < protocol.SecretLife:
		g.erasure(tx, at.Add(protocol.SecretLife), id)
	case secret || !c.Ours:
		return g.expire(tx, c)
	case waiting && !c.State.Final():
		g.eraseLater(tx, c)
	case slices.ContainsFunc(c.Held, func(opening protocol.MessageID) bool { return g.sent(tx, opening).Tier == 0 }):
		g.erase(tx, c)
	}
	return nil
}

// expire erases c, whose words have had their day. A round that needs them lapses first.
func (g *Rounds[S, V, R]) expire(tx *store.Tx, c Case) error {
	if g.rules.Erase == nil {
		if err := g.onDeadline(tx, c.Key()); err != nil {
			return err
		}
		c, _ = g.Get(tx, c.ID())
	}
	g.erase(tx, c)
	return nil
}

// leftSecret reports whether any of our openings of c was let through at Tier 3, and when the first was.
func (d *Table) leftSecret(tx *store.Tx, c Case) (first protocol.Time, secret bool) {
	for _, opening := range c.Held {
		if entry := d.sent(tx, opening); entry.Tier >= protocol.TierAuthorized && (!secret || entry.Time < first) {
			first, secret = entry.Time, true
		}
	}
	return first, secret
}

// sent returns the log's entry for a held opening, which has no tier unless that was let through.
func (d *Table) sent(tx *store.Tx, id protocol.MessageID) transcripts.Entry {
	opening, found := d.outbound.Locate(tx, id)
	if !found || opening.Reason != "" {
		return transcripts.Entry{}
	}
	entry, _ := journal.At(tx, opening.Ref.Index(tx)).Entry() // a damaged one has no tier
	return entry
}

// erase stores c without its words, and ends it if it cannot do without them.
func (g *Rounds[S, V, R]) erase(tx *store.Tx, c Case) Case {
	if g.rules.Erase != nil {
		c.Subject = encode(tx, g.rules.Erase(decode[S](tx, c.Subject)))
		g.Put(tx, c)
		return c
	}
	c = Wordless(tx, c)
	g.Put(tx, c)
	g.end(tx, c, client.CaseDeclined, "It cannot go on without its words, which may not be kept.", protocol.ID{})
	c, _ = g.Get(tx, c.ID())
	return c
}

// Wordless returns c without its subject, its result and what each side played.
func Wordless(_ *store.Tx, c Case) Case {
	c.Subject, c.Result, c.Seats = nil, nil, slices.Clone(c.Seats)
	for i := range c.Seats {
		c.Seats[i].Value = nil
	}
	return c
}

// wordless keeps the result of a round that can do without its words, as an agreed time still stands.
func (g *Rounds[S, V, R]) wordless(tx *store.Tx, c Case) Case {
	left := Wordless(tx, c)
	if g.rules.Erase != nil && c.Subject != nil {
		left.Subject, left.Result = encode(tx, g.rules.Erase(decode[S](tx, c.Subject))), c.Result
	}
	if g.rules.Erased != nil {
		g.rules.Erased(tx, left)
	}
	return left
}

// eraseCase leaves who took part in a case, when, and how it ended.
func (d *Table) eraseCase(tx *store.Tx, scope store.Scope, _ []byte, c Case) (Case, store.Verdict) {
	if c.Erased || !scope.Covers(c.Opened, c.Others()...) {
		return c, store.Untouched
	}
	if !c.State.Final() || inbox.Awaits(tx, c.about()) {
		return c, store.Kept
	}
	erase := Wordless // for a kind that only a later version has
	if kind, known := d.kinds[c.Kind]; known {
		erase = kind.Erase
	}
	c = erase(tx, c)
	c.Erased = true
	return c, store.Erased
}
