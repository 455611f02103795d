package outbound

import (
	"crypto/rand"
	"fmt"

	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
)

// ticketLeftOut is the kind of ticket for words that were left out of something urgent.
const ticketLeftOut = "left-out"

type leftOut struct {
	Text string        `json:"text"`
	Hits []vault.Value `json:"hits"`
}

// Passes reports whether the agent's text can go to peer without being held.
// It is for what cannot wait, and is better sent without that text. A hit opens
// a ticket like any other, or the agent could test guesses unseen.
func (g *Outbound) Passes(tx *store.Tx, peer peers.Peer, text string) bool {
	d := Draft{message: protocol.Message{Tier: protocol.TierOpen}, texts: []string{text}}
	j := g.evaluate(tx, peer, &d, g.judge(tx, peer, &d))
	if j.Holds == tiers.HoldHit {
		g.tickets.Open(tx, tickets.Ticket{
			Kind:    ticketLeftOut,
			Peer:    peer.ID(),
			Sticky:  true,
			Tags:    hitTags(peer, j.hits),
			Digest:  g.tickets.Digest(tx, rand.Text()),
			Summary: fmt.Sprintf("Some of your agent's words to %s were left out.", peer.Whose()),
		}, leftOut{text, j.hits})
	}
	return j.Verdict == tiers.Verdict{}
}

// leftOuts is the [tickets.Handler] of words that were left out.
type leftOuts struct{ *Outbound }

func (g leftOuts) Explain(tx *store.Tx, t tickets.Ticket) (tickets.Explanation, error) {
	content, err := tickets.Content[leftOut](tx, g.tickets, t)
	peer, _ := g.peers.Get(tx, t.Peer)
	const closes = "The ticket is closed. These words are never sent."
	return tickets.Explanation{
		Content:   content.Text,
		Reasons:   g.reasons(tx, peer, held{Hits: content.Hits}),
		Approving: closes,
		Denying:   closes,
	}, err
}

func (leftOuts) Approve(*store.Tx, tickets.Ticket, tickets.Decision) (protocol.MessageID, error) {
	return protocol.MessageID{}, nil
}

func (leftOuts) Drop(*store.Tx, tickets.Ticket, tickets.Ending) error { return nil }
