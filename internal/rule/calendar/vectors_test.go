package calendar_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentd/internal/rule/calendar"
)

// The files are real exports from the test suites of other calendar libraries,
// kept beside the repository.
func TestRealExportsAgreeWithICalJS(t *testing.T) {
	files := must(filepath.Glob("../../../../shared/vectors/ics/*/*.ics"))
	if len(files) == 0 {
		t.Skip("the iCalendar vectors are not beside the repository")
	}
	_, noNode := exec.LookPath("node")
	_, noPackage := os.Stat("testdata/node/node_modules/ical.js")
	if noNode != nil || noPackage != nil {
		const needs = "needs Node.js, and `npm ci` in internal/calendar/testdata/node"
		if os.Getenv("AGENTD_TEST_ALL") == "1" {
			t.Fatal(needs)
		}
		t.Skip(needs)
	}
	// Several files hold only free events, which would prove little as they are.
	opaque := strings.NewReplacer("TRANSP:TRANSPARENT", "TRANSP:OPAQUE", "BUSYSTATUS:FREE", "BUSYSTATUS:BUSY")
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text := string(must(os.ReadFile(file)))
			for _, text := range slices.Compact([]string{text, opaque.Replace(text)}) {
				want := askICalJS(t, filepath.Base(file), text)
				for form, saved := range resaved(text) {
					c, problems := parse(t, saved)
					got := c.Busy(at("20000101"), at("20280101"), berlin)
					if !slices.Equal(got, want) || problems != nil {
						t.Fatalf(
							"%s: problems %v\nonly here: %s\nonly in ical.js: %s",
							form,
							problems,
							show(without(got, want)),
							show(without(want, got)),
						)
					}
				}
			}
		})
	}
}

func without(spans, others []calendar.Span) []calendar.Span {
	return slices.DeleteFunc(slices.Clone(spans), func(s calendar.Span) bool { return slices.Contains(others, s) })
}

// correct mends what ical.js gets wrong. Exchange names the days of an all-day
// series by their midnight in Berlin, which ical.js compares with midnight in
// UTC. So it does not move 26 February to the 27th, and it ends the series
// before 18 August, the very day that UNTIL names.
func correct(name string, spans []calendar.Span) []calendar.Span {
	if name != "exchange_whole_day_moved_recurrence.ics" || len(spans) == 0 {
		return spans
	}
	day := func(start string) calendar.Span {
		return calendar.Span{Start: at(start), End: at(start).AddDate(0, 0, 1)}
	}
	return append(without(spans, []calendar.Span{day("20260225T2300")}), day("20260226T2300"), day("20260817T2200"))
}

func askICalJS(t *testing.T, name, text string) []calendar.Span {
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	node := exec.CommandContext(t.Context(), "node", "testdata/node/busy.mjs", file,
		"2000-01-01T00:00:00Z", "2028-01-01T00:00:00Z", berlin.String(),
		// ical.js does not know the labels of Windows, which one file uses undefined.
		"(GMT+10:00) Canberra, Melbourne, Sydney=Australia/Sydney",
		"(UTC-05:00) Eastern Time (US & Canada)=America/New_York")
	node.Stderr = t.Output()
	var spans []calendar.Span
	if err := json.Unmarshal(must(node.Output()), &spans); err != nil {
		t.Fatal(err)
	}
	return calendar.Merge(correct(name, spans))
}
