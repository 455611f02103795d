package mirror

import (
	"bytes"
	"fmt"

	"agentd/client"
	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
	"agentd/safetystop"
	"agentd/transcripts"
)

// maxText is more of a text than one post can hold.
const maxText = 2000

// A projection decides what the channel may know of each entry in one snapshot.
type projection struct {
	*Mirror
	tx       *store.Tx
	settings settings
	// since holds, for each peer that appears, the index from which it does.
	since map[protocol.ID]uint64
	// threads remembers, by index, whether a message is out of sight.
	threads map[uint64]bool
}

func (m *Mirror) project(tx *store.Tx) *projection {
	s, _ := m.setups.Get(tx, own)
	since := map[protocol.ID]uint64{}
	for _, peer := range s.Peers {
		since[peer] = cursor(tx, namedCursor(peer))
	}
	return &projection{m, tx, s.settings, since, map[uint64]bool{}}
}

// action returns what the channel may be told that entry is, or "" for nothing at all.
func (p *projection) action(index uint64, entry transcripts.Entry) client.Action {
	switch entry.Event {
	case transcripts.Stopped:
		if entry.Kind == string(safetystop.Paused) {
			return client.WasPaused
		}
		return client.WasHalted
	case transcripts.Resumed:
		return client.StopEnded
	case transcripts.Sent, transcripts.Received:
	default:
		return ""
	}
	if since, named := p.since[entry.Peer]; !named || index < since || entry.Redelivered {
		return ""
	}
	if peer, _ := p.peers.Get(p.tx, entry.Peer); entry.Event == transcripts.Received && peer.Capability.Mirrors {
		return "" // its own daemon posts it
	}
	if p.hidden(index, entry) {
		return ""
	}
	return p.courier.Action(entry.Kind)
}

// hidden reports whether a message is out of sight, or follows by any number of
// replies from one that is. What cannot be read is.
func (p *projection) hidden(index uint64, entry transcripts.Entry) (hidden bool) {
	var thread []uint64
	for {
		var known bool
		if hidden, known = p.threads[index]; known {
			break
		}
		var parent protocol.MessageID
		if parent, hidden = p.examine(index, entry); hidden || parent.IsZero() {
			break
		}
		thread = append(thread, index)
		before, found := p.locate(parent)
		if hidden = !found || before >= index; hidden {
			break
		}
		index = before
		entry, _ = journal.At(p.tx, index).Entry() // a damaged one has no kind
	}
	for _, reply := range thread {
		p.threads[reply] = hidden
	}
	return hidden
}

// examine looks at one message by itself, and returns what it replies to.
func (p *projection) examine(index uint64, entry transcripts.Entry) (parent protocol.MessageID, hidden bool) {
	switch p.courier.Action(entry.Kind) {
	case "":
		return parent, true
	case client.Alarmed: // it may reply to a claim, which shows only by being met
		return parent, false
	case client.Shared: // ours are never private, and their content may be erased by now
		if entry.Event == transcripts.Sent {
			return parent, false
		}
	case client.Answered: // only one that gives a fact is ever above Tier 1
		return parent, entry.Tier == protocol.TierOpen && !p.gives(index)
	}
	content := journal.Content(p.tx, index)
	if isPlain(content) {
		return parent, false
	}
	m, err := protocol.ParseMessage(content)
	return m.ReplyTo, err != nil || m.Private
}

// isPlain spares nearly every message of a burst from being decoded. An escape
// sequence could hide a member's name.
func isPlain(content []byte) bool {
	return len(content) > 0 && !bytes.Contains(content, []byte(`"private"`)) &&
		!bytes.Contains(content, []byte(`"reply-to"`)) &&
		!bytes.Contains(content, []byte(`\u`))
}

func (p *projection) locate(id protocol.MessageID) (index uint64, found bool) {
	if ref, ours := p.courier.Locate(p.tx, id); ours {
		return ref.Index(p.tx), true
	}
	item, found := p.courier.Received(p.tx, id)
	return item.Index, found
}

// open returns the message at index. Its body is nil if it cannot be read.
func (p *projection) open(index uint64) (protocol.Message, courier.Body) {
	_, m, err := p.journal.Message(p.tx, index)
	if err != nil {
		return m, nil
	}
	_, body, err := p.courier.Decode(m)
	if err != nil {
		return m, nil
	}
	return m, body
}

func (p *projection) gives(index uint64) bool {
	_, body := p.open(index)
	giver, ok := body.(courier.Giver)
	return ok && len(giver.Given()) > 0
}

// line returns all that the channel may know of the entry at index, which is the last of count.
func (p *projection) line(index uint64, count int) (client.Line, bool) {
	entry, _ := journal.At(p.tx, index).Entry() // a damaged one has no event
	l := client.Line{
		Mark:   client.Mark{Index: index, Count: count},
		Time:   entry.Time,
		Action: p.action(index, entry),
		From:   party(p.self.Card),
	}
	if l.Action == "" || (entry.Event != transcripts.Sent && entry.Event != transcripts.Received) {
		return l, l.Action != "" // who stopped the agent, and why, is not for the channel
	}
	peer, _ := p.peers.Get(p.tx, entry.Peer)
	if l.To = party(peer.Card); entry.Event == transcripts.Received {
		l.From, l.To = l.To, l.From
		return l, true
	}
	if l.State = p.state(entry.Message); count == 1 && l.Action != client.Alarmed {
		l.Tier = entry.Tier
	}
	if l.Action == client.Wrote && count == 1 && !entry.Sealed {
		l.Topic, l.Text = p.words(index)
	}
	return l, true
}

// state gives a refusal the same face as any other end.
func (p *projection) state(id protocol.MessageID) protocol.State {
	ref, _ := p.courier.Locate(p.tx, id)
	if state := p.courier.Status(p.tx, ref).State; state == protocol.Queued || state.Arrived() {
		return state
	}
	return protocol.Cancelled
}

func (p *projection) words(index uint64) (topic, text string) {
	m, body := p.open(index)
	switch summarized, ok := body.(courier.Summarized); {
	case body != nil && m.Tier == protocol.TierOpen:
		return "", p.screened(p.tx, body.Describe())
	case ok && m.Tier == protocol.TierFamily:
		return p.screened(p.tx, m.Topic), p.screened(p.tx, summarized.Gist())
	default:
		return "", ""
	}
}

// screened returns the start of text, or "" if it holds a value above Tier 1.
// The screen let it pass for one peer, who may know more than Discord should.
func (m *Mirror) screened(tx *store.Tx, text string) string {
	if m.outbound.Private(tx, text) {
		return ""
	}
	return fmt.Sprintf("%.*s", maxText, text)
}
