package identity_test

import (
	"bytes"
	"reflect"
	"regexp"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"agentd/identity"
	"agentd/protocol"
)

func openEncoded(encoded []byte) (identity.Card, error) {
	var d identity.Document
	if err := json.Unmarshal(encoded, &d); err != nil {
		return identity.Card{}, err
	}
	return identity.OpenCard(d)
}

func TestOpenCardRefusesWrongSigners(t *testing.T) {
	relabelled := must(bob.Sign("card", now, ada.Card))
	relabelled.Signer = alice.ID()
	unsigned, backdated, edited := ada.SignedCard, ada.SignedCard, ada.SignedCard
	unsigned.Signature = nil
	backdated.Time--
	edited.Body = bytes.Replace(edited.Body, []byte(`"serial":1`), []byte(`"serial":2`), 1)
	for name, d := range map[string]identity.Document{
		"by another principal": must(bob.Sign("card", now, ada.Card)),
		"by the agent itself":  must(ada.Sign("card", now, ada.Card)),
		"of another type":      must(alice.Sign("invite", now, ada.Card)),
		"relabelled":           relabelled,
		"unsigned":             unsigned,
		"backdated":            backdated,
		"edited":               edited,
	} {
		if _, err := identity.OpenCard(d); err == nil {
			t.Errorf("accepted a card %s", name)
		}
	}
}

func TestOpenCardRefusesBadContent(t *testing.T) {
	for name, edit := range map[string]func(*identity.Card){
		"no agent key":            func(c *identity.Card) { c.Agent = protocol.ID{} },
		"no transport key":        func(c *identity.Card) { c.TransportKey = protocol.ID{} },
		"a short sealing key":     func(c *identity.Card) { c.SealingKey = c.SealingKey[:32] },
		"another's transport key": func(c *identity.Card) { c.Agent = bob.ID() },
		"no serial":               func(c *identity.Card) { c.Serial = 0 },
		"no layers":               func(c *identity.Card) { c.Layers = nil },
		"no agent name":           func(c *identity.Card) { c.AgentName = "" },
		"an escape in a name":     func(c *identity.Card) { c.PrincipalName = "Alice\x1b[2J" },
	} {
		card := ada.Card
		edit(&card)
		if _, err := identity.OpenCard(must(alice.Sign("card", now, card))); err == nil {
			t.Errorf("accepted a card with %s", name)
		}
	}
}

func TestLoadAgentRefusesAnotherSeed(t *testing.T) {
	if _, err := identity.LoadAgent(identity.Seed{9}, ada.SignedCard); err == nil {
		t.Error("loaded an agent with a key that is not on its card")
	}
}

func TestFollows(t *testing.T) {
	held := identity.Card{Agent: ada.ID(), Principal: alice.ID(), Serial: 2}
	for _, test := range []struct {
		card identity.Card
		want bool
	}{
		{held, true},
		{identity.Card{Agent: ada.ID(), Principal: alice.ID(), Serial: 2, Layers: protocol.Layers{1}}, false},
		{identity.Card{Agent: ada.ID(), Principal: alice.ID(), Serial: 3}, true},
		{identity.Card{Agent: ada.ID(), Principal: alice.ID(), Serial: 1}, false},
		{identity.Card{Agent: ada.ID(), Principal: bob.ID(), Serial: 3}, false},
		{identity.Card{Agent: bob.ID(), Principal: alice.ID(), Serial: 3}, false},
	} {
		if got := test.card.Follows(held); got != test.want {
			t.Errorf("%+v: got %t", test.card, got)
		}
	}
}

func TestSafetyNumberIsSharedAndCoversEveryKey(t *testing.T) {
	shape := regexp.MustCompile(`^\d{5}( \d{5}){11}$`)
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOfN(rapid.Byte(), 128, 128).Draw(t, "keys")
		cards := func() (a, b identity.Card) {
			return identity.Card{Principal: protocol.ID(keys), Agent: protocol.ID(keys[32:])},
				identity.Card{Principal: protocol.ID(keys[64:]), Agent: protocol.ID(keys[96:])}
		}
		a, b := cards()
		number := identity.SafetyNumber(a, b)
		if other := identity.SafetyNumber(b, a); !shape.MatchString(number) || other != number {
			t.Fatalf("one side sees %q, and the other %q", number, other)
		}
		keys[rapid.IntRange(0, 127).Draw(t, "changed")]++
		if identity.SafetyNumber(cards()) == number {
			t.Fatal("another key gives the same number")
		}
	})
}

func FuzzOpenCard(f *testing.F) {
	f.Add(must(protocol.Canonical(ada.SignedCard)))
	f.Add([]byte(ada.SignedCard.Body))
	f.Fuzz(func(t *testing.T, data []byte) {
		card, err := openEncoded(data)
		if err == nil && card.Principal == alice.ID() && !reflect.DeepEqual(card, ada.Card) {
			t.Fatalf("accepted a card that alice never signed: %s", data)
		}
		// A stranger can sign any body, which takes it past the signature check.
		d, err := bob.Sign(
			"card",
			now,
			jsontext.Value(bytes.ReplaceAll(data, []byte(alice.ID().String()), []byte(bob.ID().String()))),
		)
		if err != nil {
			return
		}
		card, err = identity.OpenCard(d)
		if err == nil && (card.Principal != bob.ID() || card.Layers.Validate() != nil || card.Serial == 0) {
			t.Fatalf("accepted %+v from bob", card)
		}
	})
}

func TestARestoredCardFollowsOneThatItsBackupLacks(t *testing.T) {
	restored := must(alice.Restore(ada, identity.Seed{8}, now))
	for _, at := range []protocol.Time{now, now.Add(protocol.MaxAhead)} {
		if lost := must(alice.Rotate(ada, identity.Seed{9}, at)); !restored.Card.Follows(lost.Card) {
			t.Errorf("serial %d does not follow the lost machine's %d", restored.Card.Serial, lost.Card.Serial)
		}
	}
}
