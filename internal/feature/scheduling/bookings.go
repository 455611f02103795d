package scheduling

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agentd/client"
	"agentd/internal/core/negotiation"
	"agentd/internal/edge/config"
	"agentd/internal/edge/store"
	"agentd/internal/rule/calendar"
	"agentd/protocol"
)

// bookings maps the end of a time that our principal has confirmed, and its case, to its start.
var bookings = store.Table{Name: "bookings"}

func bookingKey(c negotiation.Case, slot calendar.Span) []byte {
	return append(store.Number(uint64(protocol.At(slot.End))), c.Key()...)
}

func booked(tx *store.Tx, from, to time.Time) (spans []calendar.Span) {
	for key, value := range tx.Scan(bookings, nil, store.Number(uint64(protocol.At(from)+1))) {
		start, end := protocol.Time(store.ParseNumber(value)), protocol.Time(store.ParseNumber(key[:8]))
		if start < protocol.At(to) {
			spans = append(
				spans,
				calendar.Span{
					Start: max(start, protocol.At(from)).Local().UTC(),
					End:   min(end, protocol.At(to)).Local().UTC(),
				},
			)
		}
	}
	return spans
}

// clash warns of what has come into the calendars since the time was found.
func (f *feature) clash(tx *store.Tx, m meeting, t times) string {
	if len(t.Starts) == 0 {
		return ""
	}
	slot := m.slot(t.Starts[0])
	busy, _, err := f.busy(tx, slot.Start, slot.End)
	if err != nil {
		return "One of your calendars cannot be read, so this time may clash with it."
	}
	if len(busy) == 0 {
		return ""
	}
	when := make([]string, len(busy))
	for i, span := range busy {
		when[i] = describe(span)
	}
	return fmt.Sprintf("This time now clashes with your calendar: you are busy on %s.", strings.Join(when, ", and on "))
}

// book holds the time from our principal's word on, so that no other round can take it.
func (f *feature) book(tx *store.Tx, c negotiation.Case, m meeting, t times) error {
	slot := m.slot(t.Starts[0])
	if len(booked(tx, slot.Start, slot.End)) > 0 || slot.End.Before(time.Now()) {
		return protocol.Refused.Errorf(
			"that time has passed, or you have confirmed something else for it; deny this, and schedule again",
		)
	}
	tx.Put(bookings, bookingKey(c, slot), store.Number(uint64(protocol.At(slot.Start))))
	return nil
}

func (f *feature) ended(tx *store.Tx, c negotiation.Case, m meeting, t times) {
	if len(t.Starts) == 0 {
		return
	}
	slot := m.slot(t.Starts[0])
	tx.Delete(bookings, bookingKey(c, slot))
	if c.State == client.CaseAgreed {
		tx.Put(bookings, bookingKey(c, slot), store.Number(uint64(protocol.At(slot.Start))))
		f.export(tx, c.Key())
	}
}

// erased has the event's file written again, without its title.
func (f *feature) erased(tx *store.Tx, c negotiation.Case) {
	if c.State == client.CaseAgreed {
		f.export(tx, c.Key())
	}
}

func (f *feature) show(tx *store.Tx, c negotiation.Case, m meeting, t times, shown *client.Case) {
	if c.State != client.CaseAgreed {
		return
	}
	slot := m.slot(t.Starts[0])
	people := []string{f.self.Card.PrincipalName}
	for _, agent := range c.Others() {
		peer, _ := f.peers.Get(tx, agent)
		people = append(people, peer.Card.PrincipalName)
	}
	shown.File = filepath.Join(
		f.home.Events(),
		fmt.Sprintf("%s-%.8s.ics", slot.Start.Local().Format(time.DateOnly), c.ID()),
	)
	shown.Document = string(
		calendar.Event(c.ID().String(), cmp.Or(m.Title, strings.Join(people, " and ")), slot, c.Opened.Local()),
	)
}

// writeEvent is a job, so that a file which cannot be written now is written later.
func (f *feature) writeEvent(id []byte) error {
	shown, err := store.Read(f.db, func(tx *store.Tx) (client.Case, error) {
		c, _ := f.meetings.Get(tx, protocol.CaseID(id))
		return f.meetings.Show(tx, c), nil
	})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(f.home.Events(), 0o700); err != nil {
		return err
	}
	return config.WriteShared(shown.File, []byte(shown.Document))
}
