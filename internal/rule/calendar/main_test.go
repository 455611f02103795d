package calendar_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"agentd/internal/rule/calendar"
	"agentd/internal/testkit/ruletest"
)

var berlin = must(time.LoadLocation("Europe/Berlin"))

func TestMain(m *testing.M) { ruletest.Main(m) }

func must[T any](value T, err error) T { return ruletest.Must(value, err) }

// at reads a UTC time such as 20270104 or 20270104T0930.
func at(text string) time.Time { return must(time.Parse("20060102T150405"[:len(text)], text)) }

// show writes spans in UTC as "0104T0900-1000 0105T2300-0106T2300".
func show(spans []calendar.Span) string {
	var words []string
	for _, s := range spans {
		start, end := s.Start.Format("0102T1504"), s.End.Format("0102T1504")
		words = append(words, start+"-"+strings.TrimPrefix(end, start[:5]))
	}
	return strings.Join(words, " ")
}

// block makes a component of lines that are parted by |.
func block(name string, lines ...string) string {
	return "BEGIN:" + name + "\n" + strings.ReplaceAll(strings.Join(lines, "|"), "|", "\n") + "\nEND:" + name
}

func file(lines ...string) string  { return block("VCALENDAR", lines...) + "\n" }
func event(lines ...string) string { return block("VEVENT", lines...) }

// resaved returns text as other programs would save it.
func resaved(text string) map[string]string {
	unix := strings.ReplaceAll(text, "\r\n", "\n")
	windows := strings.ReplaceAll(unix, "\n", "\r\n")
	return map[string]string{
		"LF":           unix,
		"CRLF":         windows,
		"BOM and LF":   "\uFEFF" + unix,
		"BOM and CRLF": "\uFEFF" + windows,
	}
}

// parse returns the calendar as it is after being stored and loaded.
func parse(t testing.TB, text string) (*calendar.Calendar, []calendar.Problem) {
	t.Helper()
	c, problems, err := calendar.Parse([]byte(text), berlin)
	if err != nil {
		t.Fatal(err)
	}
	return reload(t, c), problems
}

func reload(t testing.TB, c *calendar.Calendar) *calendar.Calendar {
	t.Helper()
	stored, loaded := must(c.MarshalBinary()), new(calendar.Calendar)
	if err := loaded.UnmarshalBinary(stored); err != nil || !bytes.Equal(stored, must(loaded.MarshalBinary())) {
		t.Fatalf("the stored form does not load as it was: %v", err)
	}
	return loaded
}
