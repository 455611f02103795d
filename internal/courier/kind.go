package courier

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"agentd/internal/inbox"
	"agentd/internal/policy"
	"agentd/internal/store"
	"agentd/protocol"
)

// A Kind is one sort of message. The same declaration serves both directions.
type Kind struct {
	Name  string
	Type  protocol.Type
	Level protocol.Level // the least that it needs
	Lane  protocol.Lane
}

// A Body is the content of one kind of message. Both ends validate it.
type Body interface {
	Validate() error
	// Describe returns what the agent may be shown of it, in a list or the log.
	Describe() string
}

// A Delivery is a message that has passed every check and is in the journal.
type Delivery struct {
	// Item is what to add to the inbox, if the agent is to see the message.
	Item    inbox.Item
	Peer    policy.Peer
	Level   protocol.Level
	Message protocol.Message
}

// A Handler acts on a delivery, in the transaction that stores it. An error
// undoes the whole envelope, which the peer will send again.
type Handler[T Body] func(tx *store.Tx, d Delivery, body T) error

// registered is a kind with its type erased.
type registered struct {
	Kind
	decode func(encoded []byte) (Body, error)
	handle func(*store.Tx, Delivery, Body) error
}

// Handle makes c take messages of kind. Call it before [Courier.Start].
func Handle[T Body](c *Courier, kind Kind, handler Handler[T]) {
	c.kinds[kind.Name] = registered{
		Kind: kind,
		decode: func(encoded []byte) (Body, error) {
			var body T
			if err := json.Unmarshal(encoded, &body); err != nil {
				return nil, err
			}
			return body, body.Validate()
		},
		handle: func(tx *store.Tx, d Delivery, body Body) error { return handler(tx, d, body.(T)) },
	}
}

// Describe returns what the agent may be shown of a stored message.
func (c *Courier) Describe(m protocol.Message) string {
	if kind, ok := c.kinds[m.Kind]; ok {
		if body, err := kind.decode(m.Body); err == nil {
			return body.Describe()
		}
	}
	return "(this message cannot be read; run `agentd audit verify`)"
}

// Kinds implements [link.Courier].
func (c *Courier) Kinds() []string { return slices.Sorted(maps.Keys(c.kinds)) }
