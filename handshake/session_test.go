package handshake_test

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"agentd/handshake"
	"agentd/identity"
	"agentd/protocol"
)

// A side is one daemon in a handshake.
type side struct {
	agent  *identity.Agent
	secret handshake.Secret
	offer  handshake.Offer
	handshake.Session
}

func newSide(agent *identity.Agent) *side {
	return &side{agent: agent, secret: secret, offer: handshake.Offer{
		Capability: handshake.Capability{
			Versions: []string{protocol.Version}, Layers: agent.Card.Layers,
			Kinds: []string{"message"}, Skills: []string{}, TopLevel: protocol.LevelCoordination,
		},
		Standing: map[protocol.Lane]protocol.MessageID{},
	}}
}

// keep puts a session through JSON, so every test is one of a crash at every step.
func (s *side) keep(next handshake.Session, err error) error {
	if err != nil {
		return err
	}
	s.Session = handshake.Session{}
	return json.Unmarshal(must(json.Marshal(next)), &s.Session)
}

func (s *side) take(from protocol.ID, step handshake.Step) error {
	step, err := handshake.ParseStep(must(json.Marshal(step)))
	if err != nil {
		return err
	}
	if step.Number > 1 {
		return s.keep(s.Receive(s.agent, s.offer, step))
	}
	announcement, err := handshake.ReadAnnounce(from, step)
	if err != nil {
		return err
	}
	return s.keep(announcement.Accept(s.agent, s.secret))
}

// shake runs a handshake, and returns the step at which it failed, if it did.
// OnWay, if not nil, sees each step before it arrives and may change it.
func shake(initiator, responder *side, onWay func(to *side, step *handshake.Step)) (int, error) {
	if err := initiator.keep(handshake.Start(initiator.agent, responder.agent.ID(), initiator.secret)); err != nil {
		return 0, err
	}
	from, to := initiator, responder
	for number := 1; number <= 8; number++ {
		step := from.Sent
		if onWay != nil {
			onWay(to, &step)
		}
		if err := to.take(from.agent.ID(), step); err != nil {
			return number, err
		}
		from, to = to, from
	}
	return 0, nil
}

func mustShake(tb testing.TB, initiator, responder *side, onWay func(*side, *handshake.Step)) {
	tb.Helper()
	if at, err := shake(initiator, responder, onWay); err != nil {
		tb.Fatalf("step %d: %v", at, err)
	}
}

func TestBothSidesAgree(t *testing.T) {
	seen := map[protocol.LinkKey]bool{{}: true}
	for _, shared := range []handshake.Secret{secret, secret, {}} { // the last is a renewal
		a, b := newSide(alice), newSide(bob)
		a.secret, b.secret = shared, shared
		a.offer.Standing[protocol.Emergency] = protocol.Stream{1}.Message(9)
		b.offer.Capability.Mirrors = true
		mustShake(t, a, b, func(to *side, step *handshake.Step) {
			if to.Done() {
				t.Errorf("done before step %d", step.Number)
			}
		})
		if a.LinkKey != b.LinkKey || seen[a.LinkKey] {
			t.Errorf("the link keys %x and %x are not one fresh key", a.LinkKey, b.LinkKey)
		}
		seen[a.LinkKey] = true
		for s, peer := range map[*side]*side{a: b, b: a} {
			if !reflect.DeepEqual(s.Card, peer.agent.Card) || !reflect.DeepEqual(s.Theirs, peer.offer) {
				t.Errorf(
					"%s holds the card of %s and the offer %+v",
					s.agent.Card.AgentName,
					s.Card.AgentName,
					s.Theirs,
				)
			}
			if len(s.Shared)+len(s.OneTimeKey) > 0 {
				t.Errorf("%s has kept the secrets of the key exchange", s.agent.Card.AgentName)
			}
		}
	}
}

func TestLevel(t *testing.T) {
	for _, test := range []struct {
		layers    protocol.Layers
		top, want protocol.Level
	}{
		{allLayers, 3, 3},
		{protocol.Layers{0, 1, 2}, 3, 2},
		{protocol.Layers{1}, 3, 1},
		{protocol.Layers{0}, 3, 0},
		{allLayers, 1, 1},
		{allLayers, 0, 0},
		{allLayers, 9, 3},
	} {
		full, limited := newSide(alice), newSide(newAgent("bob", 3, test.layers))
		limited.offer.Capability.TopLevel = test.top
		for initiator, responder := range map[*side]*side{full: limited, limited: full} {
			mustShake(t, initiator, responder, nil)
			if full.Level() != test.want || limited.Level() != test.want {
				t.Errorf("%+v: the levels are %d and %d", test, full.Level(), limited.Level())
			}
		}
	}
}

