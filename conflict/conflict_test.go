package conflict_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"agentd/conflict"
	"agentd/protocol"
	"agentd/tiers"
)

var (
	alice, bob = protocol.ID{1}, protocol.ID{2}
	monday     = time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
)

func Example() {
	options := []string{"thai", "pizza", "sushi"}
	ours := conflict.Preference{Scores: []int{90, 60, 100}, WalkAway: 10}
	theirs := conflict.Preference{Scores: []int{30, 70, conflict.Veto}, WalkAway: 10}
	option, found := conflict.Bargain(ours, theirs, [conflict.NonceSize]byte{})
	fmt.Println(options[option], found)
	// Output: pizza true
}

// preferences draws from few scores as often as from many, so that there are ties.
func preferences(t *rapid.T) (a, b conflict.Preference) {
	n, top := rapid.IntRange(2, 20).Draw(t, "options"), rapid.SampledFrom([]int{2, 100}).Draw(t, "top")
	draw := func() conflict.Preference {
		return conflict.Preference{
			Scores:   rapid.SliceOfN(rapid.IntRange(conflict.Veto, top), n, n).Draw(t, "scores"),
			WalkAway: rapid.IntRange(0, top).Draw(t, "walk-away"),
		}
	}
	return draw(), draw()
}

func nonce(t *rapid.T) []byte {
	return rapid.SliceOfN(rapid.Byte(), conflict.NonceSize, conflict.NonceSize).Draw(t, "nonce")
}

func TestTheChoiceIsAcceptableAndUndominated(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := preferences(t)
		acceptable := func(i int) bool {
			return a.Scores[i] != conflict.Veto && b.Scores[i] != conflict.Veto && a.Scores[i] >= a.WalkAway &&
				b.Scores[i] >= b.WalkAway
		}
		product := func(i int) int { return (a.Scores[i] - a.WalkAway) * (b.Scores[i] - b.WalkAway) }
		chosen, found := conflict.Bargain(a, b, [conflict.NonceSize]byte(nonce(t)))
		if found && !acceptable(chosen) {
			t.Fatalf("%d is vetoed, or below a walk-away score", chosen)
		}
		for i := range a.Scores {
			dominates := a.Scores[i] >= a.Scores[chosen] && b.Scores[i] >= b.Scores[chosen] &&
				a.Scores[i]+b.Scores[i] > a.Scores[chosen]+b.Scores[chosen]
			if acceptable(i) && (!found || dominates || product(i) > product(chosen)) {
				t.Fatalf("%d is better than %d (found: %t)", i, chosen, found)
			}
		}
	})
}

func TestBothSidesChooseAlikeWhoeverBegan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := preferences(t)
		ours := conflict.NewRound(protocol.MessageID{1}, alice, bob).Play(fmt.Append(nil, a), nonce(t))
		theirs := conflict.NewRound(protocol.MessageID{1}, bob, alice).Play(fmt.Append(nil, b), nonce(t))
		finish := func(r conflict.Round, other conflict.Seat) conflict.Round {
			r, commitErr := r.Commit(other.Agent, other.Commitment)
			r, err := r.Reveal(other.Agent, other.Value, other.Nonce)
			if err = errors.Join(commitErr, err); err != nil || r.Awaited() != nil {
				t.Fatalf("it awaits %v: %v", r.Awaited(), err)
			}
			return r
		}
		x, xFound := conflict.Bargain(a, b, finish(ours, theirs.Seats[0]).Lot())
		y, yFound := conflict.Bargain(b, a, finish(theirs, ours.Seats[0]).Lot())
		if x != y || xFound != yFound {
			t.Fatalf("one side has %d, %t, and the other %d, %t", x, xFound, y, yFound)
		}
	})
}

func TestTheLotBreaksATieEitherWay(t *testing.T) {
	even, wins := conflict.Preference{Scores: []int{50, 50}}, 0
	for i := range 200 {
		option, _ := conflict.Bargain(even, even, [conflict.NonceSize]byte{byte(i)})
		wins += option
	}
	if wins < 70 || wins > 130 {
		t.Errorf("the second option wins %d of 200 ties", wins)
	}
}

