package protocol

import (
	"encoding/binary"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// content is the part of a message that a seal hides.
type content struct {
	Topic     string         `json:"topic,omitzero"`
	Body      jsontext.Value `json:"body"`
	Signature Bytes          `json:"signature,omitzero"`
}

// IsSealed reports whether m's content is hidden.
func (m Message) IsSealed() bool { return len(m.Sealed) > 0 }

// Seal returns m with its content hidden by encrypt.
func (m Message) Seal(encrypt func([]byte) ([]byte, error)) (Message, error) {
	plaintext, err := json.Marshal(content{m.Topic, m.Body, m.Signature})
	if err != nil {
		return Message{}, err
	}
	m.Topic, m.Body, m.Signature = "", nil, nil
	m.Sealed, err = encrypt(plaintext)
	return m, err
}

// Unseal is the inverse of [Message.Seal]. It checks what it finds.
func (m Message) Unseal(decrypt func([]byte) ([]byte, error)) (Message, error) {
	plaintext, err := decrypt(m.Sealed)
	if err != nil {
		return Message{}, err
	}
	if len(plaintext) > MaxMessage {
		return Message{}, ErrTooLarge
	}
	var c content
	if err := json.Unmarshal(plaintext, &c); err != nil {
		return Message{}, err
	}
	m.Topic, m.Body, m.Signature, m.Sealed = c.Topic, c.Body, c.Signature, nil
	return m, m.validate()
}

// SealContext binds a sealed box to one message between two agents.
func SealContext(from, to ID, id MessageID) []byte {
	return slices.Concat([]byte("agentd/1 sealed message"), from[:], to[:], id[:])
}

// Statement returns what a principal signs as the author of m.
func (m Message) Statement(from, to ID) []byte {
	written := binary.BigEndian.AppendUint64(nil, uint64(m.Time))
	return slices.Concat(
		[]byte("agentd/1 authorship"),
		from[:],
		to[:],
		written,
		m.ReplyTo[:],
		[]byte(m.Kind),
		[]byte{0},
		m.Body,
	)
}