func TestBadSideIsRefused(t *testing.T) {
	impostor := *alice // has alice's card, which is public, but not her key
	impostor.SigningKey = carol.SigningKey
	for _, test := range []struct {
		name string
		edit func(*side)
		// The step that fails when the bad side is the initiator, and the responder.
		at   [2]int
		want handshake.Refusal
	}{
		{"wrong secret", func(s *side) { s.secret[0]++ }, [2]int{3, 3}, handshake.Mismatch},
		{"no secret", func(s *side) { s.secret = handshake.Secret{} }, [2]int{3, 3}, handshake.Mismatch},
		{"borrowed card", func(s *side) { s.agent = &impostor }, [2]int{3, 4}, handshake.Mismatch},
		{"other version", func(s *side) { s.offer.Capability.Versions = []string{"2.0"} }, [2]int{5, 6}, handshake.NoVersion},
		{"layers not on its card", func(s *side) { s.offer.Capability.Layers = protocol.Layers{1} }, [2]int{5, 6}, handshake.Mismatch},
		{"negative level", func(s *side) { s.offer.Capability.TopLevel = -1 }, [2]int{5, 6}, handshake.Mismatch},
		{"unprintable skill", func(s *side) { s.offer.Capability.Skills = []string{"a\nb"} }, [2]int{5, 6}, handshake.Mismatch},
	} {
		for role, want := range test.at {
			sides := [2]*side{newSide(bob), newSide(bob)}
			sides[role] = newSide(alice)
			test.edit(sides[role])
			if at, err := shake(sides[0], sides[1], nil); at != want || !errors.Is(err, test.want) {
				t.Errorf(
					"%s on side %d: step %d gave %v, want step %d to give %s",
					test.name,
					role,
					at,
					err,
					want,
					string(test.want),
				)
			}
		}
	}
}

func TestTamperingAtAnyStepEndsTheHandshake(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		where, flip := rapid.Uint32().Draw(t, "where"), rapid.ByteRange(1, 255).Draw(t, "flip")
		for number := 1; number <= 8; number++ {
			a, b := newSide(alice), newSide(bob)
			at, err := shake(a, b, func(_ *side, step *handshake.Step) {
				if step.Number == number {
					step.Data = bytes.Clone(step.Data)
					step.Data[int(where*997)%len(step.Data)] ^= flip // spread out, as rapid favours small numbers
				}
			})
			// A change to an announce may show only in the first encrypted step.
			if !errors.Is(err, handshake.Mismatch) || at > max(number, 3) || a.Done() {
				t.Fatalf("with step %d changed, step %d gave %v", number, at, err)
			}
		}
	})
}

func TestStepOfAnEarlierHandshakeIsRefused(t *testing.T) {
	earlier := map[int]protocol.Bytes{}
	mustShake(t, newSide(alice), newSide(bob), func(_ *side, step *handshake.Step) { earlier[step.Number] = step.Data })
	for number, data := range earlier {
		_, err := shake(newSide(alice), newSide(bob), func(_ *side, step *handshake.Step) {
			if step.Number == number {
				step.Data = data
			}
		})
		if !errors.Is(err, handshake.Mismatch) {
			t.Errorf("with step %d replayed: %v", number, err)
		}
	}
}

func TestRepeatsStraysAndRefusals(t *testing.T) {
	a, b := newSide(alice), newSide(bob)
	var earlier []handshake.Step
	check := func(to *side, next handshake.Step) {
		foreign := next
		foreign.Session = make([]byte, 32)
		for _, stray := range append([]handshake.Step{foreign}, earlier...) {
			if _, err := to.Receive(to.agent, to.offer, stray); !errors.Is(err, handshake.ErrStray) {
				t.Errorf("step %d in place of %d: %v", stray.Number, next.Number, err)
			}
			// Only the responder answers again, or two repeats would bounce for ever.
			if want := to == b && b.Owns(stray) && stray.Number == b.Sent.Number-1; to.Answered(stray) != want {
				t.Errorf("Answered(step %d) before step %d is %t", stray.Number, next.Number, !want)
			}
		}
	}
	mustShake(t, a, b, func(to *side, step *handshake.Step) {
		check(to, *step)
		earlier = append(earlier, *step)
		if to != a {
			return
		}
		if err := a.take(bob.ID(), a.Sent.Refuse(handshake.UsedInvite)); !errors.Is(err, handshake.UsedInvite) {
			t.Errorf("a refusal in place of step %d: %v", step.Number, err)
		}
	})
	check(a, b.Sent)
	check(b, a.Sent)
}

