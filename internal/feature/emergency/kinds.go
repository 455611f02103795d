package emergency

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core/courier"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
)

var (
	claimKind = courier.Kind{
		Name: "claim", Type: protocol.Request, Level: protocol.LevelFiduciary, Lane: protocol.Emergency,
		Discord: courier.Unseen,
	}
	releaseKind = courier.Kind{
		Name: "emergency", Type: protocol.Notification, Level: protocol.LevelFiduciary, Lane: protocol.Emergency,
		Secret: true, Discord: client.Alarmed,
	}
	// A claim that was taken can be refused, and a report closed, even after the level has been lowered.
	refusalKind = courier.Kind{
		Name: "claim-refusal", Type: protocol.Response, Lane: protocol.Emergency,
		Discord: courier.Unseen,
	}
	acknowledgementKind = courier.Kind{
		Name: "acknowledgement", Type: protocol.Notification, Lane: protocol.Emergency,
		Discord: courier.Unseen,
	}
)

// A claim asks for the facts that are marked for a condition.
type claim struct {
	Condition tiers.Condition `json:"condition" screen:"no: it is one of four words"`
	Reason    string          `json:"reason,omitzero" screen:"yes"`
}

func (c claim) Validate() error {
	if !slices.Contains(tiers.Conditions, c.Condition) {
		return errors.New("the condition is unknown")
	}
	return protocol.CheckPurpose("reason", c.Reason)
}

func (c claim) Describe() string {
	return fmt.Sprintf("Claims a %s emergency. Reason: %s", c.Condition, cmp.Or(c.Reason, noReason))
}

const noReason = "(It was left out, because it could not be sent as it was.)"

const reportType = "emergency-report"

// A report is the releasing agent's signed statement of who got what, and why.
type report struct {
	To protocol.ID `json:"to"`
	// Claim is the recipient's, or zero if the signer declared the emergency.
	Claim     protocol.MessageID `json:"claim,omitzero"`
	Condition tiers.Condition    `json:"condition"`
	Reason    string             `json:"reason,omitzero"`
	Names     []string           `json:"names"`
}

// A release gives the marked facts.
type release struct {
	Report identity.Document `json:"report" screen:"no: its reason is the peer's own, or has passed the gate by itself"`
	Facts  map[string]string `json:"facts" screen:"no: they are the marked facts in the peer's view of the vault"`
}

func (b release) report() (report, error) {
	return identity.Open[report](b.Report, reportType, b.Report.Signer)
}

func (b release) Validate() error {
	r, err := b.report()
	size := 0
	for name, value := range b.Facts {
		size += len(name) + len(value) + protocol.MarkedFraming
		err = cmp.Or(err, protocol.CheckName("fact's name", name), vault.CheckValue(value))
	}
	if size > protocol.MaxMarked || !slices.Equal(r.Names, slices.Sorted(maps.Keys(b.Facts))) {
		return errors.New("the facts are too large, or not those that the report names")
	}
	return cmp.Or(err, claim{r.Condition, r.Reason}.Validate())
}

func (b release) Describe() string {
	r, _ := b.report()
	return fmt.Sprintf("Gives what is marked for a %s emergency: %s. Reason: %s", r.Condition, r.facts(),
		cmp.Or(r.Reason, noReason))
}

func (b release) Given() map[string]string { return b.Facts }

// facts lists the names in r.
func (r report) facts() string {
	if len(r.Names) == 0 {
		return "nothing, since no fact is marked for it"
	}
	return `"` + strings.Join(r.Names, `", "`) + `"`
}

// A refusal answers a claim whose release will not come after all. It does not say why.
type refusal struct{}

const unreleased = "the other side withdrew the facts before they arrived"

func (refusal) Validate() error { return nil }

func (refusal) Describe() string {
	return "Nothing is given for the emergency claim, because " + unreleased + ". Try to reach the person another way."
}

// An acknowledgement says that a principal, who signs it, has read a report.
type acknowledgement struct {
	Report protocol.MessageID `json:"report"`
	// Act stands in for the principal's signature if a delegate gave their word. Its body is the id of the report.
	Act *identity.Document `json:"act,omitzero" screen:"no: it holds only ids and the delegation"`
}

const acknowledgementType = "acknowledge"

// delegatedBy reports whether a carries the word of the principal on card.
func (a acknowledgement) delegatedBy(card identity.Card) bool {
	if a.Act == nil || identity.VerifyAct(*a.Act, card.Principal, card.Agent, card.Signer()) != nil {
		return false
	}
	report, err := identity.Open[protocol.MessageID](*a.Act, acknowledgementType, a.Act.Signer)
	return err == nil && report == a.Report
}

func (acknowledgement) Validate() error { return nil }

func (a acknowledgement) Describe() string {
	return fmt.Sprintf("The principal has read the report of emergency %s.", a.Report)
}
