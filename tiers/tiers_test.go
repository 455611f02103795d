package tiers_test

import (
	"fmt"
	"log"
	"testing"

	"agentd/protocol"
	"agentd/tiers"
)

func Example() {
	template, err := tiers.FindTemplate("Infrastructure")
	if err != nil {
		log.Fatal(err)
	}
	terms := tiers.Terms{Template: template, Level: template.TopLevel}
	fmt.Printf("a message: %q\n", terms.Check(protocol.LevelMessages, protocol.TierOpen))
	fmt.Printf("a secret: %q\n", terms.Check(protocol.LevelMessages, protocol.TierConfidential))
	fmt.Printf("a nudge: %q\n", terms.Check(protocol.LevelCoordination, protocol.TierOpen))
	// Output:
	// a message: ""
	// a secret: "tier"
	// a nudge: "level"
}

func TestUnknownTemplateIsInvalid(t *testing.T) {
	if _, err := tiers.FindTemplate("nemesis"); protocol.CodeOf(err) != protocol.Invalid {
		t.Errorf("got %v", err)
	}
}
