package mandate_test

import (
	"strings"
	"testing"

	"agentd/internal/rule/mandate"
)

func TestATextFindsItsSkill(t *testing.T) {
	for text, want := range map[string]string{
		"Diagnose the failing backup":            "diagnosis",
		"Why is the disk full?":                  "diagnosis",
		"Please find out why the update fails.":  "diagnosis",
		"debugging":                              "diagnosis",
		"Review the update":                      "analysis",
		"Could you try reviewing this contract?": "analysis",
		"Find a plumber":                         "research",
		"RESEARCH how to install a heat pump":    "research",
		"Back up the photos":                     "administration",
		"Set up the printer, then review it":     "administration",
		"The preview is in the notebook":         "",
		"back":                                   "",
		"":                                       "",
	} {
		if got, ok := mandate.SkillFor(text); got != want || ok != (want != "") {
			t.Errorf("%q asks for %q, not %q", text, want, got)
		}
	}
}

func TestARuntimeAndTheDaemonPickTheSameRole(t *testing.T) {
	if len(mandate.Specialties) != len(mandate.Roles) {
		t.Fatal("a built-in role has no specialty")
	}
	for _, s := range mandate.Specialties {
		if _, err := mandate.FindRole(mandate.Roles, s.Role); err != nil {
			t.Error(err)
		}
		// The description's first sentence lists the verbs that a runtime's model goes by.
		_, verbs, _ := strings.Cut(s.Description, ": ")
		for _, text := range append([]string{s.Skill, s.Description, verbs}, s.Cues...) {
			skill, _ := mandate.SkillFor(text)
			if route := mandate.Routes()[skill]; len(route) == 0 || route[0] != s.Role {
				t.Errorf("%q goes to %v, not to the %s", text, route, s.Role)
			}
		}
	}
}
