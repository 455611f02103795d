package nudge_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"agentd/nudge"
	"agentd/protocol"
)

const day = 24 * time.Hour

var monday = protocol.At(time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC))

func Example() {
	word, _ := nudge.Find("Check in")
	var sent nudge.History
	leaves := sent.Departure(monday, 0.5)
	fmt.Println(word.Word, "leaves after", leaves.Local().Sub(monday.Local()))

	taken := nudge.History{}.Add(leaves)
	fmt.Println("another that evening:", taken.Admits(leaves.Add(8*time.Hour)))
	fmt.Println("another the next day:", taken.Admits(leaves.Add(day)))
	// Output:
	// check-in leaves after 3h30m0s
	// another that evening: false
	// another the next day: true
}

func TestEveryWordIsFoundAndHasOneLength(t *testing.T) {
	for _, w := range nudge.Words {
		if found, err := nudge.Find(w.Padded()); found != w || len(w.Padded()) != len(nudge.Words[0].Padded()) {
			t.Errorf("%q is found as %v, %v", w.Padded(), found, err)
		}
	}
	if _, err := nudge.Find("do-the-dishes"); protocol.CodeOf(err) != protocol.Invalid {
		t.Errorf("an invented word gives %v", err)
	}
}

func TestAnHonestSenderKeepsTheDelayAndTheLimitsAndIsAdmitted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var asked, departed, taken nudge.History
		var all []protocol.Time
		now := monday
		for range 20 {
			now = max(now.Add(time.Duration(rapid.IntRange(0, 72*60).Draw(t, "minutes"))*time.Minute), asked.Next())
			leaves := departed.Departure(now, rapid.Float64Range(0, 1).Draw(t, "random"))
			if leaves < now.Add(nudge.MinDelay) || leaves > now.Add(nudge.MaxDelay) {
				t.Fatalf("asked for at %v, it leaves at %v", now, leaves)
			}
			if n := len(all); (n > 0 && leaves < all[n-1].Add(day)) || (n > 2 && leaves < all[n-3].Add(7*day)) {
				t.Fatalf("%v follows %v", leaves, all)
			}
			arrives := leaves.Add(time.Duration(rapid.IntRange(0, 60).Draw(t, "on the way")) * time.Minute)
			if !taken.Admits(arrives) {
				t.Fatalf("%v is not admitted after %v", arrives, taken)
			}
			asked = asked.Add(now)
			departed = departed.Add(leaves)
			taken = taken.Add(max(arrives, taken.Next()))
			all = append(all, leaves)
		}
		if len(taken) > 3 {
			t.Fatalf("the history has grown to %d", len(taken))
		}
	})
}
