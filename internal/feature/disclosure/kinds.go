package disclosure

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"agentd/client"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/protocol"
)

var (
	// A request appears on Discord with its answer, and so never if it is declined.
	askKind = courier.Kind{
		Name: "ask", Type: protocol.Request, Level: protocol.LevelMessages,
		Discord: courier.Unseen,
	}
	answerKind = courier.Kind{
		Name: "answer", Type: protocol.Response, Level: protocol.LevelMessages, Secret: true,
		Discord: client.Answered,
	}
	shareKind = courier.Kind{
		Name: "share", Type: protocol.Notification, Level: protocol.LevelMessages, Secret: true,
		Discord: client.Shared,
	}
)

// A request asks for one fact, or with no name for the list of them.
type request struct {
	Name    string `json:"name,omitzero" screen:"yes"`
	Purpose string `json:"purpose,omitzero" screen:"yes"`
}

func (r request) Validate() error {
	if r.Name == "" {
		return protocol.CheckPurpose("purpose", r.Purpose)
	}
	return cmp.Or(protocol.CheckName("fact's name", r.Name), protocol.CheckPurpose("purpose", r.Purpose))
}

func (r request) Describe() string {
	text := "Asks what it may ask for."
	if r.Name != "" {
		text = "Asks for " + protocol.QuoteName(r.Name) + "."
	}
	if r.Purpose != "" {
		text += " Purpose: " + r.Purpose
	}
	return text
}

// An answer that declines has nothing in it but that word, so it cannot differ
// between a fact that is withheld and one that does not exist.
type answer struct {
	State     protocol.State   `json:"state" screen:"no: it is one of four words"`
	Fact      *outbound.Given  `json:"fact,omitzero"`
	Available []client.Askable `json:"available,omitempty" screen:"no: it is the peer's view of the vault"`
}

func (a answer) Validate() error {
	for _, f := range a.Available {
		if err := cmp.Or(
			protocol.CheckName("fact's name", f.Name),
			f.Tier.Validate(),
			protocol.CheckName("topic", cmp.Or(f.Topic, "none")),
		); err != nil {
			return err
		}
	}
	switch _, known := explanations[a.State]; {
	case !known, (a.Fact != nil) != (a.State == client.Released), len(a.Available) > 0 && a.State != client.Listed:
		return errors.New("the answer does not fit its state")
	case a.Fact != nil:
		return a.Fact.Validate()
	default:
		return nil
	}
}

var explanations = map[protocol.State]string{
	client.Released: "",
	client.Listed:   "",
	client.Pending:  "the other principal has to decide; the answer will come to the inbox",
	client.Declined: "that is not available to this agent: each person decides what their daemon shares, " +
		"and it gives this same answer for what is private and for what it does not know. If it matters, the two people should talk",
}

func (a answer) Describe() string {
	switch a.State {
	case client.Released:
		return a.Fact.Describe()
	case client.Listed:
		lines := []string{fmt.Sprintf("Lists what may be asked for: %d.", len(a.Available))}
		for _, f := range a.Available {
			lines = append(lines, fmt.Sprintf("%s (Tier %d)", f.Name, f.Tier))
		}
		return strings.Join(lines, "\n")
	default:
		return fmt.Sprintf("The request is %s, because %s.", a.State, explanations[a.State])
	}
}

func (a answer) Given() map[string]string {
	if a.Fact == nil {
		return nil
	}
	return a.Fact.Given()
}
