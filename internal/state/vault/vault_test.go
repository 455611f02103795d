package vault_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentd/internal/edge/store"
	"agentd/internal/state/vault"
	"agentd/internal/testkit/ruletest"
	. "agentd/internal/testkit/statetest"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/tiers/screen"
)

func TestMain(m *testing.M) { Main(m) }

type fixture struct {
	*State
	vault *vault.Vault
}

func newFixture(t T) *fixture {
	f := &fixture{State: New(t, "alice")}
	f.open()
	return f
}

func (f *fixture) open() {
	f.vault = vault.New(f.Self, f.Principal.SealingKey())
	f.Check(f.vault.Start(f.DB))
}

func (f *fixture) put(about tiers.Fact, value string) error {
	d, err := f.vault.Prepare(about, value)
	if err != nil {
		return err
	}
	return f.DB.Update(func(tx *store.Tx) error { return f.vault.Put(tx, d) })
}

// scan returns the names of the values that the screen finds in a sentence with text.
func (f *fixture) scan(tx *store.Tx, text string) (names []string) {
	for _, hit := range f.check(tx, screen.Compare, "I hear that "+text+", you know.").Hits {
		if !hit.Former {
			names = append(names, hit.Name)
		}
	}
	slices.Sort(names)
	return names
}

// check treats every secret alike. To ration them, tx must be the writer's.
func (f *fixture) check(tx *store.Tx, how screen.Treatment, texts ...string) vault.Result {
	s, treat := f.vault.Screen(tx, 2), func(vault.Secret) screen.Treatment { return how }
	return s.Check(tx, s.Scan(texts), vault.Check{Treat: treat, Draws: how == screen.Ration, Quotes: true})
}

var (
	medical = []tiers.Condition{tiers.Medical}
	values  = []string{"purple-otter-91", "X4471902-ZK", "early glaucoma"}
	names   = rapid.SampledFrom([]string{"one", "two", "three"})
	topics  = rapid.SampledFrom([]string{"household", "finance"})
	facts   = rapid.Custom(func(t *rapid.T) tiers.Fact {
		return tiers.Fact{
			Name: names.Draw(t, "name"), Tier: protocol.Tier(rapid.IntRange(2, 4).Draw(t, "tier")),
			Topic:       topics.Draw(t, "topic"),
			Emergencies: rapid.SampledFrom([][]tiers.Condition{nil, medical}).Draw(t, "marks"),
		}
	})
)

type kept struct {
	tiers.Fact
	value string
}

func TestTheVaultAndItsScreenHoldWhatWasCommitted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t)
		want := map[string]kept{}
		draw := func(t *rapid.T) kept { return kept{facts.Draw(t, "fact"), rapid.SampledFrom(values).Draw(t, "value")} }
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				k := draw(t)
				f.Check(f.put(k.Fact, k.value))
				want[k.Name] = k
			},
			"fail to put": func(t *rapid.T) {
				k := draw(t)
				f.Undo(func(tx *store.Tx) {
					tx.Fail(f.vault.Put(tx, ruletest.Must(f.vault.Prepare(k.Fact, k.value))))
					f.vault.Screen(tx, 2) // which must not outlive the transaction
				})
			},
			"revise": func(t *rapid.T) {
				about := facts.Draw(t, "fact")
				before, ok := want[about.Name]
				if !ok {
					t.Skip()
				}
				f.Write(func(tx *store.Tx) {
					fact, _ := f.vault.Get(tx, about.Name)
					_, err := f.vault.Revise(tx, fact, about, f.Principal)
					tx.Fail(err)
				})
				want[about.Name] = kept{about, before.value}
			},
			"remove": func(t *rapid.T) {
				name := names.Draw(t, "name")
				f.Write(func(tx *store.Tx) { f.vault.Remove(tx, name) })
				delete(want, name)
			},
			"restart": func(*rapid.T) {
				f.Restart()
				f.open()
			},
			"": func(*rapid.T) { f.Read(func(tx *store.Tx) { f.expect(tx, want) }) },
		})
		for _, value := range values {
			Equal(t, value+" is in the clear", f.InTheClear(value), false)
		}
	})
}

func (f *fixture) expect(tx *store.Tx, want map[string]kept) {
	got := map[string]kept{}
	for _, fact := range f.vault.List(tx) {
		got[fact.Name] = kept{fact.Fact, ruletest.Must(f.vault.Open(tx, fact, f.Principal))}
		_, err := f.vault.Open(tx, fact, nil)
		sealed := fact.Tier == protocol.TierConfidential && fact.Emergencies == nil
		Equal(f, "it takes the principal to open it", err != nil, sealed)
	}
	Equal(f, "the facts", got, want)
	for _, value := range values {
		var holders []string
		for _, name := range slices.Sorted(maps.Keys(want)) {
			if want[name].value == value {
				holders = append(holders, name)
			}
		}
		Equal(f, "the screen's finds", f.scan(tx, value), holders)
	}
}

