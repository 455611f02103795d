package transcripts

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json"

	"agentd/identity"
	"agentd/protocol"
)

// checkCards returns the signing keys of the cards that pass.
func checkCards(f *Findings, b *bundleReader) (keys []protocol.ID) {
	c := f.check("cards", "The principal appointed this agent, and signed for each of its keys.")
	current := b.cards[len(b.cards)-1]
	f.Agent = current.Agent
	for i, signed := range b.header.Cards {
		c.Examined++
		switch card, err := identity.OpenCard(signed); {
		case err != nil:
			c.fail("card %d: %v", i+1, err)
		case card.Principal != f.Principal:
			c.fail("card %d is signed by another principal, %s", i+1, card.Principal)
		case card.Agent != f.Agent:
			c.fail("card %d is for another agent, %s", i+1, card.Agent)
		case i > 0 && card.Serial <= b.cards[i-1].Serial:
			c.fail("card %d is no newer than the one before it", i+1)
		default:
			keys = append(keys, card.Signer())
		}
	}
	if c.Passed {
		f.PrincipalName, f.AgentName = current.PrincipalName, current.AgentName
	}
	return keys
}

func checkCheckpoint(f *Findings, b *bundleReader) {
	c := f.check("checkpoint", "The agent signed the size and root of this log, with its latest key.")
	c.Examined++
	signer := b.cards[len(b.cards)-1].Signer()
	if _, err := identity.Open[Checkpoint](b.header.Checkpoint, checkpointType, signer); err != nil {
		c.fail("%v", err)
	}
}

// acts checks each act's [Attestation].
type acts struct {
	*Check
	findings *Findings
	keys     []protocol.ID
}

func newActs(f *Findings, keys []protocol.ID) *acts {
	return &acts{
		f.check(
			"acts",
			"Each act of the principal is signed by them or under their delegation, for its place in this log.",
		),
		f,
		keys,
	}
}

// add returns the kind of act that e is proven to be, or "".
func (a *acts) add(index uint64, e *Entry) (kind string) {
	if e.Event != Act {
		return ""
	}
	a.Examined++
	if err := a.verify(index, e); err != nil {
		a.fail("entry %d: %v", index, err)
		return ""
	}
	if e.Attestation.Under != nil {
		a.findings.Delegated++
	}
	return e.Kind
}

func (a *acts) verify(index uint64, e *Entry) error {
	signed := e.Attestation
	if signed == nil {
		return errors.New("the act is not signed")
	}
	if signed.Under != nil && !slices.Contains(a.keys, signed.Signer) {
		return errors.New("the act is signed by a delegate that is on none of the cards")
	}
	if err := identity.VerifyAct(*signed, a.findings.Principal, a.findings.Agent, a.keys...); err != nil {
		return err
	}
	var body Attestation
	switch err := json.Unmarshal(signed.Body, &body); {
	case err != nil, body.Act == nil, signed.Type != e.Kind, body.Peer != e.Peer, body.Ticket != e.Ticket:
		return errors.New("what was signed is another act")
	case body.Agent != a.findings.Agent, body.Index != index:
		return errors.New("the act was signed for another log, or another place in this one")
	default:
		return nil
	}
}
