package calendar

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A wall time is what a clock shows, counted in seconds as though it were UTC.
// Rules repeat in wall time, and a zone turns the result into an instant.
const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
)

// floorDiv divides rounding down, as times before 1970 need.
func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

func midnight(wall int64) int64 { return floorDiv(wall, day) * day }

func wallDate(year int, month time.Month, date int) int64 {
	return time.Date(year, month, date, 0, 0, 0, 0, time.UTC).Unix()
}

// A stamp is a DATE or DATE-TIME value.
type stamp struct {
	wall int64
	zone *zone // nil if floating
	date bool  // it has no time of day
}

// parseStamp reads a value whose zone is z unless it ends in Z. The form is
// told from the text, because exporters often leave out VALUE=DATE.
func parseStamp(text string, z *zone) (stamp, bool) {
	text = strings.ToUpper(strings.ReplaceAll(text, " ", "")) // a fold may leave a space inside
	if strings.Contains(text, "-") {
		text = isoSeparators.Replace(text)
	}
	text, isUTC := strings.CutSuffix(text, "Z")
	layout := "20060102T150405"
	switch len(text) {
	case len("20060102"):
		t, err := time.Parse("20060102", text)
		return stamp{t.Unix(), z, true}, err == nil
	case len("20060102T1504"):
		layout = "20060102T1504"
	case len(layout):
		if leap, ok := strings.CutSuffix(text, "60"); ok {
			text = leap + "59"
		}
	default:
		return stamp{}, false
	}
	if isUTC {
		z = utc
	}
	t, err := time.Parse(layout, text)
	return stamp{t.Unix(), z, false}, err == nil
}

var isoSeparators = strings.NewReplacer("-", "", ":", "")

// salvageDate reads the date at the front of a value that parseStamp refused.
func salvageDate(text string, z *zone) (stamp, bool) {
	text = isoSeparators.Replace(strings.TrimSpace(text))
	return parseStamp(text[:min(len(text), len("20060102"))], z)
}

// A length is how long an event lasts. A day is not always 24 hours, so the
// part that the wall clock measures is kept apart from the exact part.
type length struct{ wall, exact int64 }

func (l length) total() int64 { return l.wall + l.exact }

// An instance is one occurrence of an event, in wall time.
type instance struct {
	start int64
	length
}

var durationForm = regexp.MustCompile(`^\+?P(?:(\d+)W)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?$`)

// parseDuration reads a DURATION that is not negative.
func parseDuration(text string) (length, bool) {
	parts := durationForm.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if parts == nil || strings.Join(parts[1:], "") == "" {
		return length{}, false
	}
	var n [5]int64
	for i, digits := range parts[1:] {
		if digits != "" {
			value, _ := strconv.ParseInt(digits, 10, 64) // too large gives the largest
			n[i] = min(value, maxLength)
		}
	}
	return length{min((7*n[0]+n[1])*day, maxLength), min(n[2]*hour+n[3]*minute+n[4], maxLength)}, true
}

var offsetForm = regexp.MustCompile(`^([+-]?)([01]?\d|2[0-3])[:.]?([0-5]\d)([0-5]\d)?$`)

// parseOffset reads a UTC offset such as -0500, in seconds.
func parseOffset(text string) (int64, bool) {
	parts := offsetForm.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return 0, false
	}
	var offset int64
	for _, digits := range parts[2:] {
		n, _ := strconv.ParseInt(digits, 10, 64) // absent seconds give 0
		offset = offset*60 + n
	}
	if parts[1] == "-" {
		return -offset, true
	}
	return offset, true
}
