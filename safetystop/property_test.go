package safetystop_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"agentd/protocol"
	. "agentd/safetystop"
)

const day = 24 * 60 * 60 * 1000

var anyTime = rapid.Map(rapid.Int64Range(1, 3*day), func(ms int64) protocol.Time { return protocol.Time(ms) })

func drawStop(t *rapid.T, n int) Stop {
	s := Stop{ID: protocol.MessageID{byte(n)}, By: protocol.ID{rapid.ByteMax(2).Draw(t, "by")}, State: Halted}
	if rapid.Bool().Draw(t, "pause") {
		s.State, s.Until = Paused, anyTime.Draw(t, "until")
	}
	return s
}

func drawStops(t *rapid.T) (stops Stops) {
	for n := range rapid.IntRange(0, 12).Draw(t, "stops") {
		stops = stops.Add(drawStop(t, n))
	}
	return stops
}

func TestAStopNeverLoosensAndRepeatsCoalesce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stops, stop, now := drawStops(t), drawStop(t, 99), anyTime.Draw(t, "now")
		original, sum := slices.Clone(stops), stops.Add(stop)
		after := sum.At(now)
		for _, part := range []Standing{stops.At(now), Stops{stop}.At(now)} {
			if part.State.Exceeds(after.State) || (after.State == Paused && after.Until < part.Until) {
				t.Fatalf("%+v became %+v", part, after)
			}
		}
		if len(sum) > 6 || !slices.Equal(stops, original) {
			t.Fatalf("three sources made %+v out of %+v", sum, original)
		}
	})
}

func TestALateResumeClearsNoNewerStop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seen, newer := drawStops(t), drawStop(t, 99)
		if _, rest := seen.Add(newer).Resume(seen.IDs()); len(rest) != 1 || rest[0].ID != newer.ID {
			t.Fatalf("what is left is %+v", rest)
		}
	})
}

func TestANotedStandingAgesLikeItsStops(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stops, now := drawStops(t), anyTime.Draw(t, "now")
		later := now + anyTime.Draw(t, "wait")
		if got, want := stops.At(now).At(later), stops.At(later); got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestAPeerGetsNoMoreThanItMay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		asked, most := rapid.SampledFrom(States).Draw(t, "asked"), rapid.SampledFrom(States).Draw(t, "most")
		now := anyTime.Draw(t, "now")
		got := Grant(asked, time.Duration(rapid.Int64Min(0).Draw(t, "length")), most, now)
		if got.State.Exceeds(most) || got.State.Exceeds(asked) || (got.State != most && got.State != asked) ||
			got.Until > now.Add(MaxPeerPause) {
			t.Fatalf("got %+v", got)
		}
	})
}

func TestABudgetBoundsTurnsAndSends(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := Budget{Mode: rapid.SampledFrom([]Mode{Default, Strict}).Draw(t, "mode")}
		tier := rapid.SampledFrom([]protocol.Tier{1, 2}).Draw(t, "tier")
		every, step := rapid.IntRange(1, 40).Draw(t, "reads every"), rapid.IntRange(0, 20_000).Draw(t, "step")
		const tries = 4000
		sent := 0
		for i := range tries {
			var covered bool
			if b, covered = b.Send(tier, uint64(1+i/every), protocol.Time(i*step)); covered {
				sent++
			}
			if b.Credits() < 0 || b.Credits() > b.Mode.Size() {
				t.Fatalf("the budget is %+v", b)
			}
		}
		credits := b.Mode.Size()
		if b.Mode == Default {
			credits += credits*tries*step/day + 1
		}
		if turns := credits / int(2*tier-1); sent > (turns+1)*min(every, 20) || sent == 0 {
			t.Fatalf("%d sends passed on %d turns", sent, turns)
		}
	})
}
