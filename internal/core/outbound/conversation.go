package outbound

import (
	"bytes"
	"slices"
	"time"

	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers/screen"
	"agentd/transcripts"
)

const (
	// maxHeard is how many of a peer's latest messages may be the question that the agent answers.
	maxHeard = 8
	// maxBefore is how many of our latest messages may hold the start of a code.
	maxBefore = 3
	// lately is how long an answered question, or the start of a code, still counts.
	lately = time.Hour
	// maxQuestion is how much of each end of a long text is read for a question.
	maxQuestion = 2 << 10
)

// heard says what a peer has written to us of late. It has none of the words, which stay in the journal.
type heard struct {
	// Latest are the messages' places in the journal, oldest first, and Unanswered counts those since the agent last wrote.
	Latest     []uint64      `json:"latest"`
	Unanswered int           `json:"unanswered,omitzero"`
	At         protocol.Time `json:"at"`
	// Held is the digest of an answer that the screen held. Trying it again answers the same questions.
	Held protocol.Bytes `json:"held,omitzero"`
}

// An exchange is what the screen keeps in memory of the talk with one peer. Only the store's writer uses it.
type exchange struct {
	// before are our latest messages with a code in them, of which the last left at codeAt.
	before []*screen.Findings
	codeAt time.Time
	// scans has the peer's latest messages as screen read them, by their places in the journal.
	screen *vault.Screen
	scans  map[uint64]*screen.Findings
}

func (g *Outbound) exchange(peer protocol.ID) *exchange {
	if g.exchanges[peer] == nil {
		g.exchanges[peer] = new(exchange)
	}
	return g.exchanges[peer]
}

// hear has the screen note a message with words in it, in the transaction that stores it.
func (g *Outbound) hear(tx *store.Tx, d courier.Delivery, body courier.Body) {
	peer := d.Peer.ID()
	if d.Message.Tier > protocol.TierOpen {
		g.confide(tx, peer, d.Message.Tier, body)
	}
	if vault.Empty(tx) {
		return
	}
	h, _ := g.heard.Get(tx, peer[:])
	h.Latest = append(slices.Clone(h.Latest[max(0, len(h.Latest)-maxHeard+1):]), d.Item.Index)
	h.Unanswered, h.At = min(h.Unanswered+1, maxHeard), protocol.At(time.Now())
	g.heard.Put(tx, peer[:], h)
}

func (g *Outbound) confide(tx *store.Tx, peer protocol.ID, tier protocol.Tier, body courier.Body) {
	for _, text := range screened(body) {
		g.vault.Confide(tx, peer, tier, text)
	}
}

// conversation returns what came before the agent's draft, which is taken to answer all that is unanswered.
func (g *Outbound) conversation(tx *store.Tx, peer protocol.ID, d *Draft, s *vault.Screen) (c screen.Conversation) {
	if vault.Empty(tx) {
		return c
	}
	x := g.exchange(peer)
	if len(x.before) > 0 && time.Since(x.codeAt) < lately {
		c.Before = x.before
	}
	if x.screen != s || len(x.scans) > 2*maxHeard {
		x.screen, x.scans = s, map[uint64]*screen.Findings{}
	}
	if !d.message.ReplyTo.IsZero() {
		if item, ok := g.courier.Received(tx, d.message.ReplyTo); ok {
			c.Questions = g.appendQuestion(tx, c.Questions, x, item.Index)
		}
	}
	h, _ := g.heard.Get(tx, peer[:])
	answered := len(h.Latest) - h.Unanswered
	if h.Held != nil && bytes.Equal(h.Held, g.tickets.Digest(tx, d.texts)) {
		answered = 0
	}
	for i, index := range h.Latest {
		if i >= answered {
			c.Questions = g.appendQuestion(tx, c.Questions, x, index)
		} else if protocol.At(time.Now()) < h.At.Add(lately) {
			c.Earlier = g.appendQuestion(tx, c.Earlier, x, index)
		}
	}
	if h.Unanswered > 0 {
		h.Unanswered = 0
		g.heard.Put(tx, peer[:], h)
	}
	return c
}

// appendQuestion adds the scan of a peer's message to list, if that asks for something.
func (g *Outbound) appendQuestion(tx *store.Tx, list []*screen.Findings, x *exchange, index uint64) []*screen.Findings {
	found, known := x.scans[index]
	if !known {
		found = g.scanQuestion(tx, x.screen, index)
		x.scans[index] = found
	}
	if found == nil {
		return list
	}
	return append(list, found)
}

func (g *Outbound) scanQuestion(tx *store.Tx, s *vault.Screen, index uint64) *screen.Findings {
	entry, m, err := g.journal.Message(tx, index)
	if err != nil || entry.Event != transcripts.Received { // what is erased, the agent cannot read either
		return nil
	}
	kind, body, err := g.courier.Decode(m)
	if err != nil {
		return nil
	}
	var texts []string
	for _, text := range screened(body) {
		if len(text) > 2*maxQuestion {
			text = text[:maxQuestion] + "\n" + text[len(text)-maxQuestion:]
		}
		texts = append(texts, text)
	}
	if found := s.Scan(texts); found.Asks || kind.Type == protocol.Request || kind.Type == protocol.Handoff {
		return found
	}
	return nil
}

// noteHeld keeps a draft that was held from passing at the second try, when its questions would count as answered.
func (g *Outbound) noteHeld(tx *store.Tx, peer protocol.ID, d *Draft) {
	if h, ok := g.heard.Get(tx, peer[:]); ok {
		h.Held = g.tickets.Digest(tx, d.texts)
		g.heard.Put(tx, peer[:], h)
	}
}

// noteSent remembers a message that may have the start of a code.
func (g *Outbound) noteSent(tx *store.Tx, peer protocol.ID, d *Draft) {
	if d.found == nil || !d.found.HasCode() {
		return
	}
	x := g.exchange(peer)
	before, at := x.before, x.codeAt
	tx.OnUndo(func() { x.before, x.codeAt = before, at })
	keep := before[max(0, len(before)-maxBefore+1):]
	if time.Since(at) >= lately {
		keep = nil
	}
	x.before, x.codeAt = append(slices.Clip(keep), d.found), time.Now()
}
