package screen

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// digitMarks may stand between the groups of one number.
const digitMarks = ",.-/():'–—·_"

// numberParts reports the numbers and dates in f, however they are usually written.
func (f *folded) numberParts(found func(part)) {
	for i := 0; i < len(f.words); i++ {
		switch w := &f.words[i]; {
		case w.class == digit && f.clock(i):
			i++
		case w.class == digit:
			run := f.digitRun(i)
			f.digitParts(run, found)
			i = run.end - 1
		case w.is(numeral):
			i = f.speltParts(i, found).end - 1
		case w.is(month):
			f.dateParts(i, found)
		}
	}
}

// clock reports whether words i and i+1 are a time of day.
func (f *folded) clock(i int) bool {
	if f.words[i].class != digit || f.at(i+1).length() != 2 || string(f.before(i+1)) != ":" {
		return false
	}
	hour, isHour := f.number(i, 2)
	minute, isMinute := f.number(i+1, 2)
	return isHour && isMinute && hour < 24 && minute < 60
}

// number returns word i, if it is a number of at most so many digits.
func (f *folded) number(i, digits int) (n int, ok bool) {
	if w := f.at(i); w.class != digit || w.length() > digits {
		return 0, false
	}
	for _, r := range f.letters(one(i)) {
		n = 10*n + int(r-'0')
	}
	return n, true
}

// digitRun returns the groups of digits from word i on that may be one number.
func (f *folded) digitRun(i int) span {
	end := i + 1
	for f.at(end).class == digit && f.follows(end, digitMarks) && !f.clock(end) {
		end++
	}
	return span{i, end}
}

func reportDigits(digits string, s span, found func(part)) {
	if shape, ok := numberShape(digits); ok {
		found(part{shape, digits, s})
	}
}

func numberShape(digits string) (Shape, bool) {
	shape, ok := digitsShape(len(digits))
	if ok && shape != Digits4 && strings.Trim(digits[3:], "0") == "" {
		return Round, true
	}
	return shape, ok
}

func (f *folded) digitParts(run span, found func(part)) {
	report := func(s span) {
		if runes := f.letters(s); len(runes) >= minPiece && len(runes) <= 8 {
			reportDigits(string(runes), s, found)
			runTogetherDate(string(runes), s, found)
		}
	}
	amount, s, isAmount := f.amount(run)
	if isAmount {
		reportDigits(amount, s, found)
	}
	if !isAmount || !f.afterCurrency(run.first) { // or every price would use up a candidate
		report(run)
	}
	if run.end-run.first == 1 {
		return
	}
	first := run.first // of the groups since the last space, which may be a number of their own
	for i := run.first; i < run.end; i++ {
		report(one(i))
		if i+1 == run.end || bytes.ContainsRune(f.before(i+1), ' ') {
			if s := (span{first, i + 1}); s != run && s != one(i) {
				report(s)
			}
			first = i + 1
		}
	}
	f.numericDate(run, found)
}

func (f *folded) afterCurrency(i int) bool {
	r, _ := utf8.DecodeLastRune(bytes.TrimSpace(f.before(i)))
	return unicode.Is(unicode.Sc, r)
}

// amount returns the whole part of run, if it has a fraction or a scale: 1,126.48 or 43.75k.
func (f *folded) amount(run span) (whole string, _ span, ok bool) {
	last, fraction := run.end-1, ""
	if between := string(f.before(last)); last > run.first && f.words[last].length() < 3 &&
		(between == "." || between == ",") {
		fraction = string(f.letters(one(last)))
		last--
	}
	zeros := 0
	if f.at(run.end).is(scale) && f.follows(run.end, "") {
		zeros = int(f.words[run.end].value)
		run.end++
	}
	if fraction == "" && zeros == 0 {
		return "", run, false
	}
	return string(f.letters(span{run.first, last + 1})) + (fraction + strings.Repeat("0", zeros))[:zeros], run, true
}

// speltParts reads number words from i on: "seven three nine four", "twelve thousand nine hundred".
func (f *folded) speltParts(first int, found func(part)) span {
	const most = 16 // words, which keeps the sums small
	var digits []byte
	// A group is total plus open, and takes in a following number that is below room.
	total, open, room, end := 0, 0, 0, first
	for ; end < first+most && (end == first || f.follows(end, ",-")); end++ {
		w := &f.words[end]
		n := int(w.value)
		switch {
		case w.is(scale) && n == 2:
			open, room = open*100, 100
		case w.is(scale):
			total, open, room = total+open*int(power(10, n)), 0, 1000
		case w.key == keyOf("and") && room >= 100:
		case !w.is(numeral):
			return speltGroups(digits, total+open, span{first, end}, found)
		default:
			if end > first && (n == 0 || n >= room) {
				digits, total, open = strconv.AppendInt(digits, int64(total+open), 10), 0, 0
			}
			if open, room = open+n, 0; n >= 20 {
				room = 10
			}
		}
	}
	return speltGroups(digits, total+open, span{first, end}, found)
}

