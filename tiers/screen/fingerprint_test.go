package screen_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"agentd/internal/testkit/ruletest"
	"agentd/protocol"
	"agentd/tiers/screen"
)

// If this fails, the guards that users have stored may no longer match anything.
func TestFormatIsStable(t *testing.T) {
	const path = "testdata/guards.txt"
	var got strings.Builder
	for _, value := range []string{
		"Anna", "4821", "14 March 2015", "diabetes", "Dr Green", "+44 7700 900123", passport,
		"Renée Straße ٤٢", "Οδυσσέας", "서울병원", "ﾔﾏﾀﾞﾀﾛｳ", "मधुमेह रोग", chinese, diary,
	} {
		g := screen.NewGuard(key, value, "")
		quotes, _ := screen.Quotes(key, value)
		fmt.Fprintf(&got, "%q\n\t%s %x\n\tquoted %x\n", value, g.Class, []byte(g.Pieces), quotes)
	}
	if *ruletest.Update {
		if err := os.WriteFile(path, []byte(got.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if got.String() != string(want) {
		t.Errorf("the guards differ from %s:\n%s", path, &got)
	}
}

// The file has values with the fingerprints that format 1 of the store has for them.
func TestUnsortedFingerprintsStillFindTheirValues(t *testing.T) {
	text, err := os.ReadFile("testdata/unsorted.txt")
	if err != nil {
		t.Fatal(err)
	}
	stored := map[string][]screen.Fingerprint{}
	var value string
	for line := range strings.Lines(string(text)) {
		if n, err := strconv.ParseUint(strings.TrimSpace(line), 16, 64); err == nil {
			stored[value] = append(stored[value], screen.Fingerprint(n))
		} else if value, err = strconv.Unquote(strings.TrimSpace(line)); err != nil {
			t.Fatal(err)
		}
	}
	if len(stored) != 9 {
		t.Fatalf("read %d values", len(stored))
	}
	for value, list := range stored {
		v := newVault(screen.Secret{Guard: screen.Unsorted(list)})
		if v.found("So: "+value) == nil || v.found("So: something else") != nil {
			t.Errorf("%q is not found, or anything is", value)
		}
	}
}

func TestLargestValue(t *testing.T) {
	value := prose(protocol.MaxText)
	s := secret("", value, false)
	if size := len(s.Guard.Pieces); size > len(value) {
		t.Errorf("%d bytes of fingerprints for a value of %d", size, len(value))
	}
	for _, start := range []int{0, len(value) / 2, len(value) - 150} {
		if quote := value[start:][:150]; newVault(s).found(quote) == nil {
			t.Errorf("missed %q", quote)
		}
	}
}
