package protocol

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Message is what one agent says to another. Its encoding is what the
// transcript's digest covers.
type Message struct {
	Kind    string         `json:"kind,omitzero"`
	Tier    Tier           `json:"tier,omitzero"`
	Topic   string         `json:"topic,omitzero"`
	Time    Time           `json:"time,omitzero"` // when it was written
	By      Time           `json:"by,omitzero"`   // its deadline, if it has one of its own
	ReplyTo MessageID      `json:"reply-to,omitzero"`
	Private bool           `json:"private,omitzero"` // never mirrored
	Body    jsontext.Value `json:"body,omitzero"`
	// Signature is the principal's, of [Message.Statement], if they wrote it.
	Signature Bytes `json:"signature,omitzero"`

	// Sealed, if set, stands in for Topic, Body and Signature. On the wire it is
	// a sealed box to the recipient. Its sender stores it under a key of its own.
	Sealed Bytes `json:"sealed,omitzero"`

	// Void, if set, is the only field: the sender has withdrawn this number.
	Void Reason `json:"void,omitzero"`
}

// Encode checks m and returns its encoding.
func (m Message) Encode() ([]byte, error) {
	if err := m.validate(); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(&m)
	if err != nil {
		return nil, err
	}
	return encoded, m.checkSize(encoded)
}

// ParseMessage decodes and checks one message of a run.
func ParseMessage(encoded []byte) (Message, error) {
	var m Message
	if len(encoded) > MaxSealed {
		return Message{}, ErrTooLarge
	}
	if err := json.Unmarshal(encoded, &m); err != nil {
		return Message{}, err
	}
	m.Void = m.Void.heard()
	return m, cmp.Or(m.checkSize(encoded), m.validate())
}

// Deadline returns the time after which m is no longer offered.
func (m Message) Deadline() Time {
	if m.By != 0 {
		return m.By
	}
	return m.Time.Add(MaxAge)
}

func (m Message) validate() error {
	switch {
	case m.Void != "":
		return nil
	case m.Time == 0 || (len(m.Body) == 0 && !m.IsSealed()) || !isWord(m.Kind):
		return errors.New("a message needs a kind, a time and a body")
	case m.IsSealed() && (m.Topic != "" || m.Body != nil || m.Signature != nil):
		return errors.New("a sealed message has content outside its seal")
	case TooDeep(m.Body):
		return Refused.Errorf("the message nests deeper than the limit of %d levels", MaxDepth)
	case m.Topic != "":
		if err := CheckName("topic", m.Topic); err != nil {
			return err
		}
	}
	return m.Tier.Validate()
}

func (m Message) checkSize(encoded []byte) error {
	if len(encoded) > MaxMessage && !m.IsSealed() {
		return ErrTooLarge
	}
	return nil
}

// ErrTooLarge refuses a message past the size limit.
var ErrTooLarge = Refused.Errorf("the message is over the limit of %d KiB once encoded; send it in parts", MaxText>>10)

// A Run is the payload of a numbered envelope: consecutive messages of one
// stream. Only notifications share a run.
type Run struct {
	// Salt and After are set in the run that opens a stream: what went into
	// [NameStream], and the last message numbered on this lane before it.
	Salt  Bytes     `json:"salt,omitzero"`
	After MessageID `json:"after,omitzero"`
	// Settled is the last message on this lane that the sender holds a receipt for.
	Settled MessageID `json:"settled,omitzero"`
	// Redelivered marks messages that the receiver once had, and lost.
	Redelivered bool `json:"redelivered,omitzero"`
	// Checkpoint is as in [Receipt].
	Checkpoint Bytes            `json:"checkpoint,omitzero"`
	Messages   []jsontext.Value `json:"messages"`
}

// ParseRun decodes the payload of e. The messages are left encoded, so that one
// that is valid JSON but a bad message is rejected by itself.
func ParseRun(e Envelope, payload []byte) (Run, error) {
	var r Run
	if err := json.Unmarshal(payload, &r); err != nil {
		return Run{}, err
	}
	limit := uint64(MaxRun)
	if e.Headers.Type != Notification {
		limit = 1
	}
	if n := uint64(len(r.Messages)); n == 0 || n > limit || e.First.Seq()+n > MaxSeq {
		return Run{}, fmt.Errorf("a %s cannot carry %d messages", e.Headers.Type, n)
	}
	return r, nil
}
