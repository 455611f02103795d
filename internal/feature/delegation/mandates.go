package delegation

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/rule/mandate"
	"agentd/internal/rule/task"
	"agentd/internal/state/journal"
	"agentd/protocol"
	"agentd/transcripts"
)

// held is a mandate that is in force. One that ends is deleted.
type held struct {
	client.Mandate `json:"mandate"`
	Token          protocol.Bytes `json:"token"` // its hash
	// Lent is set if its credits came out of the trust budget.
	Lent bool `json:"lent,omitzero"`
	// Task and Attempt are what its worker has claimed.
	Task    protocol.TaskID `json:"task,omitzero"`
	Attempt int             `json:"attempt,omitzero"`
}

// tokens maps the hash of a token to its mandate's id.
var tokens = store.Table{Name: "mandate-tokens"}

const (
	defaultLife = time.Hour
	// longestLife is that of a mandate which the agent makes from a role.
	longestLife = 7 * 24 * time.Hour
	maxMandates = 1000
)

func (f *feature) inForce(tx *store.Tx) (all []client.Mandate) {
	for _, m := range f.mandates.All(tx) {
		all = append(all, m.Mandate)
	}
	return all
}

func (f *feature) findMandate(tx *store.Tx, prefix string) (held, error) {
	id, err := store.FindUUID(tx, f.mandates.Table(), "mandate in force", prefix, protocol.SeeMandates)
	m, _ := f.mandates.Get(tx, id[:])
	return m, err
}

// parent returns what a grant derives from. A role is a parent with no id.
func (f *feature) parent(tx *store.Tx, from string) (held, error) {
	roles, _ := f.getRoles(tx)
	role, err := mandate.FindRole(roles.Roles, from)
	if err == nil {
		limits := client.Limits(role.Limits)
		return held{Mandate: client.Mandate{Role: role.Name, Limits: limits, Until: now().Add(longestLife)}}, nil
	}
	if m, notFound := f.findMandate(tx, from); notFound == nil {
		return m, nil
	}
	return held{}, fmt.Errorf("%w; or give the id of a mandate", err)
}

// grant makes a mandate. Only the principal may make one that goes beyond its role.
func (f *feature) grant(_ context.Context, caller *api.Caller, r client.GrantRequest) (client.Granted, error) {
	return store.Write(f.db, func(tx *store.Tx) (g client.Granted, err error) {
		parent, err := f.parent(tx, r.From)
		if err != nil {
			return g, err
		}
		m := held{
			Mandate: client.Mandate{
				ID:     protocol.MandateID(uuid.New()),
				Parent: parent.ID,
				Role:   parent.Role,
				Limits: r.Apply(parent.Limits),
			},
		}
		m.Until = min(now().Add(defaultLife), parent.Until)
		if r.For > 0 {
			m.Until = now().Add(r.For.Duration())
		}
		if err := mandate.Limits(m.Limits).Validate(); err != nil {
			return g, err
		}
		if caller.Principal() == nil || !parent.ID.IsZero() {
			if m.Lent, err = f.derive(tx, m.Mandate, parent); err != nil {
				return g, err
			}
		}
		g.Mandate, g.Token = m.Mandate, rand.Text()
		m.Token = transcripts.Digest([]byte(g.Token))
		f.mandates.Put(tx, m.ID[:], m)
		tx.Put(tokens, m.Token, m.ID[:])
		f.lapse(tx, m.Until, m.ID[:])
		g.Signed, err = f.sign(tx, caller.Principal(), m.Mandate)
		return g, err
	})
}

// derive checks that m narrows parent, and takes its credits from there.
func (f *feature) derive(tx *store.Tx, m client.Mandate, parent held) (lent bool, err error) {
	wider := mandate.Limits(m.Limits).Wider(mandate.Limits(parent.Limits))
	if m.Until > parent.Until {
		wider = append(wider, "end time (after "+parent.Until.Local().Format(time.DateTime)+")")
	}
	switch {
	case wider != nil:
		return false, protocol.Refused.Errorf(
			"a mandate can only narrow, and this one is wider in: %s",
			strings.Join(wider, "; "),
		)
	case len(f.inForce(tx)) >= maxMandates:
		return false, protocol.Refused.Errorf("%d mandates are in force already", maxMandates)
	case !parent.ID.IsZero():
		parent.Credits -= m.Credits
		f.mandates.Put(tx, parent.ID[:], parent)
		return false, nil
	case !f.brake.Lend(tx, m.Credits):
		return false, protocol.Refused.Errorf("the trust budget does not have %d credits left to give", m.Credits)
	default:
		return true, nil
	}
}

// A signedMandate is a mandate as the agent signs it.
type signedMandate struct {
	Summary string         `json:"summary"`
	Mandate client.Mandate `json:"mandate"`
}

func (f *feature) sign(tx *store.Tx, principal *identity.Principal, m client.Mandate) (identity.Document, error) {
	summary := fmt.Sprintf("Made mandate %.8s, for a worker in the role %s, until %s.", m.ID, m.Role,
		m.Until.Local().Format(time.DateTime))
	if principal != nil {
		return f.journal.Record(tx, journal.Act{By: principal, Kind: "mandate", Summary: summary, Detail: m}), nil
	}
	signed, err := f.self.Sign("mandate", now(), signedMandate{summary, m})
	f.journal.File(tx,
		transcripts.Entry{Event: transcripts.Mandate, Kind: "granted", Message: protocol.MessageID(m.ID)}, signed)
	return signed, err
}

// end ends a mandate and those derived from it, gives back their credits, and returns them. The caller
// passes every mandate that is in force as all.
func (f *feature) end(tx *store.Tx, all []client.Mandate, id protocol.MandateID) (ended []client.Mandate) {
	for _, child := range all {
		if child.Parent == id {
			ended = append(ended, f.end(tx, all, child.ID)...)
		}
	}
	m, ok := f.mandates.Get(tx, id[:])
	if !ok {
		return nil
	}
	if t, ok := f.load(tx, m.Task); ok {
		f.take(tx, t, task.Report{
			Attempt: m.Attempt, Event: task.Fail, Cause: task.Transient, Note: "Its mandate ended.",
		})
	}
	if parent, ok := f.mandates.Get(tx, m.Parent[:]); ok {
		parent.Credits += m.Credits
		f.mandates.Put(tx, parent.ID[:], parent)
	} else if m.Lent {
		f.brake.Lend(tx, -m.Credits)
	}
	f.mandates.Delete(tx, id[:])
	tx.Delete(tokens, m.Token)
	signed, err := f.self.Sign("mandate-ended", now(), signedMandate{
		fmt.Sprintf("Mandate %.8s has ended.", id), m.Mandate,
	})
	tx.Fail(err)
	f.journal.File(tx, transcripts.Entry{Event: transcripts.Mandate, Kind: "ended", Message: protocol.MessageID(id)},
		signed)
	return append(ended, m.Mandate)
}

func (f *feature) revoke(_ context.Context, _ *api.Caller, r client.CaseRequest) ([]client.Mandate, error) {
	return store.Write(f.db, func(tx *store.Tx) ([]client.Mandate, error) {
		m, err := f.findMandate(tx, r.ID)
		if err != nil {
			return nil, err
		}
		return f.end(tx, f.inForce(tx), m.ID), nil
	})
}

func (f *feature) listMandates(context.Context, *api.Caller, client.None) ([]client.Mandate, error) {
	return store.Read(f.db, func(tx *store.Tx) ([]client.Mandate, error) { return f.inForce(tx), nil })
}