func announcement(from *identity.Agent, s handshake.Session) handshake.Announcement {
	return must(handshake.ReadAnnounce(from.ID(), s.Sent))
}

func TestAnnouncementProvesOnlyItsOwnInvite(t *testing.T) {
	started := must(handshake.Start(alice, bob.ID(), secret))
	a := announcement(alice, started)
	if !bytes.Equal(a.Invite, secret.Name()) || !a.Proves(secret) || a.Proves(handshake.NewSecret()) {
		t.Error("it does not name and prove exactly its own invite")
	}
	if _, err := handshake.ReadAnnounce(carol.ID(), started.Sent); !errors.Is(err, handshake.Mismatch) {
		t.Errorf("carol passed on alice's announce as her own: %v", err)
	}
	started.Sent.Data = bytes.Replace(
		started.Sent.Data,
		must(protocol.Canonical(alice.SignedCard)),
		must(protocol.Canonical(carol.SignedCard)),
		1,
	)
	if announcement(carol, started).Proves(secret) {
		t.Error("carol proved the invite with alice's proof")
	}
}

func TestExactlyOneGivesWayWhenBothStart(t *testing.T) {
	var none handshake.Secret
	low, high := alice, bob
	if a, b := alice.ID(), bob.ID(); bytes.Compare(a[:], b[:]) > 0 {
		low, high = bob, alice
	}
	for _, test := range []struct {
		name      string
		low, high handshake.Secret
		lowGoesOn bool
	}{
		{"both renew", none, none, true},
		{"both pair", secret, handshake.NewSecret(), true},
		{"the lower id pairs", secret, none, true},
		{"the higher id pairs", none, secret, false},
	} {
		l, h := must(handshake.Start(low, high.ID(), test.low)), must(handshake.Start(high, low.ID(), test.high))
		lowGoesOn := announcement(low, l).Overrides(h, high.ID())
		highGoesOn := announcement(high, h).Overrides(l, low.ID())
		if lowGoesOn != test.lowGoesOn || highGoesOn == lowGoesOn {
			t.Errorf("%s: the lower id goes on: %t; the higher: %t", test.name, lowGoesOn, highGoesOn)
		}
	}

	// Even the weakest announce replaces a session that we finished or did not begin.
	weakest := announcement(high, must(handshake.Start(high, low.ID(), none)))
	finished := newSide(low)
	mustShake(t, finished, newSide(high), nil)
	if !weakest.Overrides(finished.Session, low.ID()) ||
		!weakest.Overrides(must(weakest.Accept(low, secret)), low.ID()) {
		t.Error("a peer cannot begin again")
	}
}

func TestLongestNamesFitAHandshakeFrame(t *testing.T) {
	name := strings.Repeat("😀", protocol.MaxName)
	mustShake(
		t,
		newSide(newAgent(name, 1, allLayers)),
		newSide(newAgent(name, 3, allLayers)),
		func(_ *side, step *handshake.Step) {
			if size := len(frame(alice, bob, *step)); size > protocol.MaxHandshake {
				t.Errorf("step %d takes %d bytes", step.Number, size)
			}
		},
	)
}

func frame(from, to *identity.Agent, step handshake.Step) []byte {
	e := protocol.Envelope{
		Method:  protocol.MethodHandshake,
		Headers: from.Headers(protocol.Notification, now),
		To:      to.ID(),
		Body:    must(json.Marshal(step)),
	}
	return must(e.Sign(from.SigningKey))
}

func TestParseStepRefuses(t *testing.T) {
	session, data := make([]byte, 32), []byte("data")
	for name, step := range map[string]handshake.Step{
		"a short session":        {Session: session[1:], Number: 1, Data: data},
		"number 0":               {Session: session, Data: data},
		"number 9":               {Session: session, Number: 9, Data: data},
		"no data":                {Session: session, Number: 1},
		"data and a refusal":     {Session: session, Number: 2, Data: data, Refusal: "mismatch"},
		"free text as a refusal": {Session: session, Number: 2, Refusal: "Call me"},
	} {
		if _, err := handshake.ParseStep(must(json.Marshal(step))); err == nil {
			t.Errorf("accepted %s", name)
		}
	}
}
