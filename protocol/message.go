package protocol

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Message is what one agent says to another. Its encoding is stored as it is
// by both ends, and is what the transcript's digest covers.
type Message struct {
	Kind    string         `json:"kind,omitzero"`
	Tier    Tier           `json:"tier,omitzero"`
	Topic   string         `json:"topic,omitzero"`
	Time    Time           `json:"time,omitzero"` // when it was written
	By      Time           `json:"by,omitzero"`   // its deadline, if it has one of its own
	ReplyTo MessageID      `json:"reply-to,omitzero"`
	Private bool           `json:"private,omitzero"` // never mirrored
	Body    jsontext.Value `json:"body,omitzero"`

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
	return encoded, checkSize(encoded)
}

// ParseMessage decodes and checks one message of a run.
func ParseMessage(encoded []byte) (Message, error) {
	var m Message
	if err := checkSize(encoded); err != nil {
		return Message{}, err
	}
	if err := json.Unmarshal(encoded, &m); err != nil {
		return Message{}, err
	}
	return m, m.validate()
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
	case m.Time == 0 || len(m.Body) == 0 || !isWord(m.Kind):
		return errors.New("a message needs a kind, a time and a body")
	case tooDeep(m.Body):
		return Refused.Errorf("the message nests deeper than the limit of %d levels", MaxDepth)
	case m.Topic != "":
		if err := CheckName("topic", m.Topic); err != nil {
			return err
		}
	}
	return m.Tier.Validate()
}

func checkSize(encoded []byte) error {
	if len(encoded) > MaxMessage {
		return ErrTooLarge
	}
	return nil
}

// ErrTooLarge refuses a message past the size limit.
var ErrTooLarge = Refused.Errorf("the message is over the limit of %d KiB once encoded; send it in parts", MaxText>>10)

// CheckText checks a text that an agent wrote.
func CheckText(text string) error {
	switch {
	case text == "":
		return Invalid.Errorf("the text is empty")
	case len(text) > MaxText:
		return ErrTooLarge
	case !utf8.ValidString(text):
		return Invalid.Errorf("the text is not UTF-8; convert it first, for example with iconv")
	case len(text) > MaxText/len(`\u0000`): // shorter texts fit however they are escaped
		quoted, err := jsontext.AppendQuote(nil, text)
		if err != nil || len(quoted)-len(`""`) > MaxText {
			return ErrTooLarge
		}
	}
	return nil
}

// CheckName checks a name that will be shown to people. What says what kind of
// name it is, for the error.
func CheckName(what, name string) error {
	switch {
	case name == "" || name != strings.TrimSpace(name):
		return Invalid.Errorf("the %s must not be empty, or start or end with a space", what)
	case utf8.RuneCountInString(name) > MaxName:
		return Invalid.Errorf("the %s is longer than %d characters", what, MaxName)
	case !utf8.ValidString(name), strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return Invalid.Errorf("the %s must be printable UTF-8 text on one line", what)
	}
	return nil
}

// isWord reports whether s has the form of a kind or a reason. Such a word is
// safe to store and show even when it is one that we do not know.
func isWord(s string) bool {
	return s != "" && len(s) <= 32 && !strings.ContainsFunc(s, func(r rune) bool { return r != '-' && (r < 'a' || r > 'z') })
}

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
	Redelivered bool             `json:"redelivered,omitzero"`
	Messages    []jsontext.Value `json:"messages"`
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
