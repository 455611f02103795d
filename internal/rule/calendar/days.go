package calendar

import (
	"slices"
	"time"
)

// Days in this file are numbered from 1 January 1970, a Thursday.

func dayNumber(year int, month time.Month, date int) int64 { return wallDate(year, month, date) / day }

func weekdayOf(n int64) int { return int((n%7 + 11) % 7) }

func daysInYear(year int) int {
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 366
	}
	return 365
}

func daysInMonth(year int, month time.Month) int {
	if month == time.February {
		return daysInYear(year) - 337
	}
	return 30 + int(month+month/8)%2
}

func has(list []int, n int) bool {
	_, found := slices.BinarySearch(list, n)
	return found
}

func allows(list []int, n int) bool { return list == nil || has(list, n) }

// allowsNth reports whether list allows the nth of total, counted from either end.
func allowsNth(list []int, nth, total int) bool { return allows(list, nth) || has(list, nth-total-1) }

// appendDays appends the days from first to last that the rule's BY parts
// allow. The caller looks whether the work ran out.
func (r *rule) appendDays(days []int64, first, last int64, work *budget) []int64 {
	for n := first; n <= last; {
		t := time.Unix(n*day, 0).UTC()
		year, month, date := t.Date()
		monthLength := daysInMonth(year, month)
		end := min(last, n+int64(monthLength-date))
		work.spend(2)
		if allows(r.months, int(month)) {
			work.spend(int(end - n))
			for yearDay := t.YearDay(); n <= end; n, date, yearDay = n+1, date+1, yearDay+1 {
				if allowsNth(r.monthDays, date, monthLength) && allowsNth(r.yearDays, yearDay, daysInYear(year)) &&
					r.allowsWeekday(weekdayOf(n), date, monthLength, yearDay, daysInYear(year)) &&
					r.allowsWeek(n, work) {
					days = append(days, n)
				}
			}
		}
		n = end + 1
	}
	return days
}

func (r *rule) allowsWeekday(weekday, date, monthLength, yearDay, yearLength int) bool {
	if allows(r.days, dayCode(0, weekday)) {
		return true
	}
	nth, total := date, monthLength
	if r.frequency == yearly && r.months == nil {
		nth, total = yearDay, yearLength
	}
	return r.frequency >= monthly &&
		(has(r.days, dayCode((nth+6)/7, weekday)) || has(r.days, dayCode(-(total-nth)/7-1, weekday)))
}

// allowsWeek numbers a week in the year that holds its fourth day.
func (r *rule) allowsWeek(n int64, work *budget) bool {
	if r.weeks == nil {
		return true
	}
	work.spend(2)
	fourth := time.Unix((r.weekOf(n)+3)*day, 0).UTC()
	week := (fourth.YearDay() + 6) / 7
	return allowsNth(r.weeks, week, week+(daysInYear(fourth.Year())-fourth.YearDay())/7)
}

// weekOf returns the first day of the week that holds day n.
func (r *rule) weekOf(n int64) int64 { return n - int64((weekdayOf(n)-r.weekStart+7)%7) }

// periodOf numbers the day, week, month or year that holds a wall time.
func (r *rule) periodOf(wall int64) int64 {
	year, month, _ := time.Unix(wall, 0).UTC().Date()
	switch r.frequency {
	case yearly:
		return int64(year)
	case monthly:
		return int64(year)*12 + int64(month) - 1
	case weekly:
		return floorDiv(r.weekOf(floorDiv(wall, day)), 7)
	default:
		return floorDiv(wall, day)
	}
}

// daysOf returns the first and last day of a period.
func (r *rule) daysOf(period int64) (first, last int64) {
	switch r.frequency {
	case yearly:
		return dayNumber(int(period), 1, 1), dayNumber(int(period), 12, 31)
	case monthly:
		return dayNumber(0, time.Month(period+1), 1), dayNumber(0, time.Month(period+2), 0)
	case weekly:
		first = r.weekOf(period*7 + 6)
		return first, first + 6
	default:
		return period, period
	}
}

// impossible reports whether the rule allows no day at all, as with 30
// February. Every kind of year occurs in any 28 of this century.
func (r *rule) impossible(work *budget) bool {
	if r.monthDays == nil && r.yearDays == nil && r.weeks == nil {
		return false
	}
	var days []int64
	for year := 2000; year <= 2028 && len(days) == 0; year++ {
		if !work.spend(1) {
			return false
		}
		days = r.appendDays(days, dayNumber(year, 1, 1), dayNumber(year, 12, 31), work)
	}
	return len(days) == 0
}
