package judgement

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"agentd/client"
	"agentd/conflict"
	"agentd/identity"
	"agentd/internal/core/api"
	"agentd/internal/core/negotiation"
	"agentd/internal/edge/store"
	"agentd/protocol"
)

var risks = []string{"low", "medium", "high", "critical"}

const maxTools, ballotType = 100, "ratings"

// An assessment is the subject of a round. Its id keeps a ballot from being used in another.
type assessment struct {
	ID     protocol.CaseID `json:"id"`
	Agents []protocol.ID   `json:"agents"` // their signing keys, the opener's first
	Tools  []string        `json:"tools" screen:"yes"`
}

// ratings are what each agent signs, so that the opener can only pass them on.
type ratings struct {
	Of    assessment `json:"of"`
	Risks []string   `json:"risks"`
}

type ballot struct {
	Signed identity.Document `json:"signed" screen:"no: it has only the subject, and one of four words for each tool"`
}

// A table is every agent's ballot, in their order.
type table struct {
	Ballots []ballot `json:"ballots"`
}

func (a assessment) Validate() (err error) {
	if len(a.Tools) == 0 || len(a.Tools) > maxTools || len(a.Agents) > negotiation.MaxPeers+1 {
		return protocol.Invalid.Errorf("an assessment has from 1 to %d tools", maxTools)
	}
	for _, tool := range a.Tools {
		err = cmp.Or(err, protocol.CheckName("tool's name", tool))
	}
	return err
}

func (a assessment) Describe() string {
	choices, tools := strings.Join(risks, ", "), strings.Join(a.Tools, ", ")
	return "An assessment, with a risk for each tool (" + choices + "): " + tools
}

func (a assessment) read(b ballot) ([]string, error) {
	r, err := identity.Open[ratings](b.Signed, ballotType, b.Signed.Signer)
	exact, _ := protocol.Canonical(ratings{a, r.Risks})
	unknown := func(risk string) bool { return !slices.Contains(risks, risk) }
	if err != nil || !bytes.Equal(exact, b.Signed.Body) || len(r.Risks) != len(a.Tools) ||
		slices.ContainsFunc(r.Risks, unknown) ||
		!slices.Contains(a.Agents, b.Signed.Signer) {
		return nil, protocol.Invalid.Errorf("give one risk for each of the %d tools: %s", len(a.Tools),
			strings.Join(risks, ", "))
	}
	return r.Risks, nil
}

func (a assessment) Fits(b ballot) error {
	_, err := a.read(b)
	return err
}

func (assessment) Decide(_ conflict.Round, ballots []ballot) table { return table{ballots} }

func (a assessment) Accepts(_ conflict.Round, seen []ballot, t table) bool {
	whole := slices.EqualFunc(a.Agents, t.Ballots, func(agent protocol.ID, b ballot) bool {
		return b.Signed.Signer == agent && a.Fits(b) == nil
	})
	return whole && !slices.ContainsFunc(seen, func(b ballot) bool {
		return !slices.ContainsFunc(t.Ballots, func(other ballot) bool {
			return bytes.Equal(other.Signed.Signature, b.Signed.Signature)
		})
	})
}

// A row is one tool. The highest rating decides.
type row struct {
	Tool     string   `json:"tool"`
	Risk     string   `json:"risk"`
	Disputed bool     `json:"disputed"`
	Ratings  []string `json:"ratings"`
}

func (a assessment) rows(t table) []row {
	rows := make([]row, len(a.Tools))
	for _, b := range t.Ballots {
		rated, _ := a.read(b) // each has been checked
		for i, risk := range rated {
			r := &rows[i]
			r.Tool = a.Tools[i]
			r.Disputed = r.Disputed || (r.Risk != "" && r.Risk != risk)
			r.Ratings = append(r.Ratings, risk)
			if slices.Index(risks, risk) > slices.Index(risks, r.Risk) {
				r.Risk = risk
			}
		}
	}
	return rows
}

func (a assessment) Explain(t table) (string, bool) {
	var lines []string
	for _, r := range a.rows(t) {
		lines = append(lines, r.Tool+": "+r.Risk)
		if r.Disputed {
			lines[len(lines)-1] += " (disputed: " + strings.Join(r.Ratings, ", ") + ")"
		}
	}
	return strings.Join(lines, "\n"), false
}

// showTable gives the same bytes on every side.
func showTable(tx *store.Tx, _ negotiation.Case, a assessment, t table, shown *client.Case) {
	document, err := protocol.Canonical(struct {
		Agents  []protocol.ID `json:"agents"`
		Rows    []row         `json:"rows"`
		Ballots []ballot      `json:"ballots"`
	}{a.Agents, a.rows(t), t.Ballots})
	tx.Fail(err)
	shown.Document = string(document) + "\n"
}

func (f *feature) vote(a assessment, rated []string) (b ballot, err error) {
	lower := make([]string, len(rated))
	for i, risk := range rated {
		lower[i] = strings.ToLower(risk)
	}
	b.Signed, err = f.self.Sign(ballotType, protocol.At(time.Now()), ratings{a, lower})
	return b, err
}

func (f *feature) assess(ctx context.Context, _ *api.Caller, r client.AssessRequest) (shown client.Case, err error) {
	var id protocol.CaseID
	if r.ID != "" {
		id, err = f.answer(r)
	} else {
		id, err = f.assessments.Begin(r.Peers, func(tx *store.Tx) (assessment, ballot, error) {
			a := assessment{negotiation.NewID(), []protocol.ID{f.self.Card.Signer()}, r.Tools}
			for _, name := range r.Peers {
				peer, _ := f.peers.Find(tx, name) // each has been found already
				if !slices.Contains(a.Agents, peer.Card.Signer()) {
					a.Agents = append(a.Agents, peer.Card.Signer())
				}
			}
			b, err := f.vote(a, r.Ratings)
			return a, b, err
		})
	}
	if err == nil {
		_, shown, err = f.assessments.Await(ctx, id, r.Wait)
	}
	return shown, err
}

func (f *feature) answer(r client.AssessRequest) (protocol.CaseID, error) {
	c, err := store.Read(f.db, func(tx *store.Tx) (negotiation.Case, error) { return f.assessments.Find(tx, r.ID) })
	if err != nil {
		return c.ID(), err
	}
	a, _, _ := f.assessments.Read(c)
	b, err := f.vote(a, r.Ratings)
	if err != nil {
		return c.ID(), err
	}
	return f.assessments.Answer(c.ID().String(), b)
}