func speltGroups(digits []byte, last int, s span, found func(part)) span {
	if s.end-s.first > 1 {
		reportDigits(string(strconv.AppendInt(digits, int64(last), 10)), s, found)
	}
	return s
}

// noYear stands for the year of a date that has none.
const noYear = -1

// reportDate does not tell the day from the month, since 4/3 and 3/4 are each written for either.
func reportDate(day, month, year int, s span, found func(part)) {
	low, high := min(day, month), max(day, month)
	if low < 1 || low > 12 || high > 31 {
		return
	}
	found(part{DayOfYear, fmt.Sprint("day ", low, high), s})
	if year != noYear {
		found(part{Date, fmt.Sprint("date ", low, high, year%100), s})
	}
}

func (f *folded) year(i int) (int, bool) {
	year, ok := f.number(i, 4)
	return year, ok && !f.clock(i) && (f.words[i].length() == 2 || isYear(year))
}

func isYear(n int) bool { return n >= 1900 && n < 2100 }

// runTogetherDate reads 140385, 14031985 and 19850314.
func runTogetherDate(digits string, s span, found func(part)) {
	number := func(from, to int) int {
		n, _ := strconv.Atoi(digits[from:to]) // they are all digits
		return n
	}
	withYear := func(p part) {
		if p.shape == Date {
			found(p)
		}
	}
	switch {
	case len(digits) == 6, len(digits) == 8 && isYear(number(4, 8)):
		reportDate(number(0, 2), number(2, 4), number(4, len(digits)), s, withYear)
	case len(digits) == 8 && isYear(number(0, 4)):
		reportDate(number(6, 8), number(4, 6), number(0, 4), s, withYear)
	}
}

// numericDate reads 14/03/2015, 3.14.15, 2015-03-14 and 14/3.
func (f *folded) numericDate(run span, found func(part)) {
	i, groups := run.first, run.end-run.first
	a, aOK := f.number(i, 2)
	b, bOK := f.number(i+1, 2)
	if groups == 2 && aOK && bOK && string(f.before(i+1)) == "/" {
		reportDate(a, b, noYear, run, found)
	}
	if groups < 3 || !bOK {
		return
	}
	s := span{i, i + 3}
	if year, ok := f.year(i + 2); ok && aOK {
		reportDate(a, b, year, s, found)
	} else if year, ok := f.year(i); ok && !aOK {
		day, _ := f.number(i+2, 2)
		reportDate(day, b, year, s, found)
	}
}

// day returns word i, if it is a day of the month: 14, or fourteenth, also after "twenty".
func (f *folded) day(i int) (int, bool) {
	w, tens := f.at(i), f.at(i-1)
	if !w.is(ordinal) {
		return f.number(i, 2)
	}
	if tens.is(numeral) && tens.value >= 20 {
		return int(tens.value + w.value), true
	}
	return int(w.value), true
}

// dateParts reads the date around the month at word i: "14th of March 2015", "Nov 2nd, 2018", "26 July '83".
func (f *folded) dateParts(i int, found func(part)) {
	// skip steps over the "th", "of" and "the" that may stand beside a day.
	skip := func(from, step int) int {
		for range 2 {
			if w := f.at(from); w.is(unit) || w.rank == filler && w.length() <= 3 {
				from += step
			}
		}
		return from
	}
	s := span{skip(i-1, -1), i + 1}
	day, ok := f.day(s.first)
	if !ok {
		at := skip(i+1, +1)
		if f.at(at).is(numeral) && f.at(at+1).is(ordinal) {
			at++
		}
		if day, ok = f.day(at); !ok {
			return
		}
		s = span{i, at + 1}
		if f.at(s.end).is(unit) && f.glued(s.end) {
			s.end++
		}
	}
	year, ok := f.year(s.end)
	if ok && f.follows(s.end, ",.-/'’") {
		s.end++
	} else {
		year = noYear
	}
	reportDate(day, int(f.words[i].value), year, s, found)
}
