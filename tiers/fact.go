package tiers

import (
	"cmp"
	"fmt"

	"agentd/protocol"
)

// A Fact describes one value in a vault.
type Fact struct {
	Name     string        `json:"name"`
	Tier     protocol.Tier `json:"tier"`
	Topic    string        `json:"topic,omitzero"`
	Source   Source        `json:"source"`
	Observed protocol.Time `json:"observed"`
	// Emergencies are the conditions in which it goes to an emergency contact,
	// whatever its tier.
	Emergencies []Condition `json:"emergencies,omitempty"`
}

// A Source is where a fact was learnt.
type Source string

// The sources.
const (
	FromRecord    Source = "record"
	FromPrincipal Source = "principal"
	FromInference Source = "inference"
)

// Sources lists every source, the most reliable first.
var Sources = []Source{FromRecord, FromPrincipal, FromInference}

// Validate checks f's name and tier.
func (f Fact) Validate() error {
	return cmp.Or(protocol.CheckName("fact's name", f.Name), f.Tier.Validate())
}

// Describe says who may have f: "Tier 2, topic travel, marked for medical".
func (f Fact) Describe() string {
	text := fmt.Sprintf("Tier %d", f.Tier)
	if f.Topic != "" {
		text += ", topic " + f.Topic
	}
	if len(f.Emergencies) > 0 {
		text += ", marked for " + FormatList(f.Emergencies)
	}
	return text
}
