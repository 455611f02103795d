package tiers_test

import (
	"testing"

	"github.com/go-json-experiment/json"

	"agentd/tiers"
)

func TestStoredTermsWithNoCalendarSettingGetOne(t *testing.T) {
	for template, want := range map[string]tiers.Choice{
		`"name":"spouse","top_level":3`:                         tiers.On,
		`"name":"friend","top_level":1`:                         tiers.On,
		`"name":"infrastructure","top_level":1`:                 tiers.Off,
		`"name":"infrastructure","top_level":2`:                 tiers.Off,
		`"name":"grandparent","top_level":3`:                    tiers.On,
		`"name":"child","top_level":1`:                          tiers.Off,
		`"name":"spouse","top_level":3,"calendar":"off"`:        tiers.Off,
		`"name":"infrastructure","top_level":1,"calendar":"on"`: tiers.On,
	} {
		var terms tiers.Terms
		if err := json.Unmarshal([]byte(`{"template":{`+template+`},"level":1}`), &terms); err != nil {
			t.Fatal(err)
		}
		if terms.Template.Calendar != want {
			t.Errorf("%s has calendar=%s", template, terms.Template.Calendar)
		}
	}
}
