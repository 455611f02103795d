package courier

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"agentd/client"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
	"agentd/transcripts"
)

// Shown is a stored message as one audience may see it.
type Shown struct {
	transcripts.Entry
	// Outer is the message without its body. It is zero if that is gone.
	Outer protocol.Message
	Text  string
	Facts map[string]string
	About client.Matter
}

// Show puts a stored message in words, and is the only function that does. Only the principal may read
// what we sent sealed. It never fails, so that one damaged message cannot block those behind it.
func (c *Courier) Show(tx *store.Tx, index uint64, audience client.Role) Shown {
	entry, m, err := c.journal.Message(tx, index)
	s := Shown{Entry: entry, Outer: m}
	s.Outer.Body = nil
	var kind Kind
	var body Body
	if err == nil {
		kind, body, err = c.Decode(m)
	}
	switch hidden := entry.Event == transcripts.Sent && entry.Sealed && audience != client.Principal; {
	case errors.Is(err, journal.ErrErased):
		s.Text = journal.ErasedText
	case err != nil:
		s.Kind, s.Text = "damaged", "(This message cannot be read, because the log is damaged.)"
	case hidden && kind.Secret:
		s.Text = body.Describe()
	case hidden:
		s.Outer.Topic, s.Text = "", "(This is sealed. Only the principal can read it.)"
	default:
		s.Text, s.Facts = Reveal(body)
		if entry.Event == transcripts.Received {
			explained := c.kinds[m.Kind].explain(tx, body)
			s.Text, s.About = cmp.Or(explained.Text, s.Text), explained.About
		}
	}
	return s
}

// Reveal returns all of body in words, and the facts that it gives.
func Reveal(body Body) (text string, facts map[string]string) {
	text = body.Describe()
	if giver, ok := body.(Giver); ok {
		facts = giver.Given()
	}
	for _, name := range slices.Sorted(maps.Keys(facts)) {
		text += fmt.Sprintf("\n%s: %s", name, facts[name])
	}
	return text, facts
}
