// Package backoff is the one schedule by which anything is tried again.
package backoff

import (
	"math/rand/v2"
	"time"
)

// A Schedule doubles its delay from First up to Longest.
type Schedule struct {
	First, Longest time.Duration
}

// Delay returns the wait after attempt, counted from 0. It is up to a quarter
// shorter at random, so that two daemons do not stay in step.
func (s Schedule) Delay(attempt int) time.Duration {
	delay := min(s.First<<min(attempt, 20), s.Longest)
	return delay - rand.N(delay/4+1)
}
