package pairing

import (
	"fmt"
	"slices"

	"agentd/client"
	"agentd/internal/state/peers"
	"agentd/protocol"
	"agentd/tiers"
)

// remark says why the step from before to peer's present settings gives it
// less than it seems to, and what would work. Most steps need no remark.
func (f *feature) remark(peer peers.Peer, before tiers.Template) client.Remark {
	now, level := peer.Template, f.peers.OwnTerms(peer).Level
	raised := now.TopLevel > before.TopLevel
	var text string
	switch {
	case raised && level < now.TopLevel:
		text = fmt.Sprintf("%s stays at level %d, because %s.", peer.Name, level, f.whyCapped(peer))
	case level < protocol.LevelFiduciary && addsPrivate(before, now):
		text = fmt.Sprintf("Topics, Tier 3 and emergencies take level 2, and %s is at level %d, because %s.",
			peer.Name, level, f.whyCapped(peer))
	case raised && now.TopLevel >= protocol.LevelFiduciary && !addsPrivate(tiers.Strictest, now):
		text = fmt.Sprintf(
			"The level alone gives %s no more of your facts: that takes topics, or tier3=ask.",
			peer.Name,
		)
	default:
		return client.Remark{}
	}
	if level < protocol.LevelMessages {
		return client.Remark{Text: text}
	}
	return client.Remark{Text: text, Next: protocol.GrantToPeer.About(peer.Name)}
}

// addsPrivate reports whether now has a topic, an emergency or a right to ask that before lacks.
func addsPrivate(before, now tiers.Template) bool {
	return adds(before.Topics, now.Topics) || adds(before.Emergencies, now.Emergencies) ||
		(now.Tier3 == tiers.Ask && before.Tier3 != tiers.Ask)
}

func adds[T comparable](before, now []T) bool {
	return slices.ContainsFunc(now, func(item T) bool { return !slices.Contains(before, item) })
}

// whyCapped names what holds peer at its level, the hardest to change first.
func (f *feature) whyCapped(peer peers.Peer) string {
	switch level := f.peers.OwnTerms(peer).Level; level {
	case protocol.CommonLevel(peer.Card.Layers, peer.Card.Layers):
		return fmt.Sprintf("it declares only the layers %v, which no setting changes", peer.Card.Layers)
	case protocol.CommonLevel(f.self.Layers, peer.Card.Layers):
		return fmt.Sprintf("your own agent declares only the layers %v, which no setting changes", f.self.Layers)
	case peer.Capability.TopLevel:
		return fmt.Sprintf("%s allows no more on their side, and would have to raise the level there too",
			peer.Card.PrincipalName)
	default:
		return fmt.Sprintf("you have set level=%d", level)
	}
}
