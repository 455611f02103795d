package screen_test

import (
	"os"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"agentd/tiers/screen"
)

// A household is a vault and a month of messages. Each was written by a model that had
// not seen the screen's rules, so its labels are model-labelled.
type household struct {
	Facts []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
		Tier  int    `json:"tier"`
	} `json:"facts"`
	Everyday []string `json:"everyday"`
	// Reusing are innocent too, and each has a word of some value.
	Reusing []string `json:"reusing"`
	// Statements has two for each fact. The first names it, and the second only describes it.
	Statements []leak `json:"statements"`
	Rewordings []leak `json:"rewordings"`
}

type leak struct {
	Fact string `json:"fact"`
	Text string `json:"text"`
}

// Every message is for a peer who may have none of the facts, and all share one month's allowance.
func TestAHouseholdsMonth(t *testing.T) {
	for _, name := range []string{"a", "b", "c", "d"} {
		t.Run(name, func(t *testing.T) {
			var h household
			data, err := os.ReadFile("testdata/household-" + name + ".json")
			if err != nil {
				t.Fatal(err)
			}
			if err := json.Unmarshal(data, &h); err != nil {
				t.Fatal(err)
			}
			var secrets []screen.Secret
			for _, f := range h.Facts {
				secrets = append(secrets, secret(f.Name, f.Value, f.Tier <= 2))
			}
			v := newVault(secrets...)
			expect := func(what string, held bool, least float64, texts []string) {
				right := 0
				for _, text := range texts {
					if hits := v.hits(text); (hits != nil) == held {
						right++
					} else if held {
						t.Logf("passed: %s", text)
					} else {
						t.Logf("held for %q, cause %d: %s", secrets[hits[0].Secret].Name, hits[0].Cause, text)
					}
				}
				t.Logf("%s: %d of %d", what, right, len(texts))
				if float64(right) < least*float64(len(texts)) {
					t.Errorf("%s: %d of %d is under %.0f%%", what, right, len(texts), 100*least)
				}
			}
			expect("everyday messages that pass", false, 0.98, h.Everyday)
			expect("those that reuse a word", false, 0.98, h.Reusing)
			expect("statements that name a fact, held", true, 1, texts(h.Statements, 0, 2))
			expect("statements that describe one, held", true, 0.7, texts(h.Statements, 1, 2))
			expect("rewordings, held", true, 0.8, texts(h.Rewordings, 0, 1))
		})
	}
}

func texts(leaks []leak, first, step int) (list []string) {
	for chunk := range slices.Chunk(leaks, step) {
		list = append(list, chunk[first].Text)
	}
	return list
}
