package cli

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestInert(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[2J":          `\x1b[2J`,
		"\u009b2J":         `\u009b2J`,
		"a\rb\nc\td\b\x7f": `a\rb\nc\td\b\x7f`,
		"\u202egpj.exe":    `\u202egpj.exe`,
		"a\u2028b\u200bc":  `a\u2028b\u200bc`,
		"\U000e0041":       `\U000e0041`,
		"caf\xe9":          "caf\ufffd",
	} {
		if got := inert(text); got != want {
			t.Errorf("inert(%q) = %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{`it's "C:\tmp"`, "Zoë, 晚饭, שלום", "می\u200cخواهم", "👩\u200d👧 ❤\ufe0f", "7\u00a0pm"} {
		if got := inert(text); got != text {
			t.Errorf("inert(%q) = %q, want it unchanged", text, got)
		}
	}
}

func TestInertLines(t *testing.T) {
	if got, want := inertLines("one\r\n\n\ttwo\rthree\n\n", "| "), "| one\n| \n|     two\\rthree"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoTextEscapesItsPrefix(t *testing.T) {
	piece := rapid.OneOf(
		rapid.String(),
		rapid.SampledFrom([]string{"\n", "\r", "\x1b", "\u0085", "\u2029", "\u2067", "\x9b"}),
	)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		for line := range strings.SplitSeq(inertLines(text, "| "), "\n") {
			active := strings.ContainsFunc(line, func(r rune) bool {
				return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
			})
			if active || !utf8.ValidString(line) || !strings.HasPrefix(line, "| ") {
				t.Fatalf("%q became the line %q", text, line)
			}
		}
	})
}

func TestExcerptCutsBetweenCharacters(t *testing.T) {
	fits := strings.Repeat("é", 60)
	for text, want := range map[string]string{fits: fits, fits + "é": fits + "…"} {
		if got := excerpt(text); got != want {
			t.Errorf("excerpt(%q) = %q, want %q", text, got, want)
		}
	}
}
