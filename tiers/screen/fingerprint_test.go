package screen_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"agentd/internal/testkit/ruletest"
	"agentd/protocol"
	"agentd/tiers/screen"
)

// If this fails, the fingerprints that users have stored no longer match anything.
func TestFormatIsStable(t *testing.T) {
	const path = "testdata/fingerprints.txt"
	var got strings.Builder
	for _, value := range []string{
		"Anna", passport, "Renée Straße ٤٢", "Οδυσσέας", "서울병원", "ﾔﾏﾀﾞﾀﾛｳ", "मधुमेह रोग", chinese, diary,
	} {
		fmt.Fprintf(&got, "%q\n", value)
		for _, f := range screen.Fingerprints(key, value) {
			fmt.Fprintf(&got, "\t%016x\n", f)
		}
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
		t.Errorf("the fingerprints differ from %s:\n%s", path, &got)
	}
}

func TestMinLength(t *testing.T) {
	for value, want := range map[string]int{
		"": 0, "abc": 0, "a-b-c!!!": 0, "e\u0301e\u0301e\u0301": 0, "김민수": 0, "🙂🙂🙂🙂": 0,
		"abcd": 1, "1 2 3 4": 1, "北京协和": 1,
	} {
		if got := len(screen.Fingerprints(key, value)); got != want {
			t.Errorf("%q has %d fingerprints, want %d", value, got, want)
		}
	}
}

func TestLargestValue(t *testing.T) {
	value := prose(protocol.MaxText)
	list := screen.Fingerprints(key, value)
	if size := 8 * len(list); size > len(value) {
		t.Errorf("%d bytes of fingerprints for a value of %d", size, len(value))
	}
	x := screen.NewIndex(key, [][]screen.Fingerprint{list})
	for _, start := range []int{0, len(value) / 2, len(value) - 70} {
		if quote := value[start:][:70]; x.Scan(quote) == nil {
			t.Errorf("missed %q", quote)
		}
	}
}
