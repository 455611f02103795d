package conflict

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// weekdays is a set of days, indexed by [time.Weekday].
type weekdays [7]bool

var daySpellings = strings.NewReplacer(
	"-", " to ", "–", " to ", "—", " to ", ",", " ", "/", " ", "&", " ", "+", " ", ".", " ", ":", " ",
	"weekdays", "mon to fri", "weekday", "mon to fri", "weekends", "sat sun", "weekend", "sat sun",
	"every day", "mon to sun", "everyday", "mon to sun", "daily", "mon to sun")

var errDayRange = errors.New(`a range of days needs a day at each end, like "mon-fri"`)

// parseDays reads days and ranges of days, in lower case. None means all. Every
// word must be understood, so that no part of what was meant is lost.
func parseDays(text string) (days weekdays, err error) {
	var last time.Weekday
	var named, inRange bool
	for word := range strings.FieldsSeq(daySpellings.Replace(text)) {
		switch word {
		case "and", "on", "from", "every":
		case "to", "through", "thru", "until", "till":
			if !named || inRange {
				return days, errDayRange
			}
			inRange = true
		default:
			day, ok := parseDay(word)
			if !ok {
				return days, fmt.Errorf("%.20q is not a day; write mon, tue, wed, thu, fri, sat or sun", word)
			}
			for ; inRange && last != day; last = (last + 1) % 7 {
				days[last] = true
			}
			days[day] = true
			last, named, inRange = day, true, false
		}
	}
	if inRange {
		return days, errDayRange
	}
	if !named {
		return everyDay, nil
	}
	return days, nil
}

var everyDay = weekdays{true, true, true, true, true, true, true}

// parseDay reads a day's name, its plural, or its first three letters or more.
func parseDay(word string) (time.Weekday, bool) {
	word = strings.TrimSuffix(word, "s")
	for day := range time.Weekday(7) {
		if len(word) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), word) {
			return day, true
		}
	}
	return 0, false
}

// describe names each day, so that a range which was misread shows.
func (w weekdays) describe() string {
	if w == everyDay {
		return "every day"
	}
	var names []string
	for i := range time.Weekday(7) {
		if day := (time.Monday + i) % 7; w[day] {
			names = append(names, day.String())
		}
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}
