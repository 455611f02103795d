package calendar

import (
	"iter"
	"strings"
)

// A property is one content line. Of its parameters only those that bear on
// busy times are kept.
type property struct {
	name, value   string
	tzid          string
	thisAndFuture bool // RANGE=THISANDFUTURE
	free          bool // FBTYPE=FREE
}

// lines yields each unfolded line with the number at which it begins. It joins
// bytes, so a fold inside a UTF-8 character does no harm.
func lines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for number := 1; text != ""; {
			first := number
			var line string
			var breaks int
			line, text, breaks = cutLine(text)
			number += breaks
			if continues(text) {
				joined := []byte(line)
				for continues(text) {
					line, text, breaks = cutLine(text[1:])
					joined = append(joined, line...)
					number += breaks
				}
				line = string(joined)
			}
			// Files that were joined each bring their byte-order mark.
			if !yield(first, strings.TrimSpace(strings.TrimPrefix(line, "\uFEFF"))) {
				return
			}
		}
	}
}

func continues(text string) bool { return text != "" && (text[0] == ' ' || text[0] == '\t') }

// cutLine takes off one line and any empty lines after it, which is what a
// second conversion of line ends leaves behind.
func cutLine(text string) (line, rest string, breaks int) {
	end := 0
	for end < len(text) && text[end] != '\n' && text[end] != '\r' {
		end++
	}
	rest = strings.TrimLeft(text[end:], "\r\n")
	return text[:end], rest, max(1, strings.Count(text[end:len(text)-len(rest)], "\n"))
}

// parseProperty splits a line. A damaged line keeps its name, so that whoever
// wants the value finds it unreadable and not merely absent.
func parseProperty(line string) property {
	end := strings.IndexAny(line, ";: \t=")
	if end < 0 {
		return property{name: strings.ToUpper(line)}
	}
	p := property{name: strings.ToUpper(line[:end])}
	rest := strings.TrimLeft(line[end:], " \t")
	for strings.HasPrefix(rest, ";") {
		var parameter string
		parameter, rest = cutParameter(rest[1:])
		name, value, _ := strings.Cut(parameter, "=")
		value = strings.Trim(value, `" `)
		switch strings.ToUpper(strings.TrimSpace(name)) {
		case "TZID":
			p.tzid = value
		case "RANGE":
			p.thisAndFuture = strings.EqualFold(value, "THISANDFUTURE")
		case "FBTYPE":
			p.free = strings.EqualFold(value, "FREE")
		}
	}
	p.value = strings.TrimSpace(strings.TrimPrefix(rest, ":"))
	return p
}

// cutParameter ends a parameter at the first ; or : outside quotes. Exchange
// leaves "(UTC+01:00) Berlin" unquoted, so brackets also shield a colon.
func cutParameter(text string) (parameter, rest string) {
	var quoted, bracketed bool
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '(' || c == ')':
			bracketed = c == '(' && strings.Contains(text[i:min(i+16, len(text))], ")")
		case c == ';' || c == ':' && !bracketed:
			return text[:i], text[i:]
		}
	}
	return text, ""
}
