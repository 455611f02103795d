package scheduling

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/rule/calendar"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// stored is one calendar. Its times are apart, since they are large.
type stored struct {
	client.Calendar `json:"calendar"`
	// Secret is its [secret], encrypted, and Version a digest of its times.
	Secret  protocol.Bytes `json:"secret"`
	Version protocol.Bytes `json:"version"`
	Tried   protocol.Time  `json:"tried"`
}

// A secret is what the agent may not read of a calendar.
type secret struct {
	URL      string   `json:"url"`
	Problems []string `json:"problems"`
}

type loaded struct {
	version  string
	calendar *calendar.Calendar
}

// timesTable maps a calendar's name to its times, encrypted.
var timesTable = store.Table{Name: "calendar-times"}

var secretContext = []byte("agentd/1 calendar")

func nameKey(name string) []byte { return []byte(strings.ToLower(strings.TrimSpace(name))) }

func (f *feature) secret(s stored) (opened secret) {
	if plain, err := f.self.StorageKey.Decrypt(s.Secret, secretContext); err == nil {
		_ = json.Unmarshal(plain, &opened) // a feed with no address fails by itself
	}
	return opened
}

// put stores a copy that has just been read.
func (f *feature) put(tx *store.Tx, r client.CalendarRequest) (client.Calendar, error) {
	if err := protocol.CheckName("calendar's name", r.Name); err != nil {
		return client.Calendar{}, protocol.Invalid.Errorf("%w", err)
	}
	var c calendar.Calendar
	if err := c.UnmarshalBinary(r.Times); err != nil {
		return client.Calendar{}, protocol.Invalid.Errorf("%w", err)
	}
	now, problems := protocol.At(time.Now()), r.Problems[:min(len(r.Problems), client.MaxProblems)]
	plain, err := json.Marshal(secret{r.URL, problems})
	version := f.self.DigestKey.MAC(secretContext, r.Times)
	s := stored{
		Calendar: client.Calendar{
			Name:    r.Name,
			Feed:    r.URL != "",
			Events:  c.Events(),
			Read:    now,
			Unclear: max(r.Unclear, len(r.Problems)),
		},
		Secret:  f.self.StorageKey.Encrypt(plain, secretContext),
		Version: version[:],
		Tried:   now,
	}
	if before, _ := f.calendars.Get(tx, nameKey(r.Name)); !bytes.Equal(before.Version, s.Version) {
		tx.Put(timesTable, nameKey(r.Name), f.self.StorageKey.Encrypt(r.Times, secretContext))
	}
	f.calendars.Put(tx, nameKey(r.Name), s)
	s.Problems = problems
	return s.Calendar, err
}

func (f *feature) add(
	ctx context.Context,
	caller *api.Caller,
	r client.CalendarRequest,
) (_ client.Calendar, err error) {
	if r.URL != "" {
		if r, err = fetch(ctx, r.Name, r.URL); err != nil {
			return client.Calendar{}, err
		}
	}
	return store.Write(f.db, func(tx *store.Tx) (client.Calendar, error) {
		f.journal.Record(
			tx,
			journal.Act{
				By:      caller.Principal(),
				Kind:    "calendar",
				Summary: fmt.Sprintf("Added the calendar %q.", r.Name),
			},
		)
		tx.OnCommit(f.added.Ring)
		return f.put(tx, r)
	})
}

// source is what a calendar's version is made of. A feed stays the same one when it is read again.
func (f *feature) source(s stored) any {
	if s.Feed {
		return []any{s.Name, f.secret(s).URL}
	}
	return []any{s.Name, s.Version}
}

func (f *feature) remove(
	_ context.Context, caller *api.Caller, shown client.Version, r client.NameRequest,
) (client.Calendars, error) {
	return store.Write(f.db, func(tx *store.Tx) (client.Calendars, error) {
		s, _ := f.calendars.Get(tx, nameKey(r.Name))
		if err := f.versions.Check(shown, "that calendar", f.source(s)); err != nil {
			return client.Calendars{}, err
		}
		if !tx.Delete(timesTable, nameKey(r.Name)) {
			return client.Calendars{}, protocol.SeeCalendars.After(
				protocol.Invalid.Errorf("there is no calendar %.64q", r.Name),
			)
		}
		f.calendars.Delete(tx, nameKey(r.Name))
		tx.OnCommit(func() { f.unload(r.Name) })
		f.journal.Record(
			tx,
			journal.Act{
				By:      caller.Principal(),
				Kind:    "remove-calendar",
				Summary: fmt.Sprintf("Removed the calendar %q.", r.Name),
			},
		)
		return f.describe(tx, caller), nil
	})
}

func (f *feature) list(_ context.Context, caller *api.Caller, _ client.None) (client.Calendars, error) {
	return store.Read(f.db, func(tx *store.Tx) (client.Calendars, error) { return f.describe(tx, caller), nil })
}

func (f *feature) describe(tx *store.Tx, caller *api.Caller) client.Calendars {
	all := client.Calendars{Hours: f.hourLines(tx), Version: f.versions.For(caller, f.hourLines(tx))}
	_, all.HoursRead = f.readHours(tx)
	for _, s := range f.calendars.All(tx) {
		s.Calendar.Version = f.versions.For(caller, f.source(s))
		if caller.Role() == client.Principal {
			s.Problems = f.secret(s).Problems
		}
		all.Calendars = append(all.Calendars, s.Calendar)
	}
	return all
}

func (f *feature) listBusy(_ context.Context, _ *api.Caller, r client.BusyRequest) ([]client.Span, error) {
	if r.To <= r.From || r.To > r.From.Add(100*366*24*time.Hour) {
		return nil, protocol.Invalid.Errorf("the end must come after the start, and within a century of it")
	}
	return store.Read(f.db, func(tx *store.Tx) (spans []client.Span, _ error) {
		busy, known, err := f.busy(tx, r.From.Local(), r.To.Local())
		for _, s := range busy {
			spans = append(spans, client.Span(s))
		}
		if err == nil && !known && busy == nil {
			err = protocol.AddCalendar.After(
				protocol.Refused.Errorf("the principal has added no calendar, so when they are free is unknown"),
			)
		}
		return spans, err
	})
}

// busy also reports whether there is any calendar to go by.
func (f *feature) busy(tx *store.Tx, from, to time.Time) (spans []calendar.Span, known bool, err error) {
	spans = booked(tx, from, to)
	for _, s := range f.calendars.All(tx) {
		c, err := f.load(tx, s)
		if err != nil {
			return nil, false, fmt.Errorf("the calendar %q is damaged; add it again", s.Name)
		}
		spans, known = append(spans, c.Busy(from, to, time.Local)...), true
	}
	return calendar.Merge(spans), known, nil
}

func (f *feature) load(tx *store.Tx, s stored) (*calendar.Calendar, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if l := f.loaded[string(nameKey(s.Name))]; l.version == string(s.Version) {
		return l.calendar, nil
	}
	c := new(calendar.Calendar)
	plain, err := f.self.StorageKey.Decrypt(tx.Get(timesTable, nameKey(s.Name)), secretContext)
	if err != nil {
		return c, err
	}
	if err := c.UnmarshalBinary(plain); err != nil {
		return c, err
	}
	f.loaded[string(nameKey(s.Name))] = loaded{string(s.Version), c}
	return c, nil
}

func (f *feature) unload(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.loaded, string(nameKey(name)))
}
