package pairing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// strangers returns the cards that ask to pair or are in the registry, and are not yet peers.
func (f *feature) strangers(ctx context.Context) (cards []identity.Card, asking int, err error) {
	listed, err := f.mailbox.Registry(ctx)
	requests := f.links.Requests()
	if err != nil && len(requests) == 0 {
		return nil, 0, err
	}
	seen := map[protocol.ID]bool{f.self.Agent: true}
	err = f.db.View(func(tx *store.Tx) error {
		for i, card := range slices.Concat(requests, listed) {
			if _, paired := f.peers.Get(tx, card.Agent); paired || seen[card.Agent] {
				continue
			}
			seen[card.Agent], cards = true, append(cards, card)
			if i < len(requests) {
				asking++
			}
		}
		return nil
	})
	return cards, asking, err
}

func (f *feature) registry(ctx context.Context, _ *api.Caller, _ client.None) (list []client.Listing, err error) {
	cards, asking, err := f.strangers(ctx)
	for i, c := range cards {
		list = append(list, client.Listing{
			Name:         c.AgentName,
			Principal:    c.PrincipalName,
			AgentID:      c.Agent,
			SafetyNumber: identity.SafetyNumber(f.self, c),
			Asking:       i < asking,
		})
	}
	return list, err
}

// pair takes the whole number, since a card can be made to match any short part of one.
func (f *feature) pair(ctx context.Context, caller *api.Caller, r client.PairRequest) (client.Peer, error) {
	template, err := f.template(r.Template)
	if err != nil {
		return client.Peer{}, err
	}
	cards, _, err := f.strangers(ctx)
	if err != nil {
		return client.Peer{}, err
	}
	digits := func(s string) string {
		return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r < '0' || r > '9' }), "")
	}
	at := slices.IndexFunc(cards, func(c identity.Card) bool {
		return digits(identity.SafetyNumber(f.self, c)) == digits(r.SafetyNumber)
	})
	if at < 0 {
		return client.Peer{}, protocol.SeeRegistry.After(
			protocol.Invalid.Errorf("no card that is not yet a peer has that safety number; give all sixty digits"),
		)
	}
	card := cards[at]
	act := journal.Act{
		By:   caller.Principal(),
		Kind: "pair",
		Peer: card.Agent,
		Summary: fmt.Sprintf(
			"Accepted a card from the registry, as %s.",
			template.Name,
		),
		Detail: grant{Template: template},
	}
	waiting, cancel := context.WithTimeout(ctx, r.Wait.Duration())
	defer cancel()
	if err := f.links.Request(waiting, act, card, template); errors.Is(err, context.DeadlineExceeded) {
		return client.Peer{}, protocol.AwaitPairing.After(
			protocol.Pending.Errorf(
				"%s has been asked; you are paired once they accept the same number, within a week",
				card.PrincipalName,
			),
		)
	} else if err != nil {
		return client.Peer{}, err
	}
	return f.show(ctx, caller, client.PeerRequest{Peer: card.Agent.String()})
}
