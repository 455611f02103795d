package report_test

import (
	"strings"
	"testing"

	"agentd/internal/face/report"
	"agentd/transcripts"
)

func TestABundleCannotPutMarkupInItsReport(t *testing.T) {
	const markup = `<img src=x>`
	for _, f := range []transcripts.Findings{
		{Verified: true, AgentName: markup, PrincipalName: markup},
		{Checks: []*transcripts.Check{{Name: "acts", Failures: 1, Problems: []string{markup}}}},
	} {
		var page strings.Builder
		if err := report.Write(&page, f); err != nil {
			t.Fatal(err)
		}
		if got := page.String(); strings.Contains(got, "<img") || !strings.Contains(got, "&lt;img") ||
			strings.Contains(got, "Not verified") == f.Verified {
			t.Errorf("got %s", got)
		}
	}
}
