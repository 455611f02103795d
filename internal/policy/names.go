package policy

import (
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"agentd/identity"
	"agentd/internal/store"
	"agentd/protocol"
)

// minPrefix keeps a mistyped name from passing for the start of an id.
const minPrefix = 4

// Find returns the current peer that a person or an agent means by name.
func (ps *Peers) Find(tx *store.Tx, name string) (Peer, error) {
	peers := ps.List(tx)
	switch found := matching(peers, name); {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return Peer{}, protocol.Invalid.Errorf("%q could mean %s", name, describe(found))
	case len(peers) == 0:
		return Peer{}, protocol.Invalid.Errorf("there is no peer %q, nor any other yet; pair with `agentd invite` and `agentd join`", name)
	default:
		return Peer{}, protocol.Invalid.Errorf("there is no peer %q; choose from %s", name, describe(peers))
	}
}

// FindEver is [Peers.Find], but settles for a former peer.
func (ps *Peers) FindEver(tx *store.Tx, name string) (Peer, error) {
	if former := matching(ps.list(tx, true), name); len(former) == 1 && matching(ps.List(tx), name) == nil {
		return former[0], nil
	}
	return ps.Find(tx, name)
}

// matching tries agents' names, then principals' names and ids alike. A whole id
// goes first, so that no name can stand in its way.
func matching(peers []Peer, name string) []Peer {
	name = strings.TrimSpace(name)
	lower := strings.ToLower(name)
	isPrefix := func(p Peer) bool { return len(name) >= minPrefix && strings.HasPrefix(p.ID().String(), lower) }
	for _, matches := range []func(Peer) bool{
		func(p Peer) bool { return len(name) == protocol.Base32.EncodedLen(len(protocol.ID{})) && isPrefix(p) },
		func(p Peer) bool { return sameName(p.Name, name) },
		func(p Peer) bool { return sameName(p.Card.PrincipalName, name) || isPrefix(p) },
	} {
		var found []Peer
		for _, p := range peers {
			if matches(p) {
				found = append(found, p)
			}
		}
		if found != nil {
			return found
		}
	}
	return nil
}

func sameName(a, b string) bool { return strings.EqualFold(norm.NFKC.String(a), norm.NFKC.String(b)) }

// freeName returns a name for card's agent that means no other peer.
func freeName(peers []Peer, card identity.Card) string {
	name := card.AgentName
	for n := minPrefix; matching(peers, name) != nil; n++ {
		id := card.Agent.String()
		name = card.AgentName + "-" + id[:min(n, len(id))] + strings.Repeat("-", max(0, n-len(id)))
	}
	return name
}

func describe(peers []Peer) string {
	names := make([]string, len(peers))
	for i, p := range peers {
		names[i] = fmt.Sprintf("%s (%s, %s)", p.Name, p.Card.PrincipalName, p.ID().Short())
	}
	return strings.Join(names, ", ")
}
