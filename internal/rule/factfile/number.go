package factfile

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// A numberFormat is how a spreadsheet shows a number. What it stores may be far
// from what was typed: a date is a count of days, and 00123 is 123.
type numberFormat struct {
	// digits is how many it pads a whole number to, and decimals how many follow the point.
	digits, decimals int
	date, clock      bool
	// unclear is set for any other that changes the digits, such as a percentage.
	unclear bool
}

// builtInFormat returns one of those that a file names by number alone.
func builtInFormat(id int) numberFormat {
	switch {
	case id == 2, id == 4:
		return numberFormat{decimals: 2}
	case id <= 8, id == 11, id >= 37 && id <= 44, id == 48, id == 49:
		return numberFormat{}
	case id >= 14 && id <= 17:
		return numberFormat{date: true}
	case id >= 18 && id <= 21:
		return numberFormat{clock: true}
	case id == 22:
		return numberFormat{date: true, clock: true}
	default:
		return numberFormat{unclear: true}
	}
}

// decoration matches the parts of a format's code that are words, colours, currencies or spacing.
var decoration = lazyPattern(`"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|e\+0+`)

func parseFormat(code string) numberFormat {
	code, _, _ = strings.Cut(strings.ToLower(code), ";") // the rest is for negative numbers and text
	bare := decoration().ReplaceAllString(code, "")
	whole, fraction, _ := strings.Cut(bare, ".")
	switch {
	case strings.Contains(code, "[h"): // a duration
		return numberFormat{unclear: true}
	case strings.ContainsAny(bare, "ydhs"):
		return numberFormat{date: strings.ContainsAny(bare, "yd"), clock: strings.ContainsAny(bare, "hs")}
	case code != "" && strings.Trim(code, "0") == "":
		return numberFormat{digits: min(len(code), maxDigits)}
	case strings.ContainsAny(bare, "%/m"), strings.Count(whole, "0") > 1:
		return numberFormat{unclear: true}
	default:
		return numberFormat{decimals: min(strings.Count(fraction, "0"), maxDigits)}
	}
}

// maxDigits is how many a spreadsheet keeps of a number. It turns the rest into zeros.
const maxDigits = 15

func (f numberFormat) show(stored string, date1904 bool) cell {
	number, err := strconv.ParseFloat(stored, 64)
	switch {
	case err != nil || math.IsNaN(number):
		return cell{doubt: "is damaged"}
	case math.Abs(number) >= math.Pow10(maxDigits):
		return cell{doubt: doubtRounded}
	case f.unclear:
		return cell{doubt: doubtFormat}
	case f.date || f.clock:
		return f.showTime(number, date1904)
	}
	// Rounding drops the noise of binary fractions, as the spreadsheet does.
	number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'g', maxDigits, 64), 64)
	text := strconv.FormatFloat(number, 'f', -1, 64)
	if padded := strconv.FormatFloat(number, 'f', f.decimals, 64); len(padded) > len(text) {
		text = padded
	}
	if number >= 0 {
		text = strings.Repeat("0", max(f.digits-len(text), 0)) + text
	}
	return cell{text: text}
}

const doubtFormat = "is a number that the spreadsheet shows in another form; format the cell as text, and type it again"

// showTime writes ISO 8601, which cannot be misread as another day.
func (f numberFormat) showTime(days float64, date1904 bool) cell {
	// Programs disagree about the days before March 1900, and end at the year 9999.
	const firstCertain, last, between1900And1904 = 61, 2_958_465, 1462
	if date1904 {
		days += between1900And1904
	}
	if days < 0 || days > last || (f.date && days < firstCertain) {
		return cell{doubt: doubtFormat}
	}
	t := time.Date(1899, time.December, 30+int(days), 0, 0, int(math.Round(math.Mod(days, 1)*86400)), 0, time.UTC)
	var parts []string
	if f.date {
		parts = append(parts, t.Format(time.DateOnly))
	}
	if f.clock {
		parts = append(parts, strings.TrimSuffix(t.Format(time.TimeOnly), ":00"))
	}
	return cell{text: strings.Join(parts, " ")}
}
