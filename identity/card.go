package identity

import (
	"bytes"
	"cmp"
	"crypto/hpke"
	"crypto/sha512"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"agentd/protocol"
)

const cardType = "card"

// A Card is a principal's statement that an agent acts for them.
type Card struct {
	Principal     protocol.ID     `json:"principal-id"`
	PrincipalName string          `json:"principal-name"`
	Agent         protocol.ID     `json:"agent-id"`
	AgentName     string          `json:"agent-name"`
	Layers        protocol.Layers `json:"layers"`
	SealingKey    protocol.Bytes  `json:"sealing-key"`
	TransportKey  protocol.ID     `json:"transport-key"`
	// TransportProof is the transport key's signature of the agent's id, so
	// that no card can claim another agent's connections.
	TransportProof protocol.Bytes `json:"transport-proof"`
	// Key signs for the agent once its first key, which stays its id, has been
	// replaced. KeyProof is that first key's signature of the principal's id, so
	// that no other principal's card can claim the agent.
	Key      protocol.ID    `json:"signing-key,omitzero"`
	KeyProof protocol.Bytes `json:"key-proof,omitzero"`
	Serial   uint32         `json:"serial"` // a higher one replaces a lower
}

// OpenCard returns the card in d, if the principal that it names has signed it.
func OpenCard(d Document) (Card, error) {
	c, err := Open[Card](d, cardType, d.Signer)
	if err != nil {
		return Card{}, err
	}
	if c.Principal != d.Signer {
		return Card{}, errors.New("the card is signed by someone other than its principal")
	}
	return c, c.validate()
}

func (c Card) validate() error {
	if c.Agent.IsZero() || c.TransportKey.IsZero() || c.Serial == 0 {
		return errors.New("the card lacks a key or its serial number")
	}
	if !c.TransportKey.Signed(transportClaim(c.Agent), c.TransportProof) {
		return errors.New("the card's transport key has not signed for its agent")
	}
	if !c.Key.IsZero() && !c.Agent.Signed(principalClaim(c.Principal), c.KeyProof) {
		return errors.New("the card's agent has not signed for its principal")
	}
	if _, err := hpke.MLKEM768X25519().NewPublicKey(c.SealingKey); err != nil {
		return fmt.Errorf("the card's sealing key: %w", err)
	}
	if err := c.Layers.Validate(); err != nil {
		return protocol.Invalid.Errorf("%w", err)
	}
	return errors.Join(
		protocol.CheckName("principal's name", c.PrincipalName),
		protocol.CheckName("agent's name", c.AgentName),
	)
}

func transportClaim(agent protocol.ID) []byte {
	return append([]byte("agentd/1 transport proof"), agent[:]...)
}

func principalClaim(principal protocol.ID) []byte {
	return append([]byte("agentd/1 key proof"), principal[:]...)
}

// Signer returns the key that signs for the agent.
func (c Card) Signer() protocol.ID { return cmp.Or(c.Key, c.Agent) }

// Follows reports whether c may take the place of the card we hold.
func (c Card) Follows(held Card) bool {
	return c.Agent == held.Agent && c.Principal == held.Principal &&
		(c.Serial > held.Serial || reflect.DeepEqual(c, held))
}

// SafetyNumber returns the sixty digits that two principals compare to be sure
// that they paired with each other. It takes that many because an impostor in
// the middle needs only a collision, which costs the square root.
func SafetyNumber(a, b Card) string {
	sides := [][]byte{slices.Concat(a.Principal[:], a.Agent[:]), slices.Concat(b.Principal[:], b.Agent[:])}
	slices.SortFunc(sides, bytes.Compare)
	sum := sha512.Sum512(slices.Concat([]byte("agentd/1 safety number"), sides[0], sides[1]))
	groups := make([]string, 12)
	for i := range groups {
		groups[i] = fmt.Sprintf("%05d", binary.BigEndian.Uint32(sum[4*i:])%100_000)
	}
	return strings.Join(groups, " ")
}
