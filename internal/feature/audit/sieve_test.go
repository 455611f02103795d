package audit

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTheSieveLosesNoMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		part := rapid.OneOf(rapid.StringMatching(`[ -~]{0,20}`), rapid.String())
		word := part.Draw(t, "word")
		s := newSieve(strings.ToLower(word))
		for range 2 { // the second finds the scratch used
			if text := part.Draw(t, "before") + word + part.Draw(t, "after"); !s.passes([]byte(text)) {
				t.Fatalf("%q is not found in %q", word, text)
			}
		}
	})
	if s := newSieve("ferry"); s.passes([]byte("Dinner at seven?")) {
		t.Error("it rules nothing out")
	}
}
