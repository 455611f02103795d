package tiers_test

import (
	"fmt"
	"log"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentd/protocol"
	"agentd/tiers"
)

func Example() {
	template, err := tiers.Find(tiers.Templates, "Co-Parent")
	if err != nil {
		log.Fatal(err)
	}
	terms := tiers.Terms{Template: template, Level: protocol.LevelCoordination}
	fmt.Printf("%+v\n", terms.Judge(tiers.Proposal{Tier: protocol.TierFamily, Topic: "children"}))
	fmt.Printf("%+v\n", terms.Judge(tiers.Proposal{Tier: protocol.TierFamily, Topic: "finance"}))
	fmt.Println(terms.Judge(tiers.Proposal{Tier: protocol.TierAuthorized}).Holds == tiers.HoldTier3)
	// Output:
	// {Refusal: Holds:0}
	// {Refusal:topic Holds:0}
	// true
}

func drawTerms(t *rapid.T) tiers.Terms {
	some := func(label string, choices []string) []string {
		return rapid.SliceOfDistinct(rapid.SampledFrom(choices), rapid.ID).Draw(t, label)
	}
	template := rapid.SampledFrom(tiers.Templates).Draw(t, "template")
	template.Topics = some("topics", tiers.Topics)
	template.Tier3 = rapid.SampledFrom([]tiers.Choice{tiers.Ask, tiers.Never, ""}).Draw(t, "tier3")
	return tiers.Terms{Template: template, Level: protocol.Level(rapid.IntRange(0, 3).Draw(t, "level"))}
}

func drawProposal(t *rapid.T) tiers.Proposal {
	return tiers.Proposal{
		Needs:     protocol.Level(rapid.IntRange(1, 3).Draw(t, "needs")),
		Tier:      protocol.Tier(rapid.IntRange(1, 4).Draw(t, "tier")),
		Topic:     rapid.SampledFrom(append([]string{""}, tiers.Topics...)).Draw(t, "topic"),
		Emergency: rapid.SampledFrom([]tiers.Condition{"", "", tiers.Medical, tiers.ChildSafety}).Draw(t, "emergency"),
		FreeText:  rapid.Bool().Draw(t, "free text"),
		Hit:       protocol.Tier(rapid.IntRange(0, 4).Draw(t, "hit")),
	}
}

func TestWhatMayLeave(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		terms, p := drawTerms(t), drawProposal(t)
		v := terms.Judge(p)
		admitted := terms.Admit(
			tiers.Arrival{Needs: p.Needs, Tier: p.Tier, Sealed: true, Emergency: p.Emergency != ""},
		) == ""
		lower := tiers.Terms{Template: terms.Template, Level: max(0, terms.Level-1)}
		switch {
		case v.Refusal != "" && lower.Judge(p).Refusal == "":
			t.Fatal("a lower level allows more")
		case v.Refusal != "":
		case !admitted:
			t.Fatal("the receiver would refuse what the sender allows")
		case p.Tier == protocol.TierConfidential && !terms.Contact(p.Emergency):
			t.Fatal("Tier 4 leaves outside an emergency")
		case v.Holds == 0 && (p.Tier == protocol.TierAuthorized || p.Hit != 0):
			t.Fatal("it leaves with no approval")
		}
	})
}

func TestSettingsReadBackAsTheyAreShown(t *testing.T) {
	for _, want := range tiers.Templates {
		got := tiers.Strictest
		for _, s := range tiers.Settings {
			var err error
			if got, err = got.Set(strings.ToUpper(s.Key), s.Of(want), tiers.Topics); err != nil {
				t.Fatal(err)
			}
		}
		if got.Name = want.Name; !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestAWrongSettingListsTheValidOnes(t *testing.T) {
	for setting, valid := range map[string]string{
		"colour=red": "level, topics, tier3", "level=4": "0, 1, 2, 3", "topics=travel,pets": "household, finance",
		"tier3=always": "ask, never", "emergency=fire": "physical-danger, medical",
	} {
		key, value, _ := strings.Cut(setting, "=")
		if _, err := tiers.Strictest.Set(
			key,
			value,
			tiers.Topics,
		); protocol.CodeOf(err) != protocol.Invalid ||
			!strings.Contains(err.Error(), valid) {
			t.Errorf("%s: got %v", setting, err)
		}
	}
}
