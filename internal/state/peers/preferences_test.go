package peers_test

import (
	"testing"

	"agentd/internal/state/peers"
	"agentd/tiers"
)

func TestAnOwnTemplateKeepsANameThatIsNowBuiltIn(t *testing.T) {
	own := tiers.Strictest
	own.Name = "child"
	found, err := tiers.Find(peers.Preferences{OwnTemplates: []tiers.Template{own}}.Templates(), "child")
	if err != nil || found.Describe() != own.Describe() {
		t.Errorf("child is %s: %v", found.Describe(), err)
	}
}
