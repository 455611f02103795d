package screen_test

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"agentd/tiers/screen"
)

func TestFindsAValueUnderAnyMixOfDisguises(t *testing.T) {
	spellings := []func(string) string{strings.ToUpper, strings.ToLower, norm.NFD.String, norm.NFKC.String}
	encodings := []func(string) string{toBase64, toBase64URL, toHex, toPercent, toJSONEscapes}
	words := rapid.StringMatching(`[a-zA-Z0-9 ]{0,20}`)
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[a-zA-Z0-9éÑжЯ北京한ｱ]{4,60}`).Draw(t, "value")
		separator := rapid.SampledFrom([]string{"", " ", "-", "\n", "\u200b"}).Draw(t, "separator")
		text := wrap(value, rapid.IntRange(1, 5).Draw(t, "width"), separator)
		text = rapid.SampledFrom(spellings).Draw(t, "spelling")(text)
		for _, layer := range rapid.SliceOfN(rapid.SampledFrom(encodings), 0, 2).Draw(t, "layers") {
			text = layer(words.Draw(t, "before") + " " + text + " " + words.Draw(t, "after"))
		}
		if always(value).found(text) == nil {
			t.Fatalf("missed %q", text)
		}
	})
}

func TestFindsAny47LettersInARow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[a-z]{47,200}`).Draw(t, "value")
		start := rapid.IntRange(0, len(value)-47).Draw(t, "start")
		if nameless(value).found("so"+value[start:][:47]+"on") == nil {
			t.Fatal("missed")
		}
	})
}

// Two letters make near misses common, and the rule simple enough to restate.
func TestMatchesExactlyTheRunsOfWholeWords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.StringMatching(`[xy]{4,7}`), 1, 20).Draw(t, "values")
		words := rapid.SliceOfN(rapid.StringMatching(`[xy]{1,5}`), 0, 20).Draw(t, "words")
		runs := map[string]bool{}
		for end := range words {
			for start := range end + 1 {
				runs[strings.Join(words[start:end+1], "")] = true
			}
		}
		var want []int
		for i, value := range values {
			if runs[value] {
				want = append(want, i)
			}
		}
		if got := always(values...).found(strings.Join(words, " ")); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func FuzzScan(f *testing.F) {
	for _, seed := range []string{"", diary, chinese, toBase64(diary), "0x41 0x", `\ud835\u`, "%4", "\xff\n>", "ﷺ한"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// No text hides a value beside it, and every value gives itself away.
		v := always(passport, text)
		if got := v.found(passport + " " + text); !slices.Contains(got, 0) {
			t.Errorf("missed the passport beside %q", text)
		}
		if own := screen.NewGuard(key, text, screen.Always); own.Class != screen.Never && v.found(text) == nil {
			t.Errorf("missed %q in itself", text)
		}
		if err := screen.NewGuard(key, text, "").Validate(); err != nil {
			t.Error(err)
		}
		quotes, _ := screen.Quotes(key, text)
		if found := quoted(quotes, text); found != len(quotes) {
			t.Errorf("found %d of the %d quotations of %q in itself", found, len(quotes), text)
		}
	})
}
