package identity_test

import (
	"bytes"
	"testing"

	"agentd/identity"
	"agentd/internal/testkit/ruletest"
	"agentd/protocol"
)

type cardVectors struct {
	Cards        [2]cardVector `json:"cards"`
	SafetyNumber string        `json:"safety-number"`
}

type cardVector struct {
	PrincipalSeed protocol.Bytes `json:"principal-seed"`
	AgentSeed     protocol.Bytes `json:"agent-seed"`
	SigningKey    protocol.Bytes `json:"agent-ed25519-private-key"`
	Document      string         `json:"document"`
}

func generateCards() (v cardVectors) {
	// The second name has characters that JSON encoders disagree about escaping.
	zoe := identity.NewPrincipal(`Zoë "Z" <&> 😀`, identity.Seed{3})
	other := must(zoe.Appoint("boiler", protocol.Layers{1}, identity.Seed{4}, now))
	for i, agent := range []*identity.Agent{ada, other} {
		principalSeed, agentSeed := identity.Seed{byte(2*i + 1)}, identity.Seed{byte(2*i + 2)}
		v.Cards[i] = cardVector{
			principalSeed[:],
			agentSeed[:],
			agent.SigningKey.Seed(),
			string(must(protocol.Canonical(agent.SignedCard))),
		}
	}
	v.SafetyNumber = identity.SafetyNumber(ada.Card, other.Card)
	return v
}

func TestGoldenCards(t *testing.T) {
	vectors := ruletest.Golden(t, "testdata/cards.json", generateCards)
	var cards [2]identity.Card
	for i, v := range vectors.Cards {
		card, err := openEncoded([]byte(v.Document))
		if err != nil {
			t.Fatalf("card %d: %v", i, err)
		}
		principal := identity.NewPrincipal(card.PrincipalName, identity.Seed(v.PrincipalSeed))
		agent := must(principal.Appoint(card.AgentName, card.Layers, identity.Seed(v.AgentSeed), now))
		got := must(protocol.Canonical(agent.SignedCard))
		if string(got) != v.Document || !bytes.Equal(agent.SigningKey.Seed(), v.SigningKey) {
			t.Errorf("the seeds of card %d now give %s", i, got)
		}
		cards[i] = card
	}
	if got := identity.SafetyNumber(cards[0], cards[1]); got != vectors.SafetyNumber {
		t.Errorf("the safety number is %s, want %s", got, vectors.SafetyNumber)
	}
}
