package handshake

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"agentd/identity"
	"agentd/protocol"
)

// The four stages. Each is two steps: the initiator's, then the responder's.
const (
	stageAnnounce = iota
	stageVerify
	stageCapability
	stageTrust

	lastStep = 8
)

// A Step is the body of a handshake envelope.
type Step struct {
	Session protocol.Bytes `json:"session"` // the initiator's nonce
	Number  int            `json:"number"`  // 1 to 8
	// Data is JSON in steps 1 and 2, and encrypted JSON from then on.
	Data protocol.Bytes `json:"data,omitzero"`
	// Refusal, in place of Data, ends the session.
	Refusal protocol.Reason `json:"refusal,omitzero"`
}

const nonceSize = 32

// ParseStep decodes the body of a handshake envelope.
func ParseStep(body []byte) (Step, error) {
	var s Step
	if err := json.Unmarshal(body, &s); err != nil {
		return Step{}, err
	}
	if len(s.Session) != nonceSize || s.Number < 1 || s.Number > lastStep || (len(s.Data) == 0) == (s.Refusal == "") {
		return Step{}, errors.New("the handshake step is malformed")
	}
	return s, nil
}

func (s Step) stage() int { return (s.Number - 1) / 2 }

// FromInitiator reports whether s is one of the steps that expect an answer.
func (s Step) FromInitiator() bool { return s.Number%2 == 1 && s.Refusal == "" }

// Refuse returns the answer to s that ends its session.
func (s Step) Refuse(why Refusal) Step {
	return Step{Session: s.Session, Number: s.Number + 1, Refusal: protocol.Reason(why)}
}

// A Refusal is why one side ends a session.
type Refusal protocol.Reason

// The refusals.
const (
	UnknownSession Refusal = "unknown-session"
	UnknownInvite  Refusal = "unknown-invite"
	UsedInvite     Refusal = "used-invite"
	ExpiredInvite  Refusal = "expired-invite"
	StaleCard      Refusal = "stale-card"
	NoVersion      Refusal = "no-version"
	Mismatch       Refusal = "mismatch"
)

var refusals = map[Refusal]string{
	UnknownSession: "the other daemon no longer knows this handshake",
	UnknownInvite:  "the inviter does not know this invite; ask for a new one",
	UsedInvite:     "this invite has been used already; ask for a new one",
	ExpiredInvite:  "this invite has expired; ask for a new one",
	StaleCard:      "one side's card is older than, or at odds with, the one that the other holds",
	NoVersion:      "the two daemons have no protocol version in common; upgrade the older one",
	Mismatch:       "the two daemons disagree about the handshake; try again with a new invite",
}

func (r Refusal) Error() string {
	if text, ok := refusals[r]; ok {
		return text
	}
	return fmt.Sprintf("the other daemon refused the handshake: %q", string(r))
}

type announce struct {
	Card  identity.Document `json:"card"`
	Nonce protocol.Bytes    `json:"nonce"`
	// Share is the initiator's one-time HPKE key, or the responder's
	// encapsulation to it.
	Share protocol.Bytes `json:"share"`
	// Invite and Proof let the inviter turn a stranger away before storing anything.
	Invite protocol.Bytes `json:"invite,omitzero"`
	Proof  protocol.Bytes `json:"proof,omitzero"`
}

// attestation is the data of the verify and trust stages.
type attestation struct {
	Level     protocol.Level `json:"level,omitzero"`
	Signature protocol.Bytes `json:"signature"`
}

// A Capability is what one side can do, and will allow.
type Capability struct {
	Versions []string        `json:"versions"`
	Layers   protocol.Layers `json:"layers"`
	Kinds    []string        `json:"kinds"`
	Skills   []string        `json:"skills"`
	Mirrors  bool            `json:"mirrors"`   // to Discord
	TopLevel protocol.Level  `json:"top-level"` // from this side's template
	// Discord is the id of the principal's account, if this side mirrors and knows it.
	Discord string `json:"discord,omitzero"`
}

func (c Capability) check(card identity.Card) error {
	switch {
	case !slices.Contains(c.Versions, protocol.Version):
		return NoVersion
	case !slices.Equal(c.Layers, card.Layers), c.TopLevel < 0, c.Discord != "" && !protocol.IsSnowflake(c.Discord):
		return Mismatch
	}
	for _, name := range slices.Concat(c.Versions, c.Kinds, c.Skills) {
		if protocol.CheckName("capability", name) != nil {
			return Mismatch
		}
	}
	return nil
}

// An Offer is the data of the capability stage.
type Offer struct {
	Capability Capability `json:"capability"`
	// Standing is the last message that this side holds from the other, by
	// lane. Coming in a fresh handshake, it cannot be a replay.
	Standing map[protocol.Lane]protocol.MessageID `json:"standing"`
}

// label separates the uses of a key from each other.
func label(purpose string, data ...[]byte) []byte {
	return append([]byte("agentd/1 "+purpose), slices.Concat(data...)...)
}
