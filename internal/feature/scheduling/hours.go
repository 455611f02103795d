package scheduling

import (
	"context"
	"fmt"
	"strings"

	"agentd/client"
	"agentd/conflict"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
)

var hoursKey = []byte("hours")

func (f *feature) setHours(
	_ context.Context, caller *api.Caller, shown client.Version, r client.HoursRequest,
) (client.Calendars, error) {
	return store.Write(f.db, func(tx *store.Tx) (client.Calendars, error) {
		if err := f.versions.Check(shown, "when you may be booked", f.hourLines(tx)); err != nil {
			return client.Calendars{}, err
		}
		if _, err := conflict.ParseHours(r.Hours); err != nil {
			return client.Calendars{}, err
		}
		f.hours.Put(tx, hoursKey, r.Hours)
		all := f.describe(tx, caller)
		summary := "Set the hours for booking: " + strings.Join(all.HoursRead, "; ") + "."
		f.journal.Record(tx, journal.Act{By: caller.Principal(), Kind: "hours", Summary: summary})
		return all, nil
	})
}

func (f *feature) hourLines(tx *store.Tx) []string {
	if lines, _ := f.hours.Get(tx, hoursKey); len(lines) > 0 {
		return lines
	}
	return conflict.DefaultHours
}

// readHours returns the stored hours, and each line in words. An earlier version may
// have stored a line that is unclear, and that one allows no booking.
func (f *feature) readHours(tx *store.Tx) (hours conflict.Hours, words []string) {
	for _, line := range f.hourLines(tx) {
		read, err := conflict.ParseHours([]string{line})
		if err != nil {
			words = append(words, fmt.Sprintf("not %.64q, which is unclear and must be set again", line))
			continue
		}
		hours = append(hours, read...)
		words = append(words, read.Describe())
	}
	return hours, words
}