func TestAViewHasOnlyWhatItsPeerMayKnowOf(t *testing.T) {
	f := newFixture(t)
	all := []tiers.Fact{
		{Name: "blood", Tier: 4, Emergencies: medical}, {Name: "colour", Tier: 1},
		{Name: "diary", Tier: 4}, {Name: "passport", Tier: 3},
		{Name: "salary", Tier: 2, Topic: "finance"}, {Name: "wifi", Tier: 2, Topic: "household"},
	}
	for _, fact := range all {
		f.Check(f.put(fact, "the "+fact.Name))
	}
	for _, c := range []struct {
		template    string
		level       protocol.Level
		known       string
		inEmergency bool
	}{
		{"spouse", 3, "colour passport salary wifi", true},
		{"housemate", 3, "colour passport wifi", true},
		{"co-parent", 3, "colour passport", false},
		{"friend", 3, "colour", false},
		{"spouse", 1, "colour", false},
		{"spouse", 0, "", false},
	} {
		f.Read(func(tx *store.Tx) {
			template := ruletest.Must(tiers.Find(tiers.Templates, c.template))
			view := f.vault.For(tx, protocol.ID{}, tiers.Terms{Template: template, Level: c.level})
			var listed, given []string
			for _, fact := range view.List() {
				listed = append(listed, fact.Name)
			}
			for _, about := range all {
				fact, value, ok := view.Get(about.Name)
				if !ok {
					Equal(t, "what is told of a fact that is withheld", kept{fact.Fact, value}, kept{})
					continue
				}
				given = append(given, strings.TrimPrefix(value, "the "))
			}
			Equal(t, "listed to "+c.template, strings.Join(listed, " "), c.known)
			Equal(t, "given to "+c.template, strings.Join(given, " "), c.known)
			want := map[string]string{}
			if c.inEmergency {
				want["blood"] = "the blood"
			}
			_, marked := view.Marked(tiers.Medical)
			Equal(t, "marked for "+c.template, marked, want)
			_, marked = view.Marked(tiers.ChildSafety)
			Equal(t, "marked for another condition", len(marked), 0)
		})
	}
}

func TestAValueDoesNotOpenAsAnotherFacts(t *testing.T) {
	f := newFixture(t)
	f.Check(f.put(tiers.Fact{Name: "colour", Tier: 1}, "green"))
	f.Check(f.put(tiers.Fact{Name: "passport", Tier: 3}, "X4471902"))
	f.Write(func(tx *store.Tx) {
		table := store.Table{Name: "values"}
		tx.Put(table, []byte(vault.Key("colour")), slices.Clone(tx.Get(table, []byte(vault.Key("passport")))))
	})
	f.Read(func(tx *store.Tx) {
		if _, value, ok := f.vault.For(tx, protocol.ID{}, tiers.Terms{Level: 1}).Get("colour"); ok {
			t.Errorf("the colour is %q", value)
		}
	})
}

func TestMarkedFactsAreLimitedByWhatIsThereNow(t *testing.T) {
	f := newFixture(t)
	large := strings.Repeat("x", protocol.MaxMarked*2/3)
	marked := func(name string) tiers.Fact { return tiers.Fact{Name: name, Tier: 4, Emergencies: medical} }
	f.Check(f.put(marked("first"), large))
	f.Check(f.put(marked("first"), large+"y")) // it replaces itself
	f.Check(f.put(marked("second"), "small"))
	if f.put(marked("second"), large) == nil {
		t.Fatal("more is marked than one message can carry")
	}
	f.Read(func(tx *store.Tx) {
		fact, _ := f.vault.Get(tx, "second")
		Equal(t, "after a refusal, the value", ruletest.Must(f.vault.Open(tx, fact, nil)), "small")
	})
	f.Write(func(tx *store.Tx) { f.vault.Remove(tx, "first") })
	f.Check(f.put(marked("second"), large))
}

func TestABorrowedValueIsGuardedUntilItsLenderIsForgotten(t *testing.T) {
	f := newFixture(t)
	bob, carol := protocol.ID{1}, protocol.ID{2}
	f.Write(func(tx *store.Tx) {
		f.vault.Borrow(tx, bob, "passport", 3, values[0])
		f.vault.Borrow(tx, bob, "passport", 2, values[0]) // which does not lower it
		f.vault.Borrow(tx, carol, "wifi", 2, values[1])
		f.vault.Borrow(tx, carol, "colour", 1, values[2])
	})
	f.Read(func(tx *store.Tx) {
		found := f.check(tx, screen.Compare, values...).Hits
		Equal(t, "the values guarded", len(found), 2)
		for _, value := range found {
			Equal(t, value.Name+" may go to Bob", value.OpenTo(bob, tiers.Terms{Level: 3}), value.Name == "passport")
			Equal(t, value.Name+" may go to Carol", value.OpenTo(carol, tiers.Terms{Level: 3}), value.Name == "wifi")
		}
	})
	f.Write(func(tx *store.Tx) { f.vault.Forget(tx, bob) })
	f.Read(func(tx *store.Tx) {
		Equal(t, "still guarded", f.scan(tx, strings.Join(values, " and ")), []string{"wifi"})
	})
}
