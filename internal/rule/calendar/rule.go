package calendar

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

type frequency int

const (
	secondly frequency = iota
	minutely
	hourly
	daily
	weekly
	monthly
	yearly
)

var (
	frequencies = []string{"SECONDLY", "MINUTELY", "HOURLY", "DAILY", "WEEKLY", "MONTHLY", "YEARLY"}
	weekdays    = []string{"SU", "MO", "TU", "WE", "TH", "FR", "SA"}
)

// A rule is the pattern of an RRULE, without its end.
type rule struct {
	text      string // the parts that were understood, to be stored
	start     int64  // DTSTART, in wall time
	frequency frequency
	interval  int64
	weekStart int

	// Each list is sorted, and empty if it does not restrict the pattern.
	// Negative numbers count from the end.
	months, weeks, yearDays, monthDays []int
	hours, minutes, seconds, positions []int
	days                               []int // by dayCode
}

// dayCode stands for the nth such weekday, or for each one if nth is 0.
func dayCode(nth, weekday int) int { return nth*7 + weekday }

// An ending is a rule's COUNT and UNTIL, each zero if absent.
type ending struct {
	count int
	until *stamp
}

// parseRule reads an RRULE. With an error it still returns any UNTIL it read.
func parseRule(text string, start int64) (*rule, ending, error) {
	r := &rule{start: start, frequency: -1, interval: 1, weekStart: int(time.Monday)}
	var end ending
	var kept []string
	var failure error
	for part := range strings.SplitSeq(strings.ToUpper(strings.ReplaceAll(text, " ", "")), ";") {
		name, value, _ := strings.Cut(part, "=")
		ok := true
		switch {
		case part == "", part == "RSCALE=GREGORIAN", part == "SKIP=OMIT", strings.HasPrefix(name, "X-"):
		case name == "COUNT":
			var err error
			end.count, err = strconv.Atoi(value)
			ok = err == nil && end.count > 0
		case name == "UNTIL":
			var until stamp
			if until, ok = parseStamp(value, nil); ok {
				end.until = &until
			}
		default:
			ok = r.set(name, value)
			kept = append(kept, part)
		}
		if !ok && failure == nil {
			failure = fmt.Errorf("has the unreadable part %.40q", part)
		}
	}
	if failure == nil && r.frequency < 0 {
		failure = errors.New("has no FREQ")
	}
	if failure != nil {
		return nil, ending{until: end.until}, failure
	}
	r.text = strings.Join(kept, ";")
	r.completeFromStart()
	return r, end, nil
}

func (r *rule) set(name, value string) (ok bool) {
	switch name {
	case "FREQ":
		r.frequency = frequency(slices.Index(frequencies, value))
		ok = r.frequency >= 0
	case "INTERVAL":
		n, err := strconv.ParseInt(value, 10, 32)
		r.interval, ok = n, err == nil && n > 0
	case "WKST":
		r.weekStart = slices.Index(weekdays, value)
		ok = r.weekStart >= 0
	case "BYMONTH":
		r.months, ok = parseList(value, between(1, 12))
	case "BYWEEKNO":
		r.weeks, ok = parseList(value, ordinal(53))
	case "BYYEARDAY":
		r.yearDays, ok = parseList(value, ordinal(366))
	case "BYMONTHDAY":
		r.monthDays, ok = parseList(value, ordinal(31))
	case "BYDAY":
		r.days, ok = parseList(value, parseDay)
	case "BYHOUR":
		r.hours, ok = parseList(value, between(0, 23))
	case "BYMINUTE":
		r.minutes, ok = parseList(value, between(0, 59))
	case "BYSECOND":
		r.seconds, ok = parseList(value, between(0, 59))
	case "BYSETPOS":
		r.positions, ok = parseList(value, ordinal(366))
	}
	return ok
}

// completeFromStart takes from DTSTART whatever the rule leaves unsaid.
func (r *rule) completeFromStart() {
	t := time.Unix(r.start, 0).UTC()
	fill := func(list *[]int, applies bool, value int) {
		if applies && *list == nil {
			*list = []int{value}
		}
	}
	if r.yearDays == nil && r.monthDays == nil && r.days == nil {
		byWeek := r.frequency == weekly || r.weeks != nil
		fill(&r.days, byWeek, dayCode(0, int(t.Weekday())))
		fill(&r.monthDays, !byWeek && r.frequency >= monthly, t.Day())
		fill(&r.months, !byWeek && r.frequency == yearly, int(t.Month()))
	}
	fill(&r.hours, r.frequency > hourly, t.Hour())
	fill(&r.minutes, r.frequency > minutely, t.Minute())
	fill(&r.seconds, r.frequency > secondly, t.Second())
	if r.frequency < monthly { // "the second Monday" of a week can only mean Monday
		for i, code := range r.days {
			r.days[i] = (code%7 + 7) % 7
		}
		slices.Sort(r.days)
	}
}

func parseList(text string, parse func(string) (int, bool)) ([]int, bool) {
	var list []int
	for item := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
		n, ok := parse(item)
		if !ok {
			return nil, false
		}
		if i, found := slices.BinarySearch(list, n); !found {
			list = slices.Insert(list, i, n)
		}
	}
	return list, true
}

func between(low, high int) func(string) (int, bool) {
	return func(text string) (int, bool) {
		n, err := strconv.Atoi(text)
		return n, err == nil && low <= n && n <= high
	}
}

func ordinal(most int) func(string) (int, bool) {
	return func(text string) (int, bool) {
		n, ok := between(-most, most)(text)
		return n, ok && n != 0
	}
}

// parseDay reads an item of BYDAY, such as MO or -1SU.
func parseDay(text string) (int, bool) {
	split := max(len(text)-2, 0)
	weekday := slices.Index(weekdays, text[split:])
	nth, ok := 0, true
	if split > 0 {
		nth, ok = ordinal(53)(text[:split])
	}
	return dayCode(nth, weekday), ok && weekday >= 0
}
