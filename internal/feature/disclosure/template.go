package disclosure

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"agentd/internal/edge/config"
	"agentd/internal/state/peers"
	"agentd/protocol"
	"agentd/tiers"
)

// An entry is one key of a template file.
type entry struct {
	line       int
	key, value string
}

// parseTemplate reads a template file. What it leaves out is as in the template
// that it names with from, or else as strict as can be.
func parseTemplate(text string, p peers.Preferences) (tiers.Template, error) {
	entries, err := parseEntries(text)
	if err != nil {
		return tiers.Template{}, err
	}
	t, name := tiers.Strictest, ""
	seen := map[string]int{}
	for _, e := range entries {
		// TOML allows two spellings of one key, of which the later would win unnoticed.
		key := strings.ReplaceAll(strings.ToLower(e.key), "_", "-")
		if line, repeated := seen[key]; repeated {
			return tiers.Template{}, protocol.Invalid.Errorf(
				"line %d: %s is already set on line %d",
				max(line, e.line),
				key,
				min(line, e.line),
			)
		}
		seen[key] = e.line
		switch key {
		case "from":
			t, err = tiers.Find(p.Templates(), e.value)
		case "name":
			name, err = tiers.ParseLabel("template", e.value)
			if slices.Contains(tiers.Names(tiers.Templates), name) &&
				!slices.Contains(tiers.Names(p.OwnTemplates), name) {
				err = fmt.Errorf("the template %s is built in; choose another name, and write from = %q", name, name)
			}
		default:
			t, err = t.Set(e.key, e.value, p.Topics())
		}
		if err != nil {
			return tiers.Template{}, protocol.Invalid.Errorf("line %d: %w", e.line, err)
		}
	}
	if t.Name = name; name == "" {
		return t, protocol.Invalid.Errorf(`the template has no name; add a line like name = "grandparent"`)
	}
	return t, nil
}

// parseEntries returns the keys in the order in which they apply.
func parseEntries(text string) (entries []entry, err error) {
	var values map[string]any
	if err := config.DecodeTOML(text, &values); err != nil {
		return nil, err
	}
	for key, value := range values {
		e := entry{line: lineOf(text, key), key: key, value: fmt.Sprint(value)}
		if list, ok := value.([]any); ok {
			items := make([]string, len(list))
			for i, item := range list {
				items[i] = fmt.Sprint(item)
			}
			e.value = strings.Join(items, ",")
		}
		entries = append(entries, e)
	}
	order := func(e entry) int {
		if strings.EqualFold(e.key, "from") {
			return 0
		}
		return e.line
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(order(a), order(b)) })
	return entries, nil
}

// lineOf returns the line that sets key, since the decoder does not keep it.
func lineOf(text, key string) int {
	start := regexp.MustCompile(`(?m)^[ \t\["']*` + regexp.QuoteMeta(key) + `["' \t]*[=.\]]`).FindStringIndex(text)
	if start == nil {
		return 1
	}
	return 1 + strings.Count(text[:start[0]], "\n")
}
