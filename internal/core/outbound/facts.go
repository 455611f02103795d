package outbound

import (
	"cmp"
	"errors"
	"slices"

	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
)

// Given is one fact with its value, as part of a body.
type Given struct {
	Name     string        `json:"name" screen:"no: it is from the peer's view of the vault"`
	Value    string        `json:"value" screen:"no: it is from the peer's view of the vault"`
	Source   tiers.Source  `json:"source" screen:"no: it is one of three words"`
	Observed protocol.Time `json:"observed"`
	// Granted is set on a Tier 2 fact that comes as Tier 1, for this recipient alone.
	Granted bool `json:"granted,omitzero"`
}

// Give returns a fact from a [vault.View], and the message to carry it.
func Give(fact vault.Fact, value string) (protocol.Message, Given) {
	tier, topic := fact.Presented()
	return protocol.Message{Tier: tier, Topic: topic}, Given{fact.Name, value, fact.Source, fact.Observed, fact.Granted}
}

// Validate implements [courier.Body].
func (g Given) Validate() error {
	if !slices.Contains(tiers.Sources, g.Source) {
		return errors.New("the fact's source is unknown")
	}
	return cmp.Or(protocol.CheckName("fact's name", g.Name), vault.CheckValue(g.Value))
}

// Describe implements [courier.Body].
func (g Given) Describe() string { return "Gives " + protocol.QuoteName(g.Name) + "." }

// Given implements [courier.Giver].
func (g Given) Given() map[string]string { return map[string]string{g.Name: g.Value} }
