package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode"

	"agentd/client"
	"agentd/protocol"
)

// parseDuration is [time.ParseDuration] with days: 7d, 1d12h.
func parseDuration(text string) (time.Duration, error) {
	const century = 100 * 365 * 24 * time.Hour // so that no sum overflows
	wrong := errors.New("write a duration like 90s, 2h or 7d")
	var total time.Duration
	if number, rest, ok := strings.Cut(text, "d"); ok {
		hours, err := time.ParseDuration(number + "h")
		if err != nil || strings.ContainsFunc(number, unicode.IsLetter) || hours < 0 || hours > century/24 {
			return 0, wrong
		}
		if total, text = 24*hours, rest; text == "" {
			return total, nil
		}
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > century {
		return 0, wrong
	}
	return total + d, nil
}

// parseTime reads RFC 3339, a local date or time, or a duration. Direction is
// +1 to read the last two as lying ahead of now, and -1 as behind it.
func parseTime(text string, now time.Time, direction int) (time.Time, error) {
	if d, err := parseDuration(text); err == nil {
		return now.Add(time.Duration(direction) * d), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04", "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil && t.Year() > 1970 {
			return t, nil
		}
	}
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if clock, err := time.Parse(layout, text); err == nil {
			t := time.Date(
				now.Year(),
				now.Month(),
				now.Day(),
				clock.Hour(),
				clock.Minute(),
				clock.Second(),
				0,
				now.Location(),
			)
			if t.Compare(now) == -direction {
				t = t.AddDate(0, 0, direction)
			}
			return t, nil
		}
	}
	return time.Time{}, errors.New("write a time like 14:00, 2027-03-01 or 2027-03-01T14:00:00Z, or a duration like 2h")
}

// A value is a flag that is parsed by a function.
type value struct {
	kind string
	set  func(string) error
}

func (v value) Set(text string) error { return v.set(text) }
func (v value) Type() string          { return v.kind }
func (value) String() string          { return "" }

func durationFlag(target *client.Seconds) value {
	return value{"duration", func(text string) error {
		d, err := parseDuration(text)
		*target = client.In(d)
		return err
	}}
}

// positiveFlag is for a duration whose zero would be taken for the default.
func positiveFlag(target *client.Seconds) value {
	return value{"duration", func(text string) error {
		if err := durationFlag(target).Set(text); err != nil || *target > 0 {
			return err
		}
		return errors.New("it must be longer than zero")
	}}
}

func timeFlag(target *protocol.Time, direction int) value {
	return value{"time", func(text string) error {
		t, err := parseTime(text, time.Now(), direction)
		*target = protocol.At(t)
		return err
	}}
}

func idFlag(target *protocol.MessageID) value {
	return value{"id", func(text string) error { return target.UnmarshalText([]byte(text)) }}
}

func tierFlag(target *protocol.Tier) value {
	return value{"number", func(text string) error {
		n, err := strconv.Atoi(text)
		if err != nil {
			return errors.New("a tier is 1 (open), 2 (family context), 3 (authorized) or 4 (confidential)")
		}
		*target = protocol.Tier(n)
		return target.Validate()
	}}
}

func limitFlag(target *int) value {
	return value{"number", func(text string) (err error) {
		if *target, err = strconv.Atoi(text); err != nil || *target < 1 {
			return errors.New("write a whole number, 1 or more")
		}
		return nil
	}}
}

func parseIDs(args []string) ([]protocol.MessageID, error) {
	ids := make([]protocol.MessageID, len(args))
	for i, arg := range args {
		if err := ids[i].UnmarshalText([]byte(arg)); err != nil {
			return nil, protocol.Invalid.Errorf("%w", err)
		}
	}
	return ids, nil
}

// pasted returns a code that the shell may have split into several arguments.
func pasted(args []string) string { return strings.ToValidUTF8(strings.Join(args, " "), "") }
