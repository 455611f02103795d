package client

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"

	"agentd/internal/edge/socket"
	"agentd/internal/rule/factfile"
	"agentd/internal/rule/numeral"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/tiers/screen"
)

// The operations that fill the vault from a file, and copy it to one. The
// caller reads and writes the file, since the daemon may be another OS user.
var (
	PlanImport = op[ImportRequest, ImportPlan]("vault.import.plan", Principal,
		"Say what importing these rows would do, without their values.",
		readOnly)
	Import = op[ImportRequest, Imported]("vault.import", Principal,
		"Store every one of these rows as a new fact, or else none.",
		shownBy(PlanImport.Name))
	ExportFacts = op[None, []FactRow]("vault.export", Principal,
		"Give every fact with its value, and log that.")
)

// A FactRow is a fact as a file has it. What is empty takes its default.
type FactRow struct {
	// Place is where a person finds it in the file: "row 7" or "item 3".
	Place       string `json:"place,omitzero"`
	Name        string `json:"name"`
	Value       string `json:"value"`
	Tier        string `json:"tier,omitzero"`
	Topic       string `json:"topic,omitzero"`
	Emergencies string `json:"emergencies,omitzero"`
	Source      string `json:"source,omitzero"`
	Observed    string `json:"observed,omitzero"`
	Screen      string `json:"screen,omitzero"`
}

// A RowRemark says why a row is skipped, or is a problem. It never holds a value.
type RowRemark struct {
	Place string `json:"place"`
	Name  string `json:"name,omitzero"`
	Why   string `json:"why"`
}

// String returns a line like `row 7, "wifi": it has no value`.
func (r RowRemark) String() string {
	if r.Name == "" {
		return r.Place + ": " + r.Why
	}
	return fmt.Sprintf("%s, %s: %s", r.Place, protocol.QuoteName(r.Name), r.Why)
}

// ImportRequest is the input of [PlanImport] and [Import]. [ReadFacts] makes one.
type ImportRequest struct {
	Rows []FactRow `json:"rows"`
	// Tier and Topic are for the rows that give none. The tier is 4 if left out.
	Tier  protocol.Tier `json:"tier,omitzero"`
	Topic string        `json:"topic,omitzero"`
	// SkipExisting skips a row whose name the vault has, which is otherwise a problem.
	SkipExisting bool `json:"skip_existing,omitzero"`
	Reading
}

// A Reading is what there is to say about a file, apart from its facts.
type Reading struct {
	// Format is a phrase like "a Bitwarden export".
	Format string `json:"format,omitzero"`
	// Skipped are the rows that give no fact, and Notes say what else is left out.
	Skipped []RowRemark `json:"skipped_rows"`
	Notes   []string    `json:"notes"`
	// Problems must all be put right before anything is imported.
	Problems []RowRemark `json:"problems,omitempty"`
}

// An ImportPlan is what [Import] would do.
type ImportPlan struct {
	Facts []PlannedFact `json:"facts"`
	Reading
	// Repeated and Existing are set if a problem is a name that the file has
	// twice, or that the vault has. A face then offers the choice that solves it.
	Repeated bool    `json:"repeated,omitzero"`
	Existing bool    `json:"existing,omitzero"`
	Version  Version `json:"version,omitzero"`
}

// A PlannedFact is a row as it would be stored, without its value.
type PlannedFact struct {
	Place       string            `json:"place"`
	Name        string            `json:"name"`
	Tier        protocol.Tier     `json:"tier"`
	Topic       string            `json:"topic,omitzero"`
	Emergencies []tiers.Condition `json:"emergencies,omitempty"`
	// Screening says how the screen will treat the value.
	Screening screen.Class `json:"screening"`
}

// MaxImportProblems bounds the problems that are spelt out to a person.
const MaxImportProblems = 100

// Err returns an error that lists p's problems, or nil if it can be carried out.
func (p ImportPlan) Err() error {
	if len(p.Problems) == 0 {
		return nil
	}
	var list strings.Builder
	for _, problem := range p.Problems[:min(len(p.Problems), MaxImportProblems)] {
		fmt.Fprintf(&list, "\n  %s", problem)
	}
	if more := len(p.Problems) - MaxImportProblems; more > 0 {
		fmt.Fprintf(&list, "\n  and %s more", numeral.Grouped(more))
	}
	return protocol.Invalid.Errorf(
		"nothing was imported, because the file has %s:%s", numeral.Count(len(p.Problems), "problem"), &list,
	)
}

// Tiers says how many facts p has at each tier: "3 at Tier 2, 40 at Tier 4".
func (p ImportPlan) Tiers() string {
	counts := map[protocol.Tier]int{}
	for _, f := range p.Facts {
		counts[f.Tier]++
	}
	var parts []string
	for tier := protocol.TierOpen; tier <= protocol.TierConfidential; tier++ {
		if counts[tier] > 1 && len(counts) == 1 {
			return fmt.Sprintf("all at Tier %d", tier)
		} else if counts[tier] > 0 {
			parts = append(parts, fmt.Sprintf("%s at Tier %d", numeral.Grouped(counts[tier]), tier))
		}
	}
	return strings.Join(parts, ", ")
}

// Imported is the output of [Import].
type Imported struct {
	Imported int `json:"imported"`
	Skipped  int `json:"skipped"`
	// Withdrawn counts the queued messages that hold one of the new values.
	Withdrawn int `json:"withdrawn"`
}

// ReadFacts reads a spreadsheet or a password manager's export. With
// numberRepeats, rows of one name are told apart by a number.
func ReadFacts(from io.Reader, numberRepeats bool) (ImportRequest, error) {
	data, err := io.ReadAll(io.LimitReader(from, factfile.MaxSize+1))
	if err != nil {
		return ImportRequest{}, err
	}
	file, err := factfile.Parse(data, factfile.Options{NumberRepeats: numberRepeats})
	if err != nil {
		return ImportRequest{}, err
	}
	r := ImportRequest{Reading: Reading{file.Format, remarks(file.Skipped), file.Notes, remarks(file.Problems)}}
	for _, row := range file.Rows {
		r.Rows = append(r.Rows, FactRow(row))
	}
	return r, r.checkSize()
}

func remarks(from []factfile.Remark) (to []RowRemark) {
	for _, remark := range from {
		to = append(to, RowRemark(remark))
	}
	return to
}

// checkSize gives the cause before the socket would hang up on r.
func (r ImportRequest) checkSize() error {
	const framing = 4 << 10
	encoded, err := json.Marshal(r)
	switch {
	case err != nil:
		return errors.New("the file has text that is not UTF-8")
	case len(encoded) > socket.MaxRequest-framing:
		return protocol.Refused.Errorf(
			"the names and values are over the limit of %d MiB for one import; split the file", socket.MaxRequest>>20,
		)
	default:
		return nil
	}
}

// WriteFacts writes rows for [ReadFacts], in the format that a file of that name should have.
func WriteFacts(to io.Writer, name string, rows []FactRow) error {
	format, err := factfile.FormatOf(name)
	if err != nil {
		return err
	}
	converted := make([]factfile.Row, len(rows))
	for i, row := range rows {
		converted[i] = factfile.Row(row)
	}
	return factfile.Write(to, format, converted)
}
