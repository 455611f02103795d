package cases

import (
	"time"

	"agentd/client"
	"agentd/internal/journal"
	"agentd/internal/store"
	"agentd/protocol"
)

// Erased stands in for words that were.
const Erased = "(This has been erased.)"

// guard sees to it that the words of c, whose opening passed at Tier 3, last no
// longer than that message. It returns c as it has stored it.
func (g *Game[S, V, R]) guard(tx *store.Tx, c Case) Case {
	if g.rules.Erase == nil || g.rules.Filed {
		return g.erase(tx, c)
	}
	g.eraseLater(tx, c)
	g.Put(tx, c)
	return c
}

func (g *Game[S, V, R]) eraseLater(tx *store.Tx, c Case) {
	g.erasure(tx, protocol.At(time.Now()).Add(protocol.SecretLife), c.ID[:])
}

// onErasure spares a case of ours that was held only for review. One that never
// left is erased whatever held it, so that the agent learns nothing of the screen.
func (g *Game[S, V, R]) onErasure(tx *store.Tx, id []byte) error {
	c, ok := g.Get(tx, protocol.MessageID(id))
	if !ok {
		return nil
	}
	opening, _ := g.gate.Locate(tx, c.Held)
	switch tier, at := g.sent(tx, c); {
	case opening.Held() && !c.State.Final():
		g.eraseLater(tx, c)
	case tier == 0:
		g.erase(tx, c)
	case tier < protocol.TierAuthorized:
	case time.Since(at.Local()) < protocol.SecretLife:
		g.erasure(tx, at.Add(protocol.SecretLife), id)
	default:
		g.erase(tx, c)
	}
	return nil
}

// sent returns the tier and the time at which our held opening of c was let through, if it was.
func (d *Docket) sent(tx *store.Tx, c Case) (protocol.Tier, protocol.Time) {
	opening, found := d.gate.Locate(tx, c.Held)
	if !found || opening.Reason != "" {
		return 0, 0
	}
	entry, _ := journal.At(tx, opening.Ref.Index(tx)).Entry() // a damaged one has no tier
	return entry.Tier, entry.Time
}

// erase stores c without its words, and ends it if it cannot do without them.
func (g *Game[S, V, R]) erase(tx *store.Tx, c Case) Case {
	if g.rules.Erase != nil {
		c.Subject = encode(tx, g.rules.Erase(decode[S](tx, c.Subject)))
		g.Put(tx, c)
		return c
	}
	c.Subject, c.Result = nil, nil
	for i := range c.Seats {
		c.Seats[i].Value = nil
	}
	g.Put(tx, c)
	g.end(tx, c, client.CaseDeclined, "It cannot go on without its words, which may not be kept.", protocol.ID{})
	c, _ = g.Get(tx, c.ID)
	return c
}
