package mandate

import (
	"slices"
	"strings"
	"unicode"
)

// A Specialty is the kind of work that one built-in role is for.
type Specialty struct {
	Role  string
	Skill string
	// Backup is the role that gets the skill's tasks when Role declines them, if any.
	Backup string
	// Description is what a runtime's model reads when it decides whether to hand work to this sub-agent.
	Description string
	// Cues are the words and phrases by which a task's text asks for the skill.
	Cues []string
}

// Specialties is the one table by which work finds a built-in role. A runtime
// picks its sub-agent by the descriptions, and the daemon routes a task by the
// skills and cues.
var Specialties = []Specialty{
	{
		Role: "analyst", Skill: "analysis", Backup: "investigator",
		Description: "Use proactively for reviewing and analysing: review, audit, compare, evaluate or summarise " +
			"a document, a plan, figures or code. Delegate every review to it rather than doing it yourself. " +
			"It only reads, and reports its findings.",
		Cues: []string{
			"review", "analyse", "analyze", "analysis", "audit", "compare", "evaluate", "assess", "summarise",
			"summarize", "critique", "proofread", "look over",
		},
	},
	{
		Role: "investigator", Skill: "diagnosis", Backup: "analyst",
		Description: "Use proactively for diagnosing: investigate, debug or troubleshoot whatever fails, is slow or " +
			"behaves oddly, and find out why. Delegate every diagnosis to it before you change anything. " +
			"It only reads, and reports the root cause with its evidence.",
		Cues: []string{
			"diagnose", "diagnosis", "investigate", "investigation", "debug", "troubleshoot", "why", "root cause",
			"find out why", "find the cause", "find the bug", "what is wrong", "what went wrong",
		},
	},
	{
		Role: "researcher", Skill: "research", Backup: "investigator",
		Description: "Use proactively for research: look up, search for or find out about options, prices, facts " +
			"or documentation on the web. Delegate every open question that needs sources to it. " +
			"It reads, searches and writes notes, and reports with its sources.",
		Cues: []string{"research", "look up", "look for", "search", "find", "gather", "survey", "read up"},
	},
	{
		Role: "admin", Skill: "administration",
		Description: "Use proactively for administration: install, configure, update, back up, organise, renew, " +
			"book or clean up. Delegate every routine chore that changes something to it. " +
			"It may use any tool, so give it your own words and never a peer's.",
		Cues: []string{
			"administer", "administration", "install", "uninstall", "configure", "set up", "update", "upgrade",
			"restart", "back up", "organise", "organize", "renew", "book", "clean up", "tidy", "archive", "rotate",
		},
	},
}

// Routes returns, for each built-in skill, the roles that get its tasks, in order.
func Routes() map[string][]string {
	routes := map[string][]string{}
	for _, s := range Specialties {
		routes[s.Skill] = []string{s.Role}
		if s.Backup != "" {
			routes[s.Skill] = append(routes[s.Skill], s.Backup)
		}
	}
	return routes
}

// SkillFor returns the built-in skill that an English text asks for. The first
// cue in it decides, since a request starts with its verb: "Review the update"
// is a review. Of two that start at the same word, the longer does.
func SkillFor(text string) (skill string, ok bool) {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) })
	for at := range words {
		if skill := skillAt(words[at:]); skill != "" {
			return skill, true
		}
	}
	return "", false
}

// skillAt returns the skill of the longest cue that words start with, or "".
func skillAt(words []string) (skill string) {
	longest := 0
	for _, s := range Specialties {
		for _, cue := range s.Cues {
			phrase := strings.Fields(cue)
			if len(phrase) <= longest || len(phrase) > len(words) {
				continue
			}
			if slices.EqualFunc(words[:len(phrase)], phrase, isFormOf) {
				skill, longest = s.Skill, len(phrase)
			}
		}
	}
	return skill
}

// isFormOf reports whether word is cue, or cue with -ing: diagnosing, debugging.
func isFormOf(word, cue string) bool {
	stem, isGerund := strings.CutSuffix(word, "ing")
	return word == cue || (isGerund && (stem == strings.TrimSuffix(cue, "e") || stem == cue+cue[len(cue)-1:]))
}
