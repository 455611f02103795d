package outbound

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/client"
	"agentd/internal/edge/child"
	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/protocol"
	"agentd/tiers"
)

// evaluatorLimit is how long an evaluator has for one text.
const evaluatorLimit = 10 * time.Second

// A question is what an evaluator is given.
type question struct {
	Peer string        `json:"peer"`
	Tier protocol.Tier `json:"tier"`
	Text string        `json:"text"`
}

// verdicts remembers what the evaluator has said, by a digest of it and its question.
type verdicts struct {
	mu    sync.Mutex
	known map[string]tiers.Verdict
}

func (v *verdicts) get(digest string) (tiers.Verdict, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	verdict, ok := v.known[digest]
	return verdict, ok
}

func (v *verdicts) put(fresh map[string]tiers.Verdict) {
	const most = 4 * client.MaxBatch
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.known == nil || len(v.known) > most {
		v.known = map[string]tiers.Verdict{}
	}
	maps.Copy(v.known, fresh)
}

// evaluate adds the evaluator's word to a judgement that would let free text
// pass. A command cannot run in the writer, so if it has yet to be asked, the
// transaction fails with an [api.Unready] that asks it.
func (g *Outbound) evaluate(tx *store.Tx, peer peers.Peer, d *Draft, j judgement) judgement {
	if j.Verdict != (tiers.Verdict{}) || len(d.texts) == 0 || d.Approval != nil || d.message.Signature != nil {
		return j
	}
	evaluator := g.peers.Preferences(tx).Evaluator
	if evaluator.Command == nil {
		return j
	}
	q := question{peer.Name, d.message.Tier, d.words()}
	digest := string(g.tickets.Digest(tx, evaluator, q))
	var known bool
	if j.Verdict, known = g.verdicts.get(digest); known {
		return j
	}
	if j.Holds = tiers.HoldEvaluator; !d.Automatic { // which has nobody to run it again
		tx.Fail(&unevaluated{g, evaluator, map[string]question{}})
	}
	if pending, ok := errors.AsType[*unevaluated](tx.Err()); ok {
		pending.questions[digest] = q
	}
	return j
}

// unevaluated is all that one transaction needs to have asked.
type unevaluated struct {
	outbound  *Outbound
	evaluator peers.Evaluator
	questions map[string]question
}

func (*unevaluated) Error() string { return "the evaluator was changed meanwhile; try again" }

// Prepare implements [api.Unready]. Once the evaluator has hung, the rest are held unasked.
func (u *unevaluated) Prepare(ctx context.Context) {
	fresh := map[string]tiers.Verdict{}
	var hung bool
	for digest, q := range u.questions {
		var word string
		if !hung {
			word, hung = u.outbound.runners.ask(ctx, u.evaluator, q)
		}
		// The sample goes by the digest, so that trying again draws the same lot.
		sampled := u.evaluator.Sample > 0 && store.ParseNumber([]byte(digest))%uint64(u.evaluator.Sample) == 0
		switch {
		case word == "deny":
			fresh[digest] = tiers.Verdict{Refusal: protocol.ReasonEvaluator}
		case word == "allow" && !sampled:
			fresh[digest] = tiers.Verdict{}
		default:
			fresh[digest] = tiers.Verdict{Holds: tiers.HoldEvaluator}
		}
	}
	u.outbound.verdicts.put(fresh)
}

// Runners start the evaluator: as the person, or under an OS user of its own.
type Runners struct{ Person, Confined child.Runner }

// ask returns what the evaluator printed, or "" if it failed.
func (r Runners) ask(ctx context.Context, evaluator peers.Evaluator, q question) (word string, hung bool) {
	const longestVerdict = 64
	ctx, cancel := context.WithTimeout(ctx, evaluatorLimit)
	defer cancel()
	run := r.Person
	if evaluator.Confined {
		run = r.Confined
	}
	input, err := json.Marshal(q)
	if err != nil || run == nil {
		return "", false
	}
	p := child.Program{Command: evaluator.Command, Dir: evaluator.Dir, Input: string(input), MaxOutput: longestVerdict}
	output, err := run(ctx, p)
	if err != nil {
		return "", ctx.Err() != nil
	}
	return strings.ToLower(strings.TrimSpace(output)), false
}
