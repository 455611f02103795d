package factfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escapedHeading is that of the column which says "yes" in each row of a CSV file
// that has an escaped cell. Without it there would be no telling our apostrophe
// from one that begins a password.
const escapedHeading = "escaped"

var (
	controlEscape = lazyPattern(`_x[0-9A-Fa-f]{4}_`)
	// needsEscape matches what XML cannot hold or a CSV reader would change, and what looks escaped already.
	needsEscape = lazyPattern(`[\x00-\x08\x0b-\x1f\x{fffe}\x{ffff}]|_x[0-9A-Fa-f]{4}`)
)

// escapeControls writes a control character as an .xlsx file does: _x000D_.
func escapeControls(text string) string {
	return needsEscape().ReplaceAllStringFunc(text, func(found string) string {
		first, size := utf8.DecodeRuneInString(found)
		return fmt.Sprintf("_x%04X_%s", first, found[size:])
	})
}

func unescapeControls(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return controlEscape().ReplaceAllStringFunc(text, func(found string) string {
		code, _ := strconv.ParseUint(found[2:6], 16, 16) // the pattern has checked it
		return string(rune(code))
	})
}

// escapeCell returns text in a form that a spreadsheet leaves alone when it opens a CSV file.
func escapeCell(text string) string {
	escaped := escapeControls(text)
	// A space at the end would be trimmed when the file is read.
	if last, size := utf8.DecodeLastRuneInString(escaped); unicode.IsSpace(last) {
		escaped = fmt.Sprintf("%s_x%04X_", escaped[:len(escaped)-size], last)
	}
	// Where a semicolon or a tab is the usual separator, a spreadsheet splits the row there.
	escaped = formulaInside().ReplaceAllStringFunc(escaped, func(found string) string {
		return fmt.Sprintf("%s_x%04X_", found[:len(found)-1], found[len(found)-1])
	})
	if convertible(text) {
		return "'" + escaped
	}
	return escaped
}

var formulaInside = lazyPattern(`[,;\t\n]"*=`)

func unescapeCell(text string) string { return unescapeControls(strings.TrimPrefix(text, "'")) }

// months are how their names begin, in the languages that write them in Latin letters most.
const months = "jan feb mar apr may jun jul aug sep oct nov dec mär mrz mai okt dez fév avr jui aoû déc ene abr ago dic"

// convertible reports whether a spreadsheet might take text for a formula, a number, a date or a truth value.
func convertible(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	lower := strings.ToLower(text)
	switch {
	case text == "":
		return false
	case !unicode.IsLetter(first), lower == "true", lower == "false":
		return true
	default:
		return strings.ContainsFunc(text, unicode.IsDigit) &&
			slices.Contains(strings.Fields(months), fmt.Sprintf("%.3s", lower))
	}
}
