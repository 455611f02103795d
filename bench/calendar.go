package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"agentd/client"
)

const (
	calendarEvents, calendarYears = 20_000, 10
	loadTarget, scheduleTarget    = 2 * time.Second, 200 * time.Millisecond
	schedules                     = 15 // of each width
)

// calendarSuite gives three daemons a large calendar each, and has one find times with the other two.
func calendarSuite(ctx context.Context, h *harness) error {
	p, err := h.startPair(ctx)
	if err != nil {
		return err
	}
	defer p.close()
	opener := p.sender
	third, err := h.startDaemon(ctx, p.dir, "third", false)
	if err != nil {
		return err
	}
	defer third.close()
	if err := h.introduce(ctx, opener, third); err != nil {
		return err
	}
	file, content := filepath.Join(h.dir, "decade.ics"), decade()
	if err := os.WriteFile(file, content, 0o600); err != nil {
		return err
	}
	var loads []time.Duration
	for _, d := range []*daemon{opener, p.receiver, third} {
		took, err := timeCommand(d.command(ctx, "calendar", "add", file, "--passphrase-file", h.passphraseFile()))
		if err != nil {
			return err
		}
		loads = append(loads, took)
	}
	row := func(name string, took []time.Duration, target time.Duration) []string {
		worst := percentile(took, 100)
		return []string{
			name,
			milliseconds(median(took)),
			milliseconds(worst),
			verdict("target "+target.String(), worst < target),
		}
	}
	rows := [][]string{{"", "median", "worst"}, row("calendar add, "+megabytes(int64(len(content))), loads, loadTarget)}
	for _, days := range []int{14, 90} {
		took, err := timeSchedules(ctx, h, opener, days)
		if err != nil {
			return err
		}
		rows = append(rows, row(fmt.Sprintf("schedule, %d days", days), took, scheduleTarget))
	}
	printTable(rows...)
	return nil
}

// timeSchedules times calls that end in a proposal to all of d's peers.
func timeSchedules(ctx context.Context, h *harness, d *daemon, days int) (took []time.Duration, err error) {
	peers, err := client.Peers.Call(ctx, d.conn, client.None{})
	if err != nil {
		return nil, err
	}
	r := client.ScheduleRequest{
		For:    client.In(time.Hour),
		Within: client.In(time.Duration(days) * 24 * time.Hour),
		Wait:   client.In(patience),
	}
	for _, p := range peers {
		r.Peers = append(r.Peers, p.AgentID.String())
	}
	for range schedules {
		began := time.Now()
		s, err := client.Schedule.Call(ctx, d.conn, r)
		if err != nil {
			return nil, err
		}
		took = append(took, time.Since(began))
		if s.State != client.CaseProposed || len(s.Peers) != 2 || len(s.Unknown) > 0 {
			return nil, fmt.Errorf("no time was proposed from three calendars: %+v", s)
		}
		if _, err := asPrincipal(ctx, h, d, client.Deny, client.TicketRequest{ID: s.Ticket.String()}); err != nil {
			return nil, err
		}
	}
	return took, nil
}

// decade returns a calendar that ends a year from now. One event in a hundred repeats weekly for a year.
func decade() []byte {
	const step = calendarYears * 365 * 24 * time.Hour / calendarEvents
	first := time.Now().AddDate(1-calendarYears, 0, 0)
	ics := []byte("BEGIN:VCALENDAR\r\nVERSION:2.0\r\n")
	for i := range calendarEvents {
		start := first.Add(time.Duration(i) * step).Truncate(15 * time.Minute)
		ics = fmt.Appendf(
			ics,
			"BEGIN:VEVENT\r\nUID:%d@example.org\r\nDTSTART;TZID=Europe/Berlin:%s\r\nDURATION:PT45M\r\nSUMMARY:Meeting %[1]d\r\n"+
				"LOCATION:Room 4\r\nATTENDEE;CN=A Colleague:mailto:colleague@example.org\r\n",
			i,
			start.Format("20060102T150405"),
		)
		if i%100 == 0 {
			ics = append(ics, "RRULE:FREQ=WEEKLY;COUNT=52\r\n"...)
		}
		ics = append(ics, "END:VEVENT\r\n"...)
	}
	return append(ics, "END:VCALENDAR\r\n"...)
}
