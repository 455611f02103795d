package conflict

import (
	"slices"
	"time"

	"agentd/protocol"
)

// The bounds of what a peer learns of a calendar.
const (
	Grain   = 15 * time.Minute
	Horizon = 90 * 24 * time.Hour
)

// A Window is a series of grains.
type Window struct {
	From   protocol.Time `json:"from"`
	Grains int           `json:"grains"`
}

// Grains returns how many grains it takes to cover d.
func Grains(d time.Duration) int { return int((d + Grain - 1) / Grain) }

// At returns the start of grain i.
func (w Window) At(i int) protocol.Time { return w.From.Add(time.Duration(i) * Grain) }

// Check refuses a window that would show more of a calendar than it should. One
// that is off the grain would show its exact times.
func (w Window) Check(now protocol.Time) error {
	if w.Grains < 1 || w.Grains > Grains(Horizon) || int64(w.From)%Grain.Milliseconds() != 0 ||
		w.At(w.Grains) > now.Add(Horizon+time.Hour) ||
		w.At(w.Grains) < now {
		return protocol.Invalid.Errorf("the time to search must lie within the next 90 days")
	}
	return nil
}

// Free has one bit for each grain of a window, set if it is free.
type Free []byte

// Offer returns the grains of w that start between now and the horizon, and for which free says so.
func (w Window) Offer(now protocol.Time, free func(start, end time.Time) bool) Free {
	bits := make(Free, (w.Grains+7)/8)
	for i := range w.Grains {
		if w.At(i) >= now && w.At(i) < now.Add(Horizon) && free(w.At(i).Local(), w.At(i+1).Local()) {
			bits[i/8] |= 1 << (i % 8)
		}
	}
	return bits
}

// Has reports whether length grains from first on are all free.
func (f Free) Has(first, length int) bool {
	for i := first; i < first+length; i++ {
		if i < 0 || i/8 >= len(f) || f[i/8]&(1<<(i%8)) == 0 {
			return false
		}
	}
	return true
}

// Slots returns the first grain of up to most stretches, earliest first, in
// which everyone is free for length grains.
func (w Window) Slots(length, most int, everyone ...Free) (starts []int) {
	run := 0
	for i := 0; i < w.Grains && len(starts) < most; i++ {
		run++
		if slices.ContainsFunc(everyone, func(f Free) bool { return !f.Has(i, 1) }) {
			run = 0
		} else if run == length {
			starts = append(starts, i+1-length)
		}
	}
	return starts
}
