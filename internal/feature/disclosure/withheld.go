package disclosure

import (
	"fmt"

	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/protocol"
	"agentd/tiers"
)

// whyWithheld tells our own agent why a fact is not in peer's view, in words that can follow
// "because". The agent can list names, tiers and settings anyway, and none of it reaches the peer.
func (f *feature) whyWithheld(tx *store.Tx, peer peers.Peer, name string) (string, protocol.Hint) {
	fact, exists := f.vault.Get(tx, name)
	if !exists {
		return fmt.Sprintf("there is no fact %.64q", name), protocol.Hint{Step: protocol.SeeFacts}
	}
	terms := f.peers.OwnTerms(peer)
	is := fmt.Sprintf("%s is Tier %d", protocol.QuoteName(fact.Name), fact.Tier)
	granted := terms.HonoursGrant(fact.Tier) && f.vault.Granted(tx, fact.Name, peer.ID())
	var next protocol.Hint
	if terms.HonoursGrant(fact.Tier) {
		next = protocol.GrantFact.About(fact.Name)
	}
	switch {
	case granted, terms.Access(fact.Tier, fact.Topic) != tiers.Withheld:
		return fmt.Sprintf(
			"the value of %s is damaged, and has to be set again",
			protocol.QuoteName(fact.Name),
		), protocol.Hint{}
	case fact.Tier == protocol.TierConfidential:
		return is + ", which leaves only in an emergency that it is marked for", next
	case terms.Level < tiers.LevelFor(fact.Tier):
		return fmt.Sprintf("%s, which takes level %d, and %s is at level %d",
			is, tiers.LevelFor(fact.Tier), peer.Name, terms.Level), next
	case fact.Tier == protocol.TierFamily:
		return fmt.Sprintf("%s, and its topic, %s, is not among those of %s", is, fact.Topic, peer.Name), next
	default:
		return fmt.Sprintf("%s, and %s has tier3=never", is, peer.Name), protocol.ChangePeer.About(peer.Name)
	}
}
