// Package outbound is the one way out. Whatever a feature sends to a peer
// passes [Gate.Submit], inside the transaction that would store it.
//
// The gate queues a draft, refuses it, or holds it as a ticket whose approval
// brings it back here. When policy changes, [Gate.Recheck] puts whatever has
// yet to leave through the same rules again.
package outbound

import (
	"slices"

	"agentd/internal/brake"
	"agentd/internal/courier"
	"agentd/internal/journal"
	"agentd/internal/policy"
	"agentd/internal/store"
	"agentd/internal/tickets"
	"agentd/internal/vault"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/transcripts"
)

// A Gate decides what may leave.
type Gate struct {
	self    protocol.ID
	journal *journal.Journal
	peers   *policy.Peers
	brake   *brake.Brake
	vault   *vault.Vault
	desk    *tickets.Desk
	courier *courier.Courier

	runners  Runners
	verdicts verdicts

	// dropped is filled before the first transaction, and then only read.
	dropped map[string]func(*store.Tx, policy.Peer, Draft)
	// grounds are kept by message id, for those messages that have any.
	grounds     *store.Records[Grounds]
	disclosures *store.Records[disclosure]
	replies     *store.Records[reply]
}

// New returns the gate in front of c.
func New(self protocol.ID, j *journal.Journal, peers *policy.Peers, b *brake.Brake, v *vault.Vault, desk *tickets.Desk, c *courier.Courier, runners Runners) *Gate {
	g := &Gate{
		self: self, journal: j, peers: peers, brake: b, vault: v, desk: desk, courier: c, runners: runners,
		dropped:     map[string]func(*store.Tx, policy.Peer, Draft){},
		grounds:     store.NewRecords[Grounds]("grounds"),
		disclosures: store.NewRecords[disclosure]("disclosures"),
		replies:     store.NewRecords[reply]("replies"),
	}
	desk.Register(ticketMessage, heldDrafts{g})
	desk.Register(ticketRelease, heldDrafts{g})
	desk.Register(ticketLeftOut, leftOuts{g})
	peers.OnChange(func(tx *store.Tx, peer policy.Peer) { g.recheckPeer(tx, peer) })
	return g
}

// Submit queues d for peer, holds it or logs why not. Peer must have been read in tx.
func (g *Gate) Submit(tx *store.Tx, peer policy.Peer, d Draft) Outcome {
	if d.Author != nil {
		d.message, d.encoded = d.Author.Author(d.message, g.self, peer.ID()), nil
	}
	j := g.evaluate(tx, peer, &d, g.judge(tx, peer, &d))
	switch byAgent := !d.Automatic && d.Author == nil && d.Approval == nil; {
	case tx.Err() != nil: // nothing of it will be kept, but a batch goes on, to gather all that is unevaluated
		return Outcome{Reason: protocol.ReasonHeld}
	case byAgent && g.brake.Standing().State.Freezes(d.kind.Lane): // anything else waits in the frozen lane
		return g.refuse(tx, peer, d, protocol.ReasonStopped)
	case j.Refusal != "":
		return g.refuse(tx, peer, d, j.Refusal)
	case byAgent && len(d.texts) > 0 && !d.kind.Lane.Urgent() && tickets.Total(tx) > 0 && tickets.Count(tx, tickets.Freezes(peer.ID())) > 0:
		return g.refuse(tx, peer, d, protocol.ReasonFrozen)
	case !slices.Contains(peer.Capability.Kinds, d.kind.Name):
		return g.refuse(tx, peer, d, protocol.ReasonKind)
	case g.courier.Backlogged(tx, peer.ID(), d.kind.Lane):
		return g.refuse(tx, peer, d, protocol.ReasonBacklog)
	case byAgent && !d.kind.Lane.Urgent() && !g.brake.Spend(tx, d.message.Tier):
		return g.refuse(tx, peer, d, protocol.ReasonBudget)
	case j.Holds != 0:
		return g.hold(tx, peer, d, j)
	default:
		return g.enqueue(tx, peer, d, j)
	}
}

// A judgement is the rules' verdict, with what they were told.
type judgement struct {
	tiers.Verdict
	terms      tiers.Terms
	distrusted bool
	// hits are the values in the draft that the peer may not have.
	hits []vault.Value
}

func (g *Gate) judge(tx *store.Tx, peer policy.Peer, d *Draft) judgement {
	j := judgement{terms: g.peers.OwnTerms(peer)}
	if len(d.texts) > 0 {
		d.scan(g.vault.Screen(tx))
		if all := tickets.Count(tx, tagHit); all > 0 {
			j.distrusted = tiers.Distrusted(tickets.Count(tx, tagGrave(peer.ID())), all)
		}
	}
	for _, value := range d.found {
		if !value.OpenTo(peer.ID(), j.terms) {
			j.hits = append(j.hits, value)
		}
	}
	if d.Approval != nil {
		j.Verdict = d.Approval.verdict(j)
		return j
	}
	j.Verdict = j.terms.Judge(tiers.Proposal{
		Needs: d.kind.Level, Tier: d.message.Tier, Topic: d.message.Topic, Emergency: d.Emergency,
		FreeText: len(d.texts) > 0 && d.message.Signature == nil, Distrusted: j.distrusted, Hit: highest(j.hits),
	})
	return j
}

// highest returns the highest tier among values, or 0.
func highest(values []vault.Value) (tier protocol.Tier) {
	for _, value := range values {
		tier = max(tier, value.Tier)
	}
	return tier
}

// refuse keeps nothing of d: what may not be sent may not be fit to keep either.
func (g *Gate) refuse(tx *store.Tx, peer policy.Peer, d Draft, why protocol.Reason) Outcome {
	return g.Refuse(tx, peer, d.kind, d.message.Tier, why)
}

// Refuse logs a refusal, for a feature that could not even make a draft.
func (g *Gate) Refuse(tx *store.Tx, peer policy.Peer, kind courier.Kind, tier protocol.Tier, why protocol.Reason) Outcome {
	g.journal.Note(tx, transcripts.Entry{Event: transcripts.Refused, Peer: peer.ID(), Kind: kind.Name, Tier: tier, Reason: why},
		"A message was not sent, because %s.", why.Explain())
	return Outcome{Reason: why}
}

func (g *Gate) enqueue(tx *store.Tx, peer policy.Peer, d Draft, j judgement) Outcome {
	out := courier.Outgoing{Kind: d.kind, Level: j.terms.Level, Message: d.message, Encoded: d.encoded, Authored: d.message.Signature != nil, Automatic: d.Automatic}
	// A value that was let through keeps its tier, and with it its protection.
	out.Message.Tier = max(d.message.Tier, highest(j.hits))
	var err error
	if d.kind.Secret || out.Authored || len(j.hits) > 0 || out.Message.Tier >= protocol.TierAuthorized {
		out.Message, err = g.journal.Lock(out.Message)
		tx.Fail(err)
		out.Encoded = nil
	}
	if out.Encoded == nil {
		out.Encoded, err = out.Message.Encode()
		tx.Fail(err)
	}
	if d.Approval != nil {
		out.Ticket = d.Approval.Ticket
	}
	ref := g.courier.Enqueue(tx, peer.ID(), out)
	if d.Facts != nil || d.Emergency != "" || d.Approval != nil {
		g.grounds.Put(tx, ref.ID[:], d.Grounds)
	}
	for _, value := range slices.Concat(d.Facts, d.found) {
		g.noteDisclosure(tx, ref, value)
	}
	return Outcome{ID: ref.ID, Ref: ref}
}
