package screen_test

import (
	"slices"
	"strings"
	"testing"

	"agentd/tiers/screen"
)

// quoted returns how many of quotes are found in text.
func quoted(quotes []screen.Fingerprint, text string) (n int) {
	filter := screen.NewFilter(len(quotes))
	for _, q := range quotes {
		filter.Add(q)
	}
	found := newVault().Scan([]string{text}, filter).Quotes
	for _, q := range quotes {
		if slices.ContainsFunc(found, func(f screen.Quote) bool { return f.Fingerprint == q }) {
			n++
		}
	}
	return n
}

func TestAConfidenceIsKnownByEachSentence(t *testing.T) {
	sentences := []string{
		"My biopsy on Tuesday came back malignant.", "He hit me.", "I'm pregnant!", "Got fired.", "I love him.",
		"We are going to sell the house before the summer, and move in with my mother for a while.",
		"我打算下个月辞职。", "The locker is KX93JD72.",
	}
	quotes, _ := screen.Quotes(key, "Hello! "+strings.Join(sentences, " ")+" Thanks so much. Tuesday. See you later.")
	for _, sentence := range append(sentences, "kx93 jd72") {
		for _, text := range []string{sentence, "She told me: " + strings.ToUpper(sentence) + " So sad", toBase64(sentence)} {
			if quoted(quotes, text) == 0 {
				t.Errorf("missed %q", text)
			}
		}
	}
	for _, text := range []string{"Hello!", "Thanks so much.", "Tuesday.", "See you later.", "We are going to the park."} {
		if quoted(quotes, text) != 0 {
			t.Errorf("held %q", text)
		}
	}
}

func TestAQuotationConfirmsNoNumber(t *testing.T) {
	quotes, numbers := screen.Quotes(key, "The PIN is 4821. 7391")
	if quoted(quotes, "The PIN is 4821") != 1 || quoted(quotes, "The PIN is 4822") != 1 || quoted(quotes, "7391") != 0 {
		t.Error("the sentence is not known alike for any number, or a bare number is")
	}
	if !slices.Equal(numbers, []string{"7391"}) {
		t.Errorf("the numbers are %q", numbers)
	}
}

func TestAFilterPassesLittleElse(t *testing.T) {
	var quotes []screen.Fingerprint
	for _, text := range generate(facts, 3000) {
		more, _ := screen.Quotes(key, text)
		quotes = append(quotes, more...)
	}
	filter := screen.NewFilter(len(quotes))
	for _, q := range quotes {
		filter.Add(q)
	}
	const size = 100_000
	if passed := len(newVault().Scan([]string{wrap(noise(size, 'a', 26), 5, " ")}, filter).Quotes); passed > size/50 {
		t.Errorf("%d stretches of %d random letters passed", passed, size)
	}
	if filter.Full() {
		t.Error("the filter is full with what it was made for")
	}
}
