package peers

import (
	"cmp"
	"slices"
	"strings"

	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/tiers"
)

// Preferences are the principal's choices that hold whoever the peer is.
type Preferences struct {
	// Clearance is the highest tier of our own facts that the agent may read.
	Clearance protocol.Tier `json:"clearance"`
	// Quiet is when the agent is not woken.
	Quiet     protocol.Daily `json:"quiet"`
	Evaluator Evaluator      `json:"evaluator,omitzero"`
	// Skills are what every peer is told that the agent can be asked to do.
	Skills []string `json:"skills,omitempty"`
	// OwnTopics and OwnTemplates are those that the principal has added.
	OwnTopics    []string         `json:"topics"`
	OwnTemplates []tiers.Template `json:"templates"`
}

// An Evaluator is the command that is asked about each outgoing free text.
type Evaluator struct {
	Command []string `json:"command,omitempty"`
	Dir     string   `json:"dir,omitzero"`
	// Sample, if not 0, has one in so many allowed texts go to the principal too.
	Sample int `json:"sample,omitzero"`
	// Confined has it run under an OS user of its own.
	Confined bool `json:"confined,omitzero"`
}

var preferencesKey = []byte("preferences")

// Preferences returns the principal's preferences.
func (ps *Table) Preferences(tx *store.Tx) Preferences {
	p, _ := ps.preferences.Get(tx, preferencesKey)
	p.Clearance = cmp.Or(p.Clearance, protocol.TierFamily)
	return p
}

// Prefer stores p. It goes with a principal's act.
func (ps *Table) Prefer(tx *store.Tx, p Preferences) { ps.preferences.Put(tx, preferencesKey, p) }

// Topics returns every topic.
func (p Preferences) Topics() []string { return slices.Concat(tiers.Topics, p.OwnTopics) }

// Templates returns every template. One of the principal's own keeps its
// name if a later version builds in another, which may give away more.
func (p Preferences) Templates() []tiers.Template {
	own := tiers.Names(p.OwnTemplates)
	replaced := func(t tiers.Template) bool { return slices.Contains(own, t.Name) }
	return append(slices.DeleteFunc(slices.Clone(tiers.Templates), replaced), p.OwnTemplates...)
}

// Topic returns the topic with that name. Tier 2 content must have one, and
// any other may.
func (p Preferences) Topic(tier protocol.Tier, name string) (string, error) {
	if name == "" && tier != protocol.TierFamily {
		return "", nil
	}
	if name == "" {
		return "", protocol.Invalid.Errorf(
			"what is Tier 2 needs a topic; choose from %s",
			strings.Join(p.Topics(), ", "),
		)
	}
	return protocol.Choose("topic", name, p.Topics())
}
