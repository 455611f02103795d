package identity_test

import (
	"fmt"
	"log"
	"time"

	"agentd/identity"
	"agentd/protocol"
)

func Example() {
	principal := identity.NewPrincipal("Alice", identity.NewSeed())
	agent, err := principal.Appoint("ada", protocol.Layers{0, 1, 2}, identity.NewSeed(), protocol.At(time.Now()))
	if err != nil {
		log.Fatal(err)
	}

	// Anyone can check the card, since its signer's id is a public key.
	card, err := identity.OpenCard(agent.SignedCard)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(card.AgentName, "acts for", card.PrincipalName, "at layers", card.Layers)
	// Output: ada acts for Alice at layers [0 1 2]
}
