// Package tiers decides what may pass between two agents.
//
// A principal picks a [Template] for each peer. Together with the layers that
// both agents declare it gives the [Terms] of the relationship. The sender asks
// them to [Terms.Judge] each message, and the receiver to [Terms.Admit] it.
// [Terms.Access] says which facts exist as far as the peer is concerned, and
// package screen finds the others in what an agent writes.
package tiers

import (
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"

	"agentd/protocol"
)

// A Template is a kind of relationship. Each peer has its own copy, which the
// principal can change with [Template.Set].
type Template struct {
	Name string `json:"name"`
	// TopLevel caps the level, whatever layers the two agents declare.
	TopLevel protocol.Level `json:"top_level"`
	// Topics are those whose Tier 2 content the peer may have.
	Topics   []string `json:"topics"`
	Tier3    Choice   `json:"tier3"`     // Ask or Never
	FreeText Choice   `json:"free_text"` // Allow or Review
	Nudges   Choice   `json:"nudges"`    // On or Off
	// Stop is the most that the peer may do to our agent: Halt, Pause or None.
	Stop Choice `json:"stop"`
	// Emergencies are those in which the peer is our emergency contact.
	Emergencies []Condition `json:"emergencies"`
	// Calendar is whether the peer may learn when we are free: On or Off.
	Calendar Choice `json:"calendar"`
}

// UnmarshalJSON also reads a template that was stored before there was a calendar setting.
func (t *Template) UnmarshalJSON(encoded []byte) error {
	type stored Template // without this method
	if err := json.Unmarshal(encoded, (*stored)(t)); err != nil {
		return err
	}
	if t.Calendar == "" && t.Name != "" {
		t.Calendar = t.formerCalendar()
	}
	return nil
}

// formerCalendar goes by the name of a template that was built in then. A principal's
// own does not say what it was made from, and counts as infrastructure if it is capped like it.
func (t *Template) formerCalendar() Choice {
	household := slices.Contains([]string{"spouse", "co-parent", "housemate", "business-partner", "friend"}, t.Name)
	if household || (t.Name != "infrastructure" && t.TopLevel > protocol.LevelMessages) {
		return On
	}
	return Off
}

// A Choice is the value of a setting.
type Choice string

// The choices.
const (
	Ask    Choice = "ask"
	Never  Choice = "never"
	Always Choice = "always"
	Allow  Choice = "allow"
	Review Choice = "review"
	On     Choice = "on"
	Off    Choice = "off"
	Halt   Choice = "halt"
	Pause  Choice = "pause"
	None   Choice = "none"
)

// A Condition is a kind of emergency.
type Condition string

// The conditions.
const (
	PhysicalDanger Condition = "physical-danger"
	Medical        Condition = "medical"
	ChildSafety    Condition = "child-safety"
	FinancialCrime Condition = "financial-crime"
)

// Conditions lists every condition.
var Conditions = []Condition{PhysicalDanger, Medical, ChildSafety, FinancialCrime}

// ParseCondition returns the condition with that name.
func ParseCondition(name string) (Condition, error) {
	return protocol.Choose("condition", name, Conditions)
}

// Topics are the built-in topics of Tier 2. A principal can add others.
var Topics = []string{"household", "finance", "children", "travel", "business"}

// Templates are the built-in kinds of relationship.
var Templates = []Template{
	{"spouse", 3, []string{"household", "finance", "children", "travel"}, Ask, Allow, On, Halt, Conditions, On},
	{"co-parent", 3, []string{"children"}, Ask, Allow, Off, Pause, []Condition{ChildSafety}, On},
	{"housemate", 3, []string{"household"}, Ask, Allow, On, Halt, []Condition{PhysicalDanger, Medical}, On},
	{"business-partner", 3, []string{"business"}, Ask, Review, Off, Pause, []Condition{FinancialCrime}, On},
	{"friend", 3, nil, Never, Review, Off, Pause, nil, On},
	{"infrastructure", 1, nil, Never, Allow, Off, Halt, nil, Off},
	{"child", 3, []string{"household"}, Ask, Allow, On, Pause, []Condition{PhysicalDanger, Medical}, On},
	{
		"parent", 3, []string{"children", "travel"}, Ask, Allow, On, Pause,
		[]Condition{PhysicalDanger, Medical, ChildSafety}, On,
	},
}

// Strictest is where a principal's own template starts, so that a setting which
// it leaves out gives nothing away.
var Strictest = Template{
	TopLevel: protocol.LevelMessages, Tier3: Never, FreeText: Review, Nudges: Off, Stop: Pause, Calendar: Off,
}

// Names returns the name of each of templates.
func Names(templates []Template) []string {
	names := make([]string, len(templates))
	for i, t := range templates {
		names[i] = t.Name
	}
	return names
}

// Find returns the one of templates with that name, in any letter case.
func Find(templates []Template, name string) (Template, error) {
	names := Names(templates)
	name, err := protocol.Choose("template", name, names)
	if err != nil {
		return Template{}, err
	}
	return templates[slices.Index(names, name)], nil
}

// ParseLabel checks the name of a new topic or template, which must be easy to
// type in a list, and returns it in lower case.
func ParseLabel(what, name string) (string, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	odd := func(r rune) bool { return r != '-' && !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }
	if strings.ContainsFunc(name, odd) || name == "all" || name == "none" {
		return "", protocol.Invalid.Errorf(
			"a %s's name is letters, digits and hyphens, and is neither all nor none",
			what,
		)
	}
	return name, protocol.CheckName(what+"'s name", name)
}
