package console

import (
	"strings"

	"agentd/tiers"
)

// A question is one setting of a relationship, in everyday words.
type question struct {
	Key, Text string
	Several   bool
	Options   []option
	Chosen    []string
}

func questions(t tiers.Template, topics []string) []question {
	all := []question{
		{
			Key:     "topics",
			Text:    "Which family topics may they have without asking you?",
			Several: true,
			Options: optionsOf(topics),
		},
		{Key: "tier3", Text: "May they ask for authorized (Tier 3) facts?", Options: []option{
			{Value: "ask", Label: "Yes, and I decide each time"}, {Value: "never", Label: "No"},
		}},
		{Key: "free-text", Text: "Do you want to read what your agent writes to them first?", Options: []option{
			{Value: "review", Label: "Yes, hold it for me"}, {Value: "allow", Label: "No, send it"},
		}},
		{Key: "nudges", Text: "May the agents pass each other kind suggestions (nudges)?", Options: []option{
			{Value: "on", Label: "Yes"}, {Value: "off", Label: "No"},
		}},
		{Key: "calendar", Text: "May they learn when you are free, to find a time together?", Options: []option{
			{Value: "on", Label: "Yes"}, {Value: "off", Label: "No"},
		}},
		{Key: "stop", Text: "May they stop your agent?", Options: []option{
			{
				Value: "halt",
				Label: "Yes, until I resume it",
			},
			{Value: "pause", Label: "Only for a while"},
			{Value: "none", Label: "No"},
		}},
		{
			Key:     "emergency",
			Text:    "In which emergencies are they your contact?",
			Several: true,
			Options: conditionOptions(),
		},
		{Key: "level", Text: "How far may the agents go at most?", Options: []option{
			{Value: "0", Label: "Only stops"}, {Value: "1", Label: "Messages and open facts"},
			{Value: "2", Label: "Private facts and emergencies too"}, {Value: "3", Label: "Nudges and conflicts too"},
		}},
	}
	values := map[string]string{}
	for _, s := range tiers.Settings {
		values[s.Key] = s.Of(t)
	}
	for i, q := range all {
		all[i].Chosen = strings.Split(values[q.Key], ",")
	}
	return all
}
