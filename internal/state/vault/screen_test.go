package vault_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"agentd/internal/edge/store"
	. "agentd/internal/testkit/statetest"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/tiers/screen"
)

// holds reports whether the screen holds text, drawing on the allowance as a message does.
func (f *fixture) holds(text string) (held bool) {
	f.Write(func(tx *store.Tx) { held = len(f.check(tx, screen.Ration, text).Hits) > 0 })
	return held
}

func (f *fixture) guess(from, count int) {
	f.Write(func(tx *store.Tx) {
		for n := range count {
			f.check(tx, screen.Ration, fmt.Sprint(from+n))
		}
	})
}

func TestTheAllowanceIsAHundredPINsInAnyMonth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const day = 24 * time.Hour
		f := newFixture(t)
		for name, pin := range map[string]string{"early": "1715", "late": "4821"} {
			f.Check(f.put(tiers.Fact{Name: name, Tier: 4}, pin))
		}
		f.guess(5000, 50)
		time.Sleep(20 * day)
		f.guess(6000, 49)
		Equal(t, "the hundredth is compared", f.holds("1715"), true)
		Equal(t, "the next is", f.holds("4821"), false)
		f.Restart()
		f.open()
		Equal(t, "after a restart", f.holds("4821"), false)
		Equal(t, "one that was admitted still is", f.holds("1715"), true)

		time.Sleep(11 * day)
		Equal(t, "a month after the first", f.holds("4821"), false)
		time.Sleep(day)
		f.guess(7000, 50)
		Equal(t, "once the first fifty have been replaced", f.holds("4821"), false)
		time.Sleep(20 * day)
		Equal(t, "once the second fifty have gone", f.holds("4821"), true)
	})
}

func TestADrawOutlivesACallThatFails(t *testing.T) {
	f := newFixture(t)
	f.Check(f.put(tiers.Fact{Name: "pin", Tier: 4}, "1715"))
	for n := range 100 {
		f.Undo(func(tx *store.Tx) { f.check(tx, screen.Ration, fmt.Sprint(5000+n)) })
	}
	Equal(t, "the next is compared", f.holds("1715"), false)
}

func TestOnlyANewValueGetsANewAllowance(t *testing.T) {
	f := newFixture(t)
	f.Check(f.put(tiers.Fact{Name: "pin", Tier: 4}, "1715"))
	f.guess(5000, 100)
	f.Check(f.put(tiers.Fact{Name: "pin", Tier: 3}, "1715"))
	Equal(t, "the same value is compared", f.holds("1715"), false)
	f.Check(f.put(tiers.Fact{Name: "pin", Tier: 3}, "4821"))
	Equal(t, "a new one is", f.holds("4821"), true)
	Equal(t, "the former one is", f.holds("1715"), false)
}

func TestAFormerValueIsScreenedUntilItsFactIsRemoved(t *testing.T) {
	f := newFixture(t)
	for _, value := range values {
		f.Check(f.put(tiers.Fact{Name: "secret", Tier: 4}, value))
	}
	f.Check(f.put(tiers.Fact{Name: "secret", Tier: 1}, values[0]))
	f.Read(func(tx *store.Tx) {
		var got []string
		for _, hit := range f.check(tx, screen.Compare, values...).Hits {
			got = append(got, fmt.Sprint(hit.Former, hit.Tier))
		}
		Equal(t, "whether each is a former value, and its tier", got, []string{"false 1", "true 4", "true 4"})
	})
	f.Write(func(tx *store.Tx) { f.vault.Remove(tx, "secret") })
	Equal(t, "after the removal", f.holds(values[1]), false)
}

func TestEveryConfidenceIsFoundHoweverManyThereAre(t *testing.T) {
	f := newFixture(t)
	sentence := func(n int) string { return fmt.Sprintf("The neighbours at number %d are moving", n) }
	const count = 3000 // which outgrows the first filter
	f.Write(func(tx *store.Tx) {
		for n := range count {
			f.vault.Confide(tx, protocol.ID{1}, 2, sentence(n))
		}
	})
	for range 2 {
		for n := 0; n < count; n += 97 {
			Equal(t, sentence(n), f.holds(sentence(n)), true)
		}
		Equal(t, "other words", f.holds("The neighbours are staying"), false)
		f.Restart()
		f.open()
	}
	Equal(t, "the words are in the clear", f.InTheClear("neighbours"), false)
}

func TestADamagedGuardFailsWhatItWouldScreen(t *testing.T) {
	f := newFixture(t)
	f.Check(f.put(tiers.Fact{Name: "secret", Tier: 4}, values[0]))
	f.Write(func(tx *store.Tx) {
		tx.Put(store.Table{Name: "guards"}, []byte("own secret"), []byte(`{"class":"distinctive","pieces":"AAAA"}`))
	})
	err := f.DB.View(func(tx *store.Tx) error {
		f.check(tx, screen.Compare, "hello")
		return nil
	})
	Equal(t, "it fails", err != nil, true)
	f.Check(f.put(tiers.Fact{Name: "secret", Tier: 4}, values[1]))
	Equal(t, "once it is set again", f.holds(values[1]), true)
}
