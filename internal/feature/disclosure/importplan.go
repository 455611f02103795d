package disclosure

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentd/client"
	"agentd/internal/rule/numeral"
	"agentd/internal/state/peers"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
)

// A planner sorts the rows of a file into facts, skips and problems.
type planner struct {
	request     client.ImportRequest
	preferences peers.Preferences
	now         protocol.Time
	// stored has the vault's facts, and places where the file first has each name, both by [vault.Key].
	stored map[string]vault.Fact
	places map[string]string

	plan     client.ImportPlan
	accepted []acceptedRow
}

type acceptedRow struct {
	tiers.Fact
	value string
}

func newPlanner(r client.ImportRequest, preferences peers.Preferences, facts []vault.Fact) (*planner, error) {
	r.Tier = cmp.Or(r.Tier, protocol.TierConfidential)
	if err := r.Tier.Validate(); err != nil {
		return nil, err
	}
	// A wrong topic, or none for Tier 2, is one mistake, unless the file has its own say.
	classifies := func(row client.FactRow) bool { return row.Tier != "" || row.Topic != "" }
	if r.Topic != "" || !slices.ContainsFunc(r.Rows, classifies) {
		if _, err := preferences.Topic(r.Tier, r.Topic); err != nil {
			return nil, err
		}
	}
	p := &planner{
		request: r, preferences: preferences, now: protocol.At(time.Now()),
		stored: map[string]vault.Fact{}, places: map[string]string{},
	}
	p.plan.Reading = r.Reading
	p.plan.Skipped, p.plan.Problems = slices.Clone(r.Skipped), slices.Clone(r.Problems)
	for _, fact := range facts {
		p.stored[vault.Key(fact.Name)] = fact
	}
	return p, nil
}

func (p *planner) add(row client.FactRow) {
	about, err := p.describe(row)
	if err != nil { // the row may be shifted, so not even its name is safe to show
		p.plan.Problems = append(p.plan.Problems, client.RowRemark{Place: row.Place, Why: err.Error()})
		return
	}
	remark := func(why string) client.RowRemark {
		return client.RowRemark{Place: row.Place, Name: about.Name, Why: why}
	}
	key := vault.Key(about.Name)
	_, exists := p.stored[key]
	first, repeated := p.places[key]
	p.places[key] = cmp.Or(first, row.Place)
	switch {
	case repeated:
		p.plan.Problems, p.plan.Repeated = append(p.plan.Problems, remark(first+" has that name too")), true
	case exists && p.request.SkipExisting:
		p.plan.Skipped = append(p.plan.Skipped, remark("the vault has that name already"))
	case exists:
		p.plan.Problems, p.plan.Existing = append(p.plan.Problems, remark("the vault has that name already")), true
	default:
		p.accepted = append(p.accepted, acceptedRow{about, row.Value})
		p.plan.Facts = append(p.plan.Facts, client.PlannedFact{
			Place: row.Place, Name: about.Name, Tier: about.Tier, Topic: about.Topic, Emergencies: about.Emergencies,
		})
	}
}

// describe reads a row's cells. It has its own errors for them, since the usual
// ones quote what they were given, and in a shifted row that is part of a value.
func (p *planner) describe(row client.FactRow) (about tiers.Fact, err error) {
	about = tiers.Fact{Name: strings.TrimSpace(row.Name)}
	if about.Tier, err = parseTier(row.Tier, p.request.Tier); err != nil {
		return about, err
	}
	if err := cmp.Or(about.Validate(), vault.CheckNewValue(row.Value)); err != nil {
		return about, err
	}
	if about.Topic, err = p.preferences.Topic(about.Tier, cmp.Or(row.Topic, p.request.Topic)); err != nil {
		if row.Topic == "" {
			return about, err
		}
		return about, fmt.Errorf("%w, or be added as a topic first", mustBeOneOf("topic", p.preferences.Topics()))
	}
	conditions := strings.Join(strings.FieldsFunc(row.Emergencies, isListSeparator), ",")
	if about.Emergencies, err = tiers.ParseList("condition", conditions, tiers.Conditions); err != nil {
		return about, mustBeOneOf("emergencies", tiers.Conditions)
	}
	source := cmp.Or(row.Source, string(tiers.FromPrincipal))
	if about.Source, err = protocol.Choose("source", source, tiers.Sources); err != nil {
		return about, mustBeOneOf("source", tiers.Sources)
	}
	if about.Screen, err = tiers.ParseScreen(row.Screen); err != nil {
		return about, errors.New("the screen must be always or never, or empty")
	}
	about.Observed, err = parseObserved(row.Observed, p.now)
	return about, err
}

