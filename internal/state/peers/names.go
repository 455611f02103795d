package peers

import (
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/protocol"
)

// minPrefix keeps a mistyped name from passing for the start of an id.
const minPrefix = 4

// Find returns the current peer that a person or an agent means by name.
func (ps *Table) Find(tx *store.Tx, name string) (Peer, error) {
	list := ps.List(tx)
	switch found := matching(list, name); {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return Peer{}, protocol.Invalid.Errorf("%q could mean %s", name, describe(found))
	case len(list) == 0:
		return Peer{}, protocol.PairWithSomeone.After(
			protocol.Invalid.Errorf("there is no peer %q, nor any other yet", name),
		)
	default:
		return Peer{}, protocol.Invalid.Errorf("there is no peer %q; choose from %s", name, describe(list))
	}
}

// FindEver is [Peers.Find], but settles for a former peer.
func (ps *Table) FindEver(tx *store.Tx, name string) (Peer, error) {
	if former := matching(ps.list(tx, true), name); len(former) == 1 && matching(ps.List(tx), name) == nil {
		return former[0], nil
	}
	return ps.Find(tx, name)
}

// matching tries agents' names, then principals' names and ids alike. A whole id
// goes first, so that no name can stand in its way.
func matching(list []Peer, name string) []Peer {
	name = strings.TrimSpace(name)
	lower := strings.ToLower(name)
	isPrefix := func(p Peer) bool { return len(name) >= minPrefix && strings.HasPrefix(p.ID().String(), lower) }
	for _, matches := range []func(Peer) bool{
		func(p Peer) bool { return len(name) == protocol.Base32.EncodedLen(len(protocol.ID{})) && isPrefix(p) },
		func(p Peer) bool { return sameName(p.Name, name) },
		func(p Peer) bool { return sameName(p.Card.PrincipalName, name) || isPrefix(p) },
	} {
		var found []Peer
		for _, p := range list {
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

func sameName(a, b string) bool {
	return strings.EqualFold(norm.NFKC.String(protocol.Visible(a)), norm.NFKC.String(protocol.Visible(b)))
}

// freeName returns a name for card's agent that means no other peer.
func freeName(list []Peer, card identity.Card) string {
	name := card.AgentName
	for n := minPrefix; matching(list, name) != nil; n++ {
		id := card.Agent.String()
		name = card.AgentName + "-" + id[:min(n, len(id))] + strings.Repeat("-", max(0, n-len(id)))
	}
	return name
}

func describe(list []Peer) string {
	names := make([]string, len(list))
	for i, p := range list {
		names[i] = fmt.Sprintf("%s (%s, %s)", p.Name, p.Card.PrincipalName, p.ID().Short())
	}
	return strings.Join(names, ", ")
}
