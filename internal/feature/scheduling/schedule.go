// Package scheduling keeps the principal's calendars, and finds times with peers.
//
// A calendar is reduced to its times before it is stored. What leaves is less
// still: whether each quarter of an hour is free.
package scheduling

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/client"
	"agentd/conflict"
	"agentd/identity"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/negotiation"
	"agentd/internal/edge/config"
	"agentd/internal/edge/notify"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/protocol"
)

type feature struct {
	self     *identity.Agent
	home     config.Workspace
	db       *store.Store
	journal  *journal.Journal
	peers    *peers.Table
	versions api.Versions

	calendars *store.Records[stored]
	hours     *store.Records[[]string]
	meetings  *negotiation.Rounds[meeting, availability, times]
	export    func(tx *store.Tx, id []byte)
	added     notify.Bell

	mu     sync.Mutex
	loaded map[string]loaded // by name
}

// Register adds the feature's message kind and operations, and returns what refreshes feeds until its context ends.
func Register(p core.Parts, home config.Workspace) func(context.Context) {
	f := &feature{
		self:      p.Self,
		home:      home,
		db:        p.DB,
		journal:   p.Journal,
		peers:     p.Peers,
		added:     notify.NewBell(),
		loaded:    map[string]loaded{},
		calendars: newCalendars(),
		hours:     store.NewRecords[[]string]("hours"),
		versions:  p.API.Versions(),
	}
	f.meetings = negotiation.NewRounds(p.Cases, negotiation.Rules[meeting, availability, times]{
		Kind: courier.Kind{
			Name: "schedule", Type: protocol.Notification, Level: protocol.LevelMessages,
			Calendar: true, Discord: client.Planned,
		},
		Proposes: func(m meeting, t times) string { return "to meet on " + describe(m.slot(t.Starts[0])) },
		Join:     func(tx *store.Tx, m meeting) (availability, error) { return f.offer(tx, m, protocol.Daily{}) },
		Confirm:  f.book, Warn: f.clash, Ended: f.ended, Show: f.show, Erased: f.erased, Delegable: true,
		Erase: meeting.untitled, // at once, since a title goes into a file
	})
	f.export = p.Timers.RegisterJob("event", f.writeEvent)
	api.Handle(p.API, client.Schedule, f.schedule)
	api.Handle(p.API, client.Busy, f.listBusy)
	api.Handle(p.API, client.GetCalendars, f.list)
	api.Handle(p.API, client.AddCalendar, f.add)
	api.Decide(p.API, client.RemoveCalendar, f.remove)
	api.Decide(p.API, client.SetHours, f.setHours)
	return f.refresh
}

func (f *feature) schedule(
	ctx context.Context,
	_ *api.Caller,
	r client.ScheduleRequest,
) (s client.Scheduled, err error) {
	var between protocol.Daily
	if err := between.UnmarshalText([]byte(cmp.Or(r.Between, "off"))); err != nil {
		return s, err
	}
	now := time.Now()
	earliest := max(cmp.Or(r.From, protocol.At(now.Add(time.Hour))), protocol.At(now))
	from := earliest.Local().Add(conflict.Grain - time.Millisecond).Truncate(conflict.Grain)
	within := min(cmp.Or(r.Within.Duration(), 14*24*time.Hour), now.Add(conflict.Horizon).Sub(from))
	if r.Within.Duration() > conflict.Horizon {
		return s, protocol.Refused.Errorf("a schedule looks at most 90 days ahead")
	}
	m := meeting{
		conflict.Window{From: protocol.At(from), Grains: conflict.Grains(within)},
		conflict.Grains(r.For.Duration()),
		r.Title,
		r.Look,
	}
	id, err := f.meetings.Begin(r.Peers, func(tx *store.Tx) (meeting, availability, error) {
		ours, err := f.offer(tx, m, between)
		return m, ours, err
	})
	if err != nil {
		return s, err
	}
	c, shown, err := f.meetings.Await(ctx, id, r.Wait)
	s.Case = shown
	_, found, _ := f.meetings.Read(c)
	for _, start := range found.Starts {
		s.Slots = append(s.Slots, client.Span(m.slot(start)))
	}
	if err == nil {
		s.Unknown, err = store.Read(f.db, func(tx *store.Tx) ([]string, error) { return f.unknown(tx, c), nil })
	}
	return s, err
}

// unknown names those of the seats that we see who have no calendar.
func (f *feature) unknown(tx *store.Tx, c negotiation.Case) (names []string) {
	for i, seat := range c.Seats {
		var a availability
		if json.Unmarshal(seat.Value, &a) != nil || a.Known {
			continue
		}
		if i == 0 {
			names = append(names, f.self.Card.AgentName)
		} else {
			names = append(names, f.peers.Name(tx, seat.Agent))
		}
	}
	return names
}

// offer returns when our principal can be booked. With no calendar that is only their hours.
func (f *feature) offer(tx *store.Tx, m meeting, between protocol.Daily) (availability, error) {
	now := protocol.At(time.Now())
	if err := m.Window.Check(now); err != nil {
		return availability{}, err
	}
	busy, known, err := f.busy(tx, m.Window.From.Local(), m.Window.At(m.Window.Grains).Local())
	hours, _ := f.readHours(tx)
	free := m.Window.Offer(now, func(start, end time.Time) bool {
		for len(busy) > 0 && !busy[0].End.After(start) {
			busy = busy[1:]
		}
		wanted := between == protocol.Daily{} || (between.Holds(start) && between.Holds(end.Add(-time.Minute)))
		return wanted && hours.Allow(start, end) && (len(busy) == 0 || !busy[0].Start.Before(end))
	})
	return availability{known, protocol.Bytes(free)}, err
}
