package calendar

import (
	"strings"
	"time"
	"unicode"

	ics "github.com/arran4/golang-ical"
)

// Event returns an iCalendar file that holds one busy event, made at stamp.
// Times are written in UTC, in whole seconds.
func Event(uid, summary string, when Span, stamp time.Time) []byte {
	file := ics.NewCalendar()
	file.SetProductId("-//agentd//agentd//EN")
	event := file.AddEvent(printable(uid, ""))
	event.SetDtStampTime(stamp)
	event.SetStartAt(when.Start)
	event.SetEndAt(when.End)
	event.SetSummary(printable(strings.ReplaceAll(summary, "\r\n", "\n"), "\n\t"))
	return []byte(file.Serialize(ics.WithNewLineWindows))
}

// printable makes text valid UTF-8, with a space for each control character
// that is not in keep.
func printable(text, keep string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && !strings.ContainsRune(keep, r) {
			return ' '
		}
		return r
	}, text)
}
