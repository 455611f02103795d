package calendar_test

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	ics "github.com/arran4/golang-ical"
	"pgregory.net/rapid"

	"agentd/internal/rule/calendar"
	"agentd/protocol"
)

func TestWhatIsNoCalendarIsRefused(t *testing.T) {
	whole := file(event(nine))
	for text, cause := range map[string]string{
		" \n": "empty", "<!DOCTYPE html>": "HTML", "PK\x03\x04": "zip", "a,b": "no BEGIN:VCALENDAR", event(nine): "no BEGIN:VCALENDAR",
		whole[:len(whole)-4]: "cut off", whole + whole[:40]: "cut off", whole[:29] + whole: "cut off",
	} {
		_, _, err := calendar.Parse([]byte(text), nil)
		if protocol.CodeOf(err) != protocol.Invalid || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: %v, want %s", text, err, cause)
		}
	}
	if _, _, err := calendar.Parse(make([]byte, calendar.MaxSize+1), nil); protocol.CodeOf(err) != protocol.Refused {
		t.Errorf("too large: %v", err)
	}
}

func TestProblemNamesTheEvent(t *testing.T) {
	c, problems := parse(
		t,
		file(event(nine, "DESCRIPTION:a| b"), event("UID:u|SUMMARY:Caf\xc3| \xa9\\, then\x1b|DTSTART:soon")),
	)
	if len(problems) != 1 || c.Events() != 2 {
		t.Fatalf("%d events, with problems %v", c.Events(), problems)
	}
	if p := problems[0]; p.Line != 8 || p.UID != "u" || p.Summary != "Café, then " {
		t.Errorf("got %+v", p)
	}
}

func TestFloatingTimesFollowTheOwner(t *testing.T) {
	c, _ := parse(t, file(event("DTSTART:20270104T090000|DURATION:PT1H|RRULE:FREQ=DAILY;COUNT=2")))
	got := show(c.Busy(at("20270101"), at("20280101"), time.FixedZone("", 3*3600)))
	if got != "0104T0600-0700 0105T0600-0700" {
		t.Error(got)
	}
}

func TestOwnZoneHoldsInLaterCenturies(t *testing.T) {
	busy := func(tzid string) []calendar.Span {
		c, _ := parse(t, file(ownZone("Mine"), event(zoned(tzid, "20270104T090000"), "RRULE:FREQ=DAILY")))
		return c.Busy(at("20500101"), at("21500101"), nil)
	}
	if got := busy("Mine"); len(got) != 36524 || !slices.Equal(got, busy("America/New_York")) {
		t.Errorf("the %d days differ from New York's", len(got))
	}
}

func TestTooMuchWorkCountsAsBusy(t *testing.T) {
	c, _ := parse(t, file(slices.Repeat([]string{event(nine, "RRULE:FREQ=DAILY")}, 2000)...))
	busy := c.Busy(at("20270101"), at("21270101"), nil)
	if last := busy[len(busy)-1]; len(busy) < 360 || !last.End.Equal(at("21270101")) ||
		show(busy[1:2]) != "0105T0900-1000" {
		t.Errorf("%d spans, ending with %v", len(busy), last)
	}
}

func TestRulesThatNeverMatchCostNoFreeTime(t *testing.T) {
	c, problems := parse(
		t,
		file(slices.Repeat([]string{event(nine, "RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30;COUNT=9")}, 5000)...),
	)
	if got := show(c.Busy(at("20270101"), at("21270101"), nil)); got != "0104T0900-1000" || problems != nil {
		t.Errorf("got %s, with %d problems", got, len(problems))
	}
}

func TestStoredForm(t *testing.T) {
	c, _ := parse(
		t,
		file(ownZone("SECRET"), event("UID:SECRET|SUMMARY:SECRET|LOCATION:SECRET|DESCRIPTION:SECRET|ATTENDEE:SECRET",
			zoned("SECRET", "20270104T090000"), "RRULE:FREQ=DAILY;X-NOTE=SECRET|RRULE:FREQ=SECRET")),
	)
	stored := must(c.MarshalBinary())
	if bytes.Contains(stored, []byte("SECRET")) {
		t.Errorf("it holds text of the file: %q", stored)
	}
	for n := range stored {
		if new(calendar.Calendar).UnmarshalBinary(stored[:n]) == nil {
			t.Errorf("loaded the first %d bytes", n)
		}
	}
	c, _ = parse(t, file(event(threeDays, "EXDATE:20270105"), event("DTSTART:20270109")))
	const golden = "62757379010402a0fedab30da0380280e28bb40d80c60a0002020014465245513d4441494c59a0fedab30d02fe8b150000a0380280cae1b30d80c60a"
	if got := hex.EncodeToString(must(c.MarshalBinary())); got != golden {
		t.Errorf("the form changed, so its header must: %s", got)
	}
}

func TestEventIsReadBack(t *testing.T) {
	when := calendar.Span{Start: at("20270104T0900").In(berlin), End: at("20270104T1000")}
	summary := "Tea; cake, \\ and\nEND:VEVENT " + strings.Repeat("é茶 ", 60) + "!"
	text := string(calendar.Event("id\r\nX:y", summary, when, at("20270101")))
	for line := range strings.SplitSeq(text, "\r\n") {
		if len(line) > 75 || !utf8.ValidString(line) || strings.ContainsAny(line, "\r\n") || line == "X:y" {
			t.Errorf("bad line %q", line)
		}
	}
	events := must(ics.ParseCalendar(strings.NewReader(text))).Events()
	if len(events) != 1 || events[0].GetProperty(ics.ComponentPropertySummary).Value != summary ||
		!strings.Contains(text, `Tea\; cake\, \\ and\n`) {
		t.Errorf("the summary changed in %s", text)
	}
	if c, _ := parse(t, text); show(c.Busy(at("20270101"), at("20280101"), nil)) != "0104T0900-1000" {
		t.Errorf("the time changed in %s", text)
	}
}

func TestMergeCoversTheSameTime(t *testing.T) {
	instant := rapid.Map(rapid.Int64Range(0, 40), func(n int64) time.Time { return time.Unix(0, n) })
	span := rapid.Custom(func(t *rapid.T) calendar.Span {
		return calendar.Span{Start: instant.Draw(t, "start"), End: instant.Draw(t, "end")}
	})
	rapid.Check(t, func(t *rapid.T) {
		spans := rapid.SliceOf(span).Draw(t, "spans")
		before := slices.Clone(spans)
		merged := calendar.Merge(spans)
		if !slices.Equal(spans, before) || !tidy(merged) {
			t.Fatalf("%v became %v and gave %v", before, spans, merged)
		}
		for n := range int64(41) {
			covers := func(s calendar.Span) bool { return s.Start.UnixNano() <= n && n < s.End.UnixNano() }
			if slices.ContainsFunc(spans, covers) != slices.ContainsFunc(merged, covers) {
				t.Fatalf("%v differs at %d", merged, n)
			}
		}
	})
}

// tidy reports whether spans are in order, apart, not empty and in UTC.
func tidy(spans []calendar.Span) bool {
	for i, s := range spans {
		if !s.Start.Before(s.End) || s.Start.Location() != time.UTC || i > 0 && !spans[i-1].End.Before(s.Start) {
			return false
		}
	}
	return true
}
