package conflicts

import (
	"cmp"
	"fmt"
	"slices"

	"agentd/conflict"
	"agentd/internal/core/negotiation"
	"agentd/protocol"
)

var preferenceRules = negotiation.Rules[question, conflict.Preference, choice]{
	Kind:     kindOf(preference),
	Proposes: func(question, choice) string { return "a choice between some options" },
	Fleeting: true,
}

const maxOptions = 20

// A question is the subject of a preference conflict.
type question struct {
	Question string   `json:"question" screen:"yes"`
	Options  []string `json:"options" screen:"yes"`
}

// A choice is the option that both daemons arrive at, if there is one.
type choice struct {
	Option int  `json:"option"`
	Found  bool `json:"found"`
}

func (q question) Validate() error {
	err := protocol.CheckPurpose("question", q.Question)
	for i, option := range q.Options {
		err = cmp.Or(err, protocol.CheckName("option", option))
		if slices.Contains(q.Options[:min(i, maxOptions)], option) {
			err = protocol.Invalid.Errorf("the option %.64q is there twice", option)
		}
	}
	if len(q.Options) < 2 || len(q.Options) > maxOptions || q.Question == "" {
		return protocol.Invalid.Errorf("a preference needs a question, and from 2 to %d options", maxOptions)
	}
	return err
}

func (q question) Describe() string {
	text := "A preference, with a score for each option: " + q.Question
	for i, option := range q.Options {
		text += fmt.Sprintf("\n%d. %s", i+1, option)
	}
	return text
}

func (q question) Fits(p conflict.Preference) error { return p.Check(len(q.Options)) }

func (question) Decide(r conflict.Round, sides []conflict.Preference) (c choice) {
	c.Option, c.Found = conflict.Bargain(sides[0], sides[1], r.Lot())
	return c
}

func (q question) Accepts(r conflict.Round, sides []conflict.Preference, c choice) bool {
	return c == q.Decide(r, sides)
}

func (q question) Explain(c choice) (string, bool) {
	if !c.Found {
		return "No option is acceptable to both sides.", false
	}
	return "The fairest choice is: " + q.Options[c.Option], true
}
