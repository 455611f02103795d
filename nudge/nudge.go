// Package nudge is the rules of a nudge: one kind suggestion from one agent to
// another, with no free text, so that it can neither complain nor quote.
//
// The sender asks its [History] when one may leave, and the receiver asks its
// own whether to take one.
package nudge

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"agentd/protocol"
)

// A Word is one suggestion.
type Word struct {
	Word    string `json:"word"`
	Meaning string `json:"meaning"`
}

// Words lists every word. Each is about the sender's principal, for the receiver's to act on.
var Words = []Word{
	{"check-in", "Ask how they are doing."},
	{"plan-time", "Plan some time together."},
	{"offer-help", "Offer to take something off their hands."},
	{"say-thanks", "Thank them for something."},
	{"encourage", "A word of encouragement would land well."},
	{"celebrate", "There is something to celebrate with them."},
	{"listen", "Make a moment just to listen."},
	{"give-space", "Give them some time to themselves."},
	{"let-rest", "Make it easy for them to rest."},
	{"share-meal", "Suggest a meal together."},
	{"go-outside", "Suggest a walk, or some time outside."},
	{"small-surprise", "A small surprise would be welcome."},
}

// Find returns the word with that name, in any letter case.
func Find(name string) (Word, error) {
	names := make([]string, len(Words))
	for i, w := range Words {
		names[i] = w.Word
	}
	name, err := protocol.Choose("nudge", strings.NewReplacer(" ", "-", "_", "-").Replace(strings.TrimSpace(name)),
		names)
	if err != nil {
		return Word{}, err
	}
	return Words[slices.Index(names, name)], nil
}

// Padded returns w at the one length that every word has on the wire.
func (w Word) Padded() string { return fmt.Sprintf("%-24s", w.Word) }

// The timing of a nudge.
const (
	// It leaves after a delay between these, so that its time says little.
	MinDelay = time.Hour
	MaxDelay = 6 * time.Hour
	// Life is how long its word is kept.
	Life = 72 * time.Hour

	day, week, perWeek = 24 * time.Hour, 7 * 24 * time.Hour, 3
	// slack lets a receiver take what an honest sender sent a day apart.
	slack = time.Hour
)

// A History is the times of the last nudges in one direction, oldest first.
type History []protocol.Time

// Next returns the earliest time at which another keeps to the limits: one a day, and three a week.
func (h History) Next() (next protocol.Time) {
	if n := len(h); n >= perWeek {
		next = h[n-perWeek].Add(week)
	}
	if n := len(h); n > 0 {
		next = max(next, h[n-1].Add(day))
	}
	return next
}

// Add returns the history with another nudge.
func (h History) Add(at protocol.Time) History {
	return append(slices.Clone(h[max(0, len(h)+1-perWeek):]), at)
}

// Admits reports whether a receiver takes a nudge that arrives now.
func (h History) Admits(now protocol.Time) bool { return now.Add(slack) >= h.Next() }

// Departure returns when a nudge that is asked for now leaves, given the history
// of departures and a random fraction from 0 to 1.
func (h History) Departure(now protocol.Time, random float64) protocol.Time {
	earliest := max(now.Add(MinDelay), h.Next())
	return earliest + protocol.Time(random*float64(max(0, now.Add(MaxDelay)-earliest)))
}