func TestOnlyWhatWasCommittedCanBeRevealed(t *testing.T) {
	id, n, value := protocol.MessageID{1}, bytes.Repeat([]byte{7}, conflict.NonceSize), []byte("value")
	fresh := conflict.NewRound(id, alice, bob)
	ours := fresh.Play(value, n)
	honest := conflict.NewRound(id, bob, alice).Play(value, n).Seats[0].Commitment
	for what, c := range map[string]struct {
		round                    conflict.Round
		commitment, value, nonce []byte
	}{
		"another value":         {ours, honest, []byte("other"), n},
		"a shifted boundary":    {ours, honest, value[1:], append(slices.Clone(n), value[0])},
		"a copy of ours":        {ours, ours.Seats[0].Commitment, value, n},
		"from another round":    {ours, conflict.NewRound(protocol.MessageID{2}, bob).Play(value, n).Seats[0].Commitment, value, n},
		"before we have played": {fresh, honest, value, n},
	} {
		r, _ := c.round.Commit(bob, c.commitment)
		if _, err := r.Reveal(bob, c.value, c.nonce); !errors.Is(err, conflict.ErrBroken) {
			t.Errorf("%s: %v", what, err)
		}
		if _, err := r.Commit(bob, honest); !errors.Is(err, conflict.ErrBroken) {
			t.Errorf("%s, and a second commitment: %v", what, err)
		}
	}
}

func TestTheBetterSourceWinsAndThenTheNewer(t *testing.T) {
	var worse []conflict.Report
	for _, source := range []tiers.Source{"inference", "principal", "record"} {
		for observed := range protocol.Time(2) {
			r := conflict.Report{Source: source, Observed: observed}
			for _, w := range worse {
				if conflict.Weigh(r, w) <= 0 || conflict.Weigh(w, r) >= 0 || conflict.Weigh(r, r) != 0 {
					t.Errorf("%v should beat %v, and tie with itself", r, w)
				}
			}
			worse = append(worse, r)
		}
	}
}

func TestSlotsAreTheStartsOfStretchesThatSuitEveryone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := conflict.Window{Grains: rapid.IntRange(1, 64).Draw(t, "grains")}
		length := rapid.IntRange(1, 4).Draw(t, "length")
		mostlyFree := rapid.SliceOfN(rapid.OneOf(rapid.Just[byte](255), rapid.Byte()), 8, 8)
		a, b := conflict.Free(mostlyFree.Draw(t, "a")), conflict.Free(mostlyFree.Draw(t, "b"))
		var want []int
		for i := 0; i+length <= w.Grains && len(want) < 3; i++ {
			if a.Has(i, length) && b.Has(i, length) && (!a.Has(i-1, 1) || !b.Has(i-1, 1)) {
				want = append(want, i)
			}
		}
		if got := w.Slots(length, 3, a, b); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestNothingIsOfferedOffTheGrainOrOutsideTheHorizon(t *testing.T) {
	now := protocol.At(monday)
	for _, w := range []conflict.Window{{From: now.Add(time.Minute), Grains: 4}, {From: now}, {From: now.Add(91 * 24 * time.Hour), Grains: 1}, {From: now.Add(-2 * time.Hour), Grains: 4}} {
		if w.Check(now) == nil {
			t.Errorf("%v is taken", w)
		}
	}
	for edge, want := range map[protocol.Time]byte{now: 0b1100, now.Add(conflict.Horizon): 0b0011} {
		w := conflict.Window{From: edge.Add(-2 * conflict.Grain), Grains: 4}
		if got := w.Offer(now, func(_, _ time.Time) bool { return true }); got[0] != want {
			t.Errorf("around %v: got %04b, want %04b", edge, got[0], want)
		}
	}
}

func TestHours(t *testing.T) {
	for _, c := range []struct {
		line      string
		day, hour int // from Monday
		want      bool
	}{
		{"09:00-17:00", 6, 16, true},
		{"09:00-17:00", 6, 17, false},
		{"Mon-Friday 18:00-22:00", 4, 18, true},
		{"mon-fri 18:00-22:00", 5, 18, false},
		{"sat-mon, wed 10:00-24:00", 0, 23, true},
		{"sun 00:00-24:00", 6, 0, true},
		{"sun 00:00-24:00", 0, 0, false},
		{"fri 22:00-02:00", 5, 1, true},
		{"fri 22:00-02:00", 4, 1, false},
		{"off", 0, 12, false},
	} {
		hours, err := conflict.ParseHours([]string{c.line})
		start := monday.Add(time.Duration(24*c.day+c.hour) * time.Hour)
		if err != nil || hours.Allow(start, start.Add(conflict.Grain)) != c.want {
			t.Errorf("%q at %v: want %t (%v)", c.line, start, c.want, err)
		}
	}
	for _, line := range []string{"", "mon", "9-5", "someday 09:00-17:00"} {
		if _, err := conflict.ParseHours([]string{line}); err == nil {
			t.Errorf("%q is taken", line)
		}
	}
}