func isListSeparator(r rune) bool { return strings.ContainsRune(",; \n", r) }

func mustBeOneOf[T ~string](column string, choices []T) error {
	return fmt.Errorf("the %s must be among %s", column, strings.ReplaceAll(tiers.FormatList(choices), ",", ", "))
}

// parseTier reads "2", "Tier 2", or the "2.0" that some programs make of it.
func parseTier(text string, otherwise protocol.Tier) (protocol.Tier, error) {
	if text == "" {
		return otherwise, nil
	}
	text = strings.TrimSpace(strings.TrimPrefix(strings.ToLower(text), "tier"))
	if !slices.Contains([]string{"1", "2", "3", "4"}, text[:min(len(text), 1)]) ||
		!slices.Contains([]string{"", ".0", ",0", ".00", ",00"}, text[1:]) {
		return 0, errors.New("the tier must be 1, 2, 3, 4 or empty")
	}
	return protocol.Tier(text[0] - '0'), nil
}

func parseObserved(text string, now protocol.Time) (protocol.Time, error) {
	if text == "" {
		return now, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05"} {
		t, err := time.ParseInLocation(layout, text, time.Local)
		if year := t.UTC().Year(); err == nil && year >= 1970 && year <= 9999 {
			return protocol.At(t), nil
		}
	}
	return 0, errors.New("the time observed must be like 2027-03-01 or 2027-03-01T14:00:00Z, or empty")
}

// warnOfMarks adds a note for each of the conditions that no peer may claim, if a row is marked for it.
func (p *planner) warnOfMarks(unclaimable []tiers.Condition) {
	for _, c := range unclaimable {
		if slices.ContainsFunc(p.accepted, func(row acceptedRow) bool { return slices.Contains(row.Emergencies, c) }) {
			p.plan.Notes = append(slices.Clip(p.plan.Notes),
				fmt.Sprintf("No peer is your emergency contact for %s, so nobody can claim what is marked for it.", c))
		}
	}
}

var errVaultFull = protocol.Refused.Errorf(
	"that would not fit: a vault holds %s facts, or %d MiB of values",
	numeral.Grouped(protocol.MaxFacts), protocol.MaxVault>>20,
)

// checkRoom foresees what [vault.Vault.Put] would refuse, so that a plan promises nothing that must fail.
func (p *planner) checkRoom() error {
	total, marked := 0, map[tiers.Condition]int{}
	count := func(about tiers.Fact, size int) {
		total += size
		for _, c := range about.Emergencies {
			marked[c] += len(about.Name) + size + protocol.MarkedFraming
		}
	}
	for _, fact := range p.stored {
		count(fact.Fact, fact.Size)
	}
	for _, row := range p.accepted {
		count(row.Fact, len(row.value))
	}
	if len(p.stored)+len(p.accepted) > protocol.MaxFacts || total > protocol.MaxVault {
		return errVaultFull
	}
	for _, c := range tiers.Conditions {
		if marked[c] > protocol.MaxMarked {
			return protocol.Refused.Errorf(
				"the facts marked for %s would be over the limit of %d KiB", c, protocol.MaxMarked>>10,
			)
		}
	}
	return nil
}
