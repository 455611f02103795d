package courier

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/client"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/peers"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/transcripts"
)

// A Kind is one sort of message. The same declaration serves both directions.
//
// Erasure and the removal of a peer are alike for every kind. A message's only copy is in the
// journal, and is erased whole. A removal withdraws all that is queued, and each kind hears of that.
type Kind struct {
	Name  string
	Type  protocol.Type
	Level protocol.Level // the least that it needs
	Lane  protocol.Lane
	// Secret kinds carry values from a vault, and are sealed whatever their tier.
	Secret bool
	// Life, if set, is how long both ends keep its content. It must be Secret too.
	Life time.Duration
	// Opens is set if it can leave the peer with work in hand, which has to be called
	// off if the message turns out to have arrived after it was withdrawn.
	Opens bool
	// Calendar is set if it passes free and busy times, and so takes a peer with that setting on.
	Calendar bool
	// Discord is what a channel may be told that such a message did, or [Unseen]. It is required.
	Discord client.Action
}

// Unseen is the [Kind.Discord] of a kind that no channel hears of.
const Unseen client.Action = "unseen"

// Action returns what a channel may be told of a kind of message, or "" for nothing at all.
func (c *Courier) Action(kind string) client.Action {
	if action := c.kinds[kind].Discord; action != Unseen {
		return action
	}
	return ""
}

// Needs reports whether the content of a message that we sent is still needed: to
// deliver it, or to call it off if the next receipt shows that it was withdrawn too late.
func (c *Courier) Needs(tx *store.Tx, entry transcripts.Entry) bool {
	ref, ok := c.Locate(tx, entry.Message)
	if !ok {
		return false
	}
	if c.Status(tx, ref).State == protocol.Queued {
		return true
	}
	q, _ := c.queues.Get(tx, ref.route.key())
	_, paired := c.peers.Get(tx, entry.Peer)
	recent := time.Since(entry.Time.Local()) < protocol.MaxAge
	return c.kinds[entry.Kind].Opens && ref.position > q.Settled && paired && recent
}

// A Body is the content of one kind of message. Both ends validate it.
type Body interface {
	Validate() error
	// Describe puts it in words, without the value of any fact.
	Describe() string
}

// A Giver is a body that gives facts.
type Giver interface {
	// Given returns their values by name.
	Given() map[string]string
}

// A Summarized body may come with a few words for those who must not see the rest.
type Summarized interface {
	Gist() string
}

// A Delivery is a message that has passed every check, unsealed.
type Delivery struct {
	// Item is what to add to the inbox, if the agent is to see the message.
	Item    inbox.Item
	Peer    peers.Peer
	Terms   tiers.Terms // at the level of this one message
	Message protocol.Message
}

// A Handler is the receiving side of a kind. It runs in the transaction that
// stores the message.
type Handler[T Body] struct {
	// Admit, if set, may return a reason to reject the message unstored. The
	// delivery has no index yet.
	Admit func(tx *store.Tx, d Delivery, body T) protocol.Reason
	// Take acts on it. An error undoes the whole envelope, which the peer will
	// send again.
	Take func(tx *store.Tx, d Delivery, body T) error
	// Explain is for a kind whose body only refers to a task or a case. It runs
	// whenever the message is shown, and must not fail the transaction.
	Explain func(tx *store.Tx, body T) Explanation
}

// An Explanation says what a received message is about, so that its reader need not look that up.
type Explanation struct {
	// Text, if set, is shown in place of the body's own description.
	Text  string
	About client.Matter
}

// registered is a kind with its type erased.
type registered struct {
	Kind
	decode  func(encoded []byte) (Body, error)
	admit   func(*store.Tx, Delivery, Body) protocol.Reason
	take    func(*store.Tx, Delivery, Body) error
	explain func(*store.Tx, Body) Explanation
}

// Handle makes c take messages of kind. Call it before [Courier.Start].
// It panics if c has a kind of that name already, or if kind leaves out what is required.
func Handle[T Body](c *Courier, kind Kind, h Handler[T]) {
	if _, twice := c.kinds[kind.Name]; twice {
		panic(fmt.Sprintf("the kind of message %q is registered twice", kind.Name))
	}
	if kind.Discord == "" {
		panic(fmt.Sprintf("the kind of message %q does not say what Discord may show", kind.Name))
	}
	if h.Take == nil {
		panic(fmt.Sprintf("the kind of message %q does not say what happens when one arrives", kind.Name))
	}
	c.kinds[kind.Name] = registered{
		Kind: kind,
		decode: func(encoded []byte) (Body, error) {
			var body T
			err := json.Unmarshal(encoded, &body)
			return body, err
		},
		admit: func(tx *store.Tx, d Delivery, body Body) protocol.Reason {
			if h.Admit == nil {
				return ""
			}
			return h.Admit(tx, d, body.(T))
		},
		take: func(tx *store.Tx, d Delivery, body Body) error { return h.Take(tx, d, body.(T)) },
		explain: func(tx *store.Tx, body Body) Explanation {
			if h.Explain == nil {
				return Explanation{}
			}
			return h.Explain(tx, body.(T))
		},
	}
}

// Decode returns the kind and body of a stored message, unsealed. It was
// validated before it was stored.
func (c *Courier) Decode(m protocol.Message) (Kind, Body, error) {
	kind, ok := c.kinds[m.Kind]
	if !ok {
		return Kind{}, nil, errors.New("the message is of an unknown kind")
	}
	body, err := kind.decode(m.Body)
	return kind.Kind, body, err
}

// Kinds implements [link.Courier].
func (c *Courier) Kinds() []string { return slices.Sorted(maps.Keys(c.kinds)) }
