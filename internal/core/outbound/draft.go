package outbound

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/identity"
	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/tiers/screen"
)

// A Sender makes drafts of one kind of message.
type Sender[T courier.Body] struct {
	outbound *Outbound
	kind     courier.Kind
}

type registered struct {
	courier.Kind
	ended Ended
	// closing is nil for a kind that has no closing words.
	closing Closing[courier.Body]
}

// Register declares a kind of message: handler gets those that arrive, the result makes
// those that leave, and ended hears how they end. It panics if there is no ended, if
// the name is taken, or if T has a string that is neither screened nor declared exempt.
func Register[T courier.Body](g *Outbound, kind courier.Kind, handler courier.Handler[T], ended Ended) Sender[T] {
	if ended == nil {
		panic(fmt.Sprintf("the kind of message %q does not say what happens when one ends", kind.Name))
	}
	if err := checkTags(reflect.TypeFor[T]()); err != nil {
		panic(err)
	}
	if take := handler.Take; hasScreened(reflect.TypeFor[T]()) {
		handler.Take = func(tx *store.Tx, d courier.Delivery, body T) error {
			g.hear(tx, d, body)
			return take(tx, d, body)
		}
	}
	courier.Handle(g.courier, kind, handler)
	g.kinds[kind.Name] = registered{Kind: kind, ended: ended}
	return Sender[T]{g, kind}
}

// A Draft is a well-formed message that has yet to be submitted. Its maker
// fills in the exported fields.
type Draft struct {
	Basis
	// Author is the principal, if the words are theirs and not the agent's.
	Author *identity.Principal
	// Automatic is set if the daemon sends it with no part for the agent, and
	// Request too if that is to give a peer what it asked for.
	Automatic bool
	Request   *Request

	kind    courier.Kind
	message protocol.Message
	body    courier.Body
	encoded []byte

	// found is what screen found in texts, the strings that somebody wrote.
	texts  []string
	screen *vault.Screen
	found  *screen.Findings
}

// A Basis is what a message rests on. It lapses if they change before it has left.
type Basis struct {
	// Facts are those whose values it gives.
	Facts []vault.Value `json:"facts,omitempty"`
	// Emergency is the condition for which it gives them, if any.
	Emergency tiers.Condition `json:"emergency,omitzero"`
	// Approval is set by this package alone.
	Approval *approval `json:"approval,omitzero"`
}

// A Request is a peer's, for what a draft gives.
type Request struct {
	Purpose string `json:"purpose"`
	// Sealed is set if the purpose came under seal.
	Sealed bool `json:"sealed,omitzero"`
}

// Draft checks, encodes and screens a message with the given body. The caller
// sets m's tier and whatever else it needs. Where it can, it calls this outside
// the store's writer.
func (s Sender[T]) Draft(m protocol.Message, body T) (Draft, error) {
	if err := body.Validate(); err != nil {
		return Draft{}, err
	}
	if s.kind.Type == protocol.Response && m.ReplyTo.IsZero() {
		return Draft{}, errors.New("a response must name what it answers")
	}
	var err error
	if m.Body, err = json.Marshal(body); err != nil {
		return Draft{}, err
	}
	m.Kind, m.Time = s.kind.Name, protocol.At(time.Now())
	d := newDraft(s.kind, m, body)
	if d.encoded, err = m.Encode(); err != nil {
		return Draft{}, err
	}
	d.scan(s.outbound.vault.LastScreen())
	return d, nil
}

func newDraft(kind courier.Kind, m protocol.Message, body courier.Body) Draft {
	d := Draft{kind: kind, message: m, body: body, texts: screened(body)}
	if m.Topic != "" && !kind.Secret { // a fact's topic is the principal's choice
		d.texts = append(d.texts, m.Topic)
	}
	return d
}

// redraft returns the draft of a message that was stored, unsealed.
func (g *Outbound) redraft(m protocol.Message, basis Basis) (Draft, error) {
	kind, body, err := g.courier.Decode(m)
	if err != nil {
		return Draft{}, err
	}
	d := newDraft(kind, m, body)
	d.Basis = basis
	return d, nil
}

// scan runs the screen over d, unless that very screen has seen it.
func (d *Draft) scan(s *vault.Screen) {
	if s != d.screen && len(d.texts) > 0 {
		d.screen, d.found = s, s.Scan(d.texts)
	}
}

// byAgent reports whether d is the agent's own doing, and nobody has approved it.
func (d *Draft) byAgent() bool { return !d.Automatic && d.Author == nil && d.Approval == nil }

func (d *Draft) words() string { return strings.Join(d.texts, "\n") }

// Reply submits an automatic Tier 1 answer to a peer's message.
func (s Sender[T]) Reply(tx *store.Tx, peer peers.Peer, to protocol.MessageID, body T) {
	draft, err := s.Draft(protocol.Message{Tier: protocol.TierOpen, ReplyTo: to}, body)
	tx.Fail(err)
	if err == nil {
		draft.Automatic = true
		s.outbound.Submit(tx, To(peer), draft)
	}
}

// Reaches returns an error, which says why, unless this kind of message can go to peer at all.
func (s Sender[T]) Reaches(peer peers.Peer) error {
	switch level := s.outbound.peers.OwnTerms(peer).Level; {
	case level < s.kind.Level:
		return protocol.Refused.Errorf(
			"this takes level %d, and with %s it is level %d: the lower of the layers that the two agents declare, and of either principal's template",
			s.kind.Level,
			peer.Name,
			level,
		)
	case s.kind.Calendar && peer.Template.Calendar != tiers.On:
		return protocol.ChangePeer.About(peer.Name).After(
			protocol.Refused.Errorf("%s has calendar=off, so it may not learn when we are free", peer.Name),
		)
	case !slices.Contains(peer.Capability.Kinds, s.kind.Name):
		return protocol.Refused.Errorf("the daemon of %s does not take this kind of message", peer.Name)
	default:
		return nil
	}
}

// Post drafts and submits a Tier 1 message. It is the daemon's own unless it is the agent's.
func (s Sender[T]) Post(tx *store.Tx, peer peers.Peer, body T, byAgent bool) Outcome {
	draft, err := s.Draft(protocol.Message{Tier: protocol.TierOpen}, body)
	tx.Fail(err)
	if err != nil {
		return Outcome{Reason: protocol.ReasonMalformed}
	}
	draft.Automatic = !byAgent
	return s.outbound.Submit(tx, To(peer), draft)
}
