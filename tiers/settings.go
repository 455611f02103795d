package tiers

import (
	"slices"
	"strconv"
	"strings"

	"agentd/protocol"
)

// A Setting is one part of a template, as people read and write it.
type Setting struct {
	Key     string
	Meaning string

	get func(Template) string
	set func(t *Template, value string, topics []string) error
}

// Settings lists every setting.
var Settings = []Setting{
	{
		"level", "the highest level: 0, 1, 2 or 3",
		func(t Template) string { return strconv.Itoa(int(t.TopLevel)) },
		func(t *Template, value string, _ []string) error {
			levels := []string{"0", "1", "2", "3"}
			level, err := protocol.Choose("level", value, levels)
			t.TopLevel = protocol.Level(slices.Index(levels, level))
			return err
		},
	},
	{
		"topics", "the Tier 2 topics that it may have, with commas between; all or none",
		func(t Template) string { return FormatList(t.Topics) },
		func(t *Template, value string, topics []string) (err error) {
			t.Topics, err = ParseList("topic", value, topics)
			return err
		},
	},
	choice("tier3", "whether it may ask for Tier 3", func(t *Template) *Choice { return &t.Tier3 }, Ask, Never),
	choice(
		"free-text",
		"whether you review what your agent writes to it",
		func(t *Template) *Choice { return &t.FreeText },
		Allow,
		Review,
	),
	choice("nudges", "whether nudges pass", func(t *Template) *Choice { return &t.Nudges }, On, Off),
	choice(
		"stop",
		"the most that it may do to stop your agent",
		func(t *Template) *Choice { return &t.Stop },
		Halt,
		Pause,
		None,
	),
	{
		"emergency", "the conditions in which it is your emergency contact; all or none",
		func(t Template) string { return FormatList(t.Emergencies) },
		func(t *Template, value string, _ []string) (err error) {
			t.Emergencies, err = ParseList("condition", value, Conditions)
			return err
		},
	},
	choice(
		"calendar",
		"whether it may learn when you are free",
		func(t *Template) *Choice { return &t.Calendar },
		On,
		Off,
	),
}

func choice(key, meaning string, field func(*Template) *Choice, choices ...Choice) Setting {
	return Setting{
		key, meaning + ": " + strings.ReplaceAll(FormatList(choices), ",", " or "),
		func(t Template) string { return string(*field(&t)) },
		func(t *Template, value string, _ []string) (err error) {
			*field(t), err = protocol.Choose(key+" setting", value, choices)
			return err
		},
	}
}

// Of returns s's value in t, in the form that [Template.Set] reads.
func (s Setting) Of(t Template) string { return s.get(t) }

// Set returns t with one setting changed. Topics are those that exist.
func (t Template) Set(key, value string, topics []string) (Template, error) {
	keys := make([]string, len(Settings))
	for i, s := range Settings {
		keys[i] = s.Key
	}
	key, err := protocol.Choose("setting", strings.ReplaceAll(key, "_", "-"), keys)
	if err == nil {
		err = Settings[slices.Index(keys, key)].set(&t, value, topics)
	}
	if err != nil {
		return Template{}, err
	}
	return t, nil
}

// Describe returns every setting of t, as key=value.
func (t Template) Describe() string {
	parts := make([]string, len(Settings))
	for i, s := range Settings {
		parts[i] = s.Key + "=" + s.Of(t)
	}
	return strings.Join(parts, " ")
}

// ParseList reads some of choices with commas between, or "all" or "none". The
// result is in the order of choices.
func ParseList[T ~string](what, text string, choices []T) ([]T, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "all":
		return choices, nil
	case "none", "":
		return nil, nil
	}
	var named []T
	for item := range strings.SplitSeq(text, ",") {
		chosen, err := protocol.Choose(what, item, choices)
		if err != nil {
			return nil, err
		}
		named = append(named, chosen)
	}
	return slices.DeleteFunc(slices.Clone(choices), func(c T) bool { return !slices.Contains(named, c) }), nil
}

// FormatList is the inverse of [ParseList].
func FormatList[T ~string](items []T) string {
	if len(items) == 0 {
		return "none"
	}
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = string(item)
	}
	return strings.Join(names, ",")
}
