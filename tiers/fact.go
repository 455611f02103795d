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
	// Screen is [Always] or [Never] if the principal has overruled how the screen would treat the value.
	Screen Choice `json:"screen,omitzero"`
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
	if f.Screen != "" {
		text += ", " + string(f.Screen) + " screened"
	}
	return text
}

// ParseScreen reads how a fact is to be screened: always, never, or by its value if text is "auto" or empty.
func ParseScreen(text string) (Choice, error) {
	const auto = "auto"
	choice, err := protocol.Choose("way to screen", cmp.Or(text, auto), []Choice{auto, Always, Never})
	if choice == auto {
		choice = ""
	}
	return choice, err
}
