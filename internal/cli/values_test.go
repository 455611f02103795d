package cli

import (
	"testing"
	"time"
	_ "time/tzdata" // so that the test does not depend on the machine's zones

	"pgregory.net/rapid"
)

func TestParseDuration(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "2h": 2 * time.Hour, "1h30m": 90 * time.Minute,
		"7d": 7 * day, "1d12h": 36 * time.Hour, "1.5d": 36 * time.Hour, "36500d": 36500 * day,
	} {
		if got, err := parseDuration(text); err != nil || got != want {
			t.Errorf("parseDuration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{
		"", "7", "d", "soon", "7 d", "7days", "1w", "-1s", "-1d", "1d-1h", "1d1d",
		"1h2d", "30m1d", // days come first
		"36501d", "36500d2562047h",
	} {
		if got, err := parseDuration(text); err == nil {
			t.Errorf("parseDuration(%q) = %v, want an error", text, got)
		}
	}
}

func TestParseDurationIsNeverNegative(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`([-+]?[0-9]{1,7}(\.[0-9])?[dhms]){1,3}`).Draw(t, "text")
		if d, err := parseDuration(text); err == nil && d < 0 {
			t.Fatalf("parseDuration(%q) = %v", text, d)
		}
	})
}

func TestParseTime(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2027, 3, 27, 12, 0, 0, 0, berlin) // the clocks go forward that night
	const ahead, behind = +1, -1
	for _, c := range []struct {
		text      string
		direction int
		want      string
	}{
		{"2h", ahead, "2027-03-27T14:00:00+01:00"},
		{"2d", behind, "2027-03-25T12:00:00+01:00"},
		{"14:00", ahead, "2027-03-27T14:00:00+01:00"},
		{"14:00", behind, "2027-03-26T14:00:00+01:00"},
		{"9:30", ahead, "2027-03-28T09:30:00+02:00"},
		{"09:30:15", behind, "2027-03-27T09:30:15+01:00"},
		{"2027-07-01", behind, "2027-07-01T00:00:00+02:00"},
		{"2027-03-01 14:00", ahead, "2027-03-01T14:00:00+01:00"},
		{"2027-03-01T14:00", ahead, "2027-03-01T14:00:00+01:00"},
		{"2027-03-01 14:00:05", ahead, "2027-03-01T14:00:05+01:00"},
		{"2027-03-01T14:00:00Z", ahead, "2027-03-01T15:00:00+01:00"},
		{"2027-03-01T14:00:00.5-05:00", ahead, "2027-03-01T20:00:00.5+01:00"},
	} {
		got, err := parseTime(c.text, now, c.direction)
		if err != nil || got.In(berlin).Format(time.RFC3339Nano) != c.want {
			t.Errorf("parseTime(%q, %+d) = %v, %v; want %s", c.text, c.direction, got, err, c.want)
		}
	}
	for _, text := range []string{"", "tomorrow", "14", "25:00", "2027-02-30", "01/03/2027", "0001-01-01", "-2h"} {
		if got, err := parseTime(text, now, ahead); err == nil {
			t.Errorf("parseTime(%q) = %v, want an error", text, got)
		}
	}
}
