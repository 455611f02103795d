package disclosure

import (
	"fmt"
	"strings"
	"testing"

	"agentd/internal/state/peers"
	"agentd/protocol"
)

func TestAMistakeInATemplateNamesItsLine(t *testing.T) {
	for _, c := range []struct{ line, want string }{
		{`colour = "red"`, "choose from level, topics"},
		{`level = 7`, "choose from 0, 1, 2, 3"},
		{`topics = ["children", "garden"]`, "choose from household"},
		{`emergency = "fire"`, "choose from physical-danger"},
		{`"stop" = "kill"`, "choose from halt, pause, none"},
		{`nudges = true`, "choose from on, off"},
		{`from = "boss"`, "choose from spouse"},
		{`[settings]`, "choose from level"},
		{`tier3 = ask`, ""},
		{`tier3: "ask"`, ""},
		{`free-text = "allow"`, "already"},
		{`Free_Text = "allow"`, "already"},
		{`NAME = "uncle"`, "already"},
	} {
		for _, end := range []string{"\n", "\r\n"} {
			text := strings.Join([]string{"# level = 1", `name = "aunt"`, `free-text = "review"`, "", c.line, ""}, end)
			_, err := parseTemplate(text, peers.Preferences{})
			if got := fmt.Sprint(
				err,
			); protocol.CodeOf(err) != protocol.Invalid || !strings.HasPrefix(got, "line 5: ") ||
				!strings.Contains(got, c.want) {
				t.Errorf("%q: got %v, want line 5 and %q", c.line+end, err, c.want)
			}
		}
	}
}

func TestATemplateNeedsANameOfItsOwn(t *testing.T) {
	for text, want := range map[string]string{"": "no name", `name = "Spouse"`: "built in", `name = "my aunt"`: "letters, digits and hyphens"} {
		if _, err := parseTemplate(text, peers.Preferences{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestWhatATemplateLeavesOutGivesNothingAway(t *testing.T) {
	const want = "level=1 topics=none tier3=never free-text=review nudges=off stop=pause emergency=none calendar=off"
	if got, err := parseTemplate(`name = "aunt"`, peers.Preferences{}); err != nil || got.Describe() != want {
		t.Errorf("got %s and %v, want %s", got.Describe(), err, want)
	}
}
