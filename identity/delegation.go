package identity

import (
	"fmt"
	"slices"

	"agentd/protocol"
)

// An Authority signs a principal's acts: the [Principal], or a [Delegate].
type Authority interface {
	Sign(docType string, now protocol.Time, body any) (Document, error)
}

const delegationType = "delegation"

// A Delegation is a principal's statement that an agent's key may sign some
// types of act for them, because they give their word where their own key is not.
type Delegation struct {
	Agent protocol.ID `json:"agent-id"`
	Acts  []string    `json:"acts"`
	Via   string      `json:"via"` // where they give it
}

// Delegate signs d.
func (p *Principal) Delegate(d Delegation, now protocol.Time) (Document, error) {
	return p.Sign(delegationType, now, d)
}

// A Delegate is an agent's key under a signed [Delegation].
type Delegate struct {
	Agent *Agent
	Under Document
}

// Sign implements [Authority]. It makes no document that [VerifyAct] would refuse.
func (d Delegate) Sign(docType string, now protocol.Time, body any) (Document, error) {
	if err := covers(d.Under, docType, d.Agent.Card.Principal, d.Agent.ID()); err != nil {
		return Document{}, protocol.Refused.Errorf("%w", err)
	}
	return signUnder(d.Agent.SigningKey, &d.Under, docType, now, body)
}

// VerifyAct checks that act is principal's: signed by them, or by agent under
// their delegation of that type of act to that agent. Keys are any that have
// replaced the agent's first.
func VerifyAct(act Document, principal, agent protocol.ID, keys ...protocol.ID) error {
	if act.Under == nil {
		return act.Verify(principal)
	}
	if err := covers(*act.Under, act.Type, principal, agent); err != nil {
		return err
	}
	if slices.Contains(keys, act.Signer) {
		return act.Verify(act.Signer)
	}
	return act.Verify(agent)
}

func covers(delegation Document, docType string, principal, agent protocol.ID) error {
	d, err := Open[Delegation](delegation, delegationType, principal)
	if err == nil && (d.Agent != agent || !slices.Contains(d.Acts, docType)) {
		err = fmt.Errorf("the principal has not delegated %.32q to %s", docType, agent.Short())
	}
	return err
}
