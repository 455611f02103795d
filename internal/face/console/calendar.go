package console

import (
	"fmt"
	"io"
	"mime"
	"path/filepath"
	"strings"

	"agentd/client"
	"agentd/internal/rule/numeral"
	"agentd/protocol"
)

var calendarPage = &page{name: "calendar", title: "Calendar", load: loadCalendar}

type calendarData struct {
	Sources []client.Calendar
	Hours   string
	// HoursRead says how Hours are read, and Version is theirs.
	HoursRead []string
	Version   client.Version
	Cases     []proposal
}

// A proposal is a case of any kind, since they all end in something to confirm or to read.
type proposal struct{ client.Case }

// decision returns the id of the ticket for which it waits, or "".
func (p proposal) decision() string {
	switch {
	case p.Ticket != protocol.TicketID{}:
		return p.Ticket.String()
	case !p.Held.IsZero():
		return p.Held.String()
	default:
		return ""
	}
}

func loadCalendar(v *visit) any {
	all := call(v, client.GetCalendars, client.None{})
	d := calendarData{
		Sources: all.Calendars, Hours: strings.Join(all.Hours, "\n"), HoursRead: all.HoursRead, Version: all.Version,
	}
	for _, c := range call(v, client.Cases, client.CasesRequest{Limit: 20}) {
		d.Cases = append(d.Cases, proposal{c})
	}
	return d
}

func addCalendar(v *visit) outcome {
	r := client.CalendarRequest{Name: strings.TrimSpace(v.field("name")), URL: strings.TrimSpace(v.field("url"))}
	file, _, err := v.r.FormFile("file")
	v.require((err == nil) != (r.URL != ""), "choose a file or paste an address, but not both")
	if err == nil {
		defer file.Close()
		r, err = client.ReadCalendar(r.Name, file)
		v.fail(err)
	}
	c := call(v, client.AddCalendar, r)
	return outcome{
		to:     calendarPage,
		Notice: fmt.Sprintf("Added %s, with %s.", c.Name, numeral.Count(c.Events, "event")),
	}
}

func removeCalendar(v *visit) outcome {
	decide(v, client.RemoveCalendar, client.NameRequest{Name: v.query("name")})
	return outcome{to: calendarPage, Notice: "The calendar is removed."}
}

func setHours(v *visit) outcome {
	var r client.HoursRequest
	for line := range strings.Lines(v.field("hours")) {
		if line = strings.TrimSpace(line); line != "" {
			r.Hours = append(r.Hours, line)
		}
	}
	read := strings.Join(decide(v, client.SetHours, r).HoursRead, "; ")
	return outcome{to: calendarPage, Notice: fmt.Sprintf("Your hours are saved. You may be booked: %s.", read)}
}

// download hands over what a case has come out as. It holds a peer's words, so
// the browser must save it and never show it.
func download(v *visit) outcome {
	found := call(v, client.Cases, client.CasesRequest{ID: v.query("id")})
	v.require(len(found) == 1 && found[0].Document != "", "that has not come out as a file")
	if v.err == nil {
		name := fmt.Sprintf("agreed-%.8s%s", found[0].ID, filepath.Ext(found[0].File))
		v.w.Header().Set("Content-Type", "application/octet-stream")
		v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
		_, _ = io.WriteString(v.w, found[0].Document) // fails only when nobody is left to tell
	}
	return outcome{}
}
