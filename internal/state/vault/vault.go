// Package vault keeps the principal's facts, none of them in the clear.
//
// Whatever is looked up for a peer goes through a [View], and whatever the
// agent writes for one goes past the [Screen].
package vault

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/tiers/screen"
)

// A Fact is all that is known about a value, without the value.
type Fact struct {
	tiers.Fact
	// Version is new each time that the value changes, or who may have it.
	Version string `json:"version"`
	Size    int    `json:"size"`
	// Granted is set by a [View] whose peer has the fact only by a [Grant].
	Granted bool `json:"-"`
}

// Key returns what identifies the fact with that name, in any letter case.
func Key(name string) string { return cases.Fold().String(norm.NFKC.String(protocol.Visible(name))) }

// SharedLike reports whether about gives f the name, tier, topic, marks and screening that it has.
func (f Fact) SharedLike(about tiers.Fact) bool {
	return f.Name == about.Name && f.Tier == about.Tier && f.Topic == about.Topic && f.Screen == about.Screen &&
		slices.Equal(f.Emergencies, about.Emergencies)
}

// sealed reports whether only the principal can open f's value.
func (f Fact) sealed() bool { return f.Tier == protocol.TierConfidential && len(f.Emergencies) == 0 }

func (f Fact) context() []byte { return []byte("agentd/1 fact" + f.Version) }

// values holds each fact's ciphertext.
var values = store.Table{Name: "values"}

// A Vault is the table of facts.
type Vault struct {
	self *identity.Agent
	// principalKey is the principal's sealing key.
	principalKey []byte
	facts        *store.Records[Fact]
	borrowed     *store.Records[Value]
	grants       store.Encrypted[Grant]
	guards       *store.Records[guard]
	allowances   *store.Records[allowance]

	screen atomic.Pointer[Screen]
	quoted atomic.Pointer[screen.Filter]
	// upgraded is set once every fact has a guard.
	upgraded atomic.Bool
}

// New returns the vault of an agent, given its principal's sealing key.
func New(self *identity.Agent, principalKey []byte) *Vault {
	return &Vault{
		self:         self,
		principalKey: principalKey,
		facts:        store.NewRecords[Fact]("facts"),
		borrowed:     store.NewRecords[Value]("borrowed"),
		guards:       store.NewRecords[guard]("guards"),
		allowances:   store.NewRecords[allowance]("allowances"),
		grants:       store.NewEncrypted[Grant]("grants", "grant", self.StorageKey),
	}
}

// Start brings up to date what an earlier version stored, and reads what the screen needs. Call it before the first scan.
func (v *Vault) Start(db *store.Store) error {
	if err := v.UpgradeNames(db); err != nil {
		return err
	}
	if err := v.UpgradeGuards(db, nil); err != nil {
		return err
	}
	return db.Update(func(tx *store.Tx) error {
		v.quoteFilter(tx)
		return nil
	})
}

// Get returns the fact with that name.
func (v *Vault) Get(tx *store.Tx, name string) (Fact, bool) {
	return v.facts.Get(tx, []byte(Key(name)))
}

// List returns every fact, by name.
func (v *Vault) List(tx *store.Tx) (facts []Fact) {
	for _, f := range v.facts.All(tx) {
		facts = append(facts, f)
	}
	return facts
}

// Open returns f's value. Principal may be nil unless the value is sealed to them.
func (v *Vault) Open(tx *store.Tx, f Fact, principal *identity.Principal) (string, error) {
	var value []byte
	var err error
	switch ciphertext := tx.Get(values, []byte(Key(f.Name))); {
	case !f.sealed():
		value, err = v.self.StorageKey.Decrypt(ciphertext, f.context())
	case principal != nil:
		value, err = principal.Unseal(f.context(), ciphertext)
	default:
		return "", errors.New("only the principal can open a Tier 4 value")
	}
	if err != nil {
		return "", fmt.Errorf("the value of %q is damaged; set it again", f.Name)
	}
	return string(value), nil
}

// A Deposit is a fact with its value encrypted, ready to be stored.
type Deposit struct {
	Fact
	ciphertext []byte
	guard      guard
	// byAgent is set if the principal has no part in it, and revised if its fact has that value already.
	byAgent, revised bool
}

// Again returns d for a fact that has its value already, which is then no former value.
func (d Deposit) Again() Deposit {
	d.revised = true
	return d
}

// Screening returns how the value will be screened.
func (d Deposit) Screening() screen.Class { return d.guard.Class }

// Act returns the principal's act of storing d.
func (d Deposit) Act(by identity.Authority) journal.Act {
	return journal.Act{
		By:      by,
		Kind:    "fact",
		Summary: fmt.Sprintf("Set %s: %s.", protocol.QuoteName(d.Name), d.Describe()),
		Detail:  d.Fact.Fact,
	}
}

// Prepare checks and encrypts a fact of the principal's.
func (v *Vault) Prepare(about tiers.Fact, value string) (Deposit, error) {
	return v.prepare(about, value, false)
}

// PrepareUnsigned is [Vault.Prepare] for a fact that comes with no passphrase. That
// is the agent's own note if its source is inference, and may be the principal's if not.
func (v *Vault) PrepareUnsigned(about tiers.Fact, value string) (Deposit, error) {
	return v.prepare(about, value, true)
}

func (v *Vault) prepare(about tiers.Fact, value string, byAgent bool) (d Deposit, err error) {
	if err := cmp.Or(about.Validate(), CheckValue(value)); err != nil {
		return d, err
	}
	d.Fact = Fact{Fact: about, Version: newVersion(), Size: len(value)}
	d.guard, d.byAgent = v.newGuard(d.Fact, value, byAgent && about.Source == tiers.FromInference), byAgent
	if d.sealed() {
		d.ciphertext, err = identity.Seal(v.principalKey, d.context(), []byte(value))
	} else {
		d.ciphertext = v.self.StorageKey.Encrypt([]byte(value), d.context())
	}
	return d, err
}

// CheckValue checks a fact's value, and never quotes it.
func CheckValue(value string) error {
	switch {
	case value == "":
		return protocol.Invalid.Errorf("the value is empty")
	case errors.Is(protocol.CheckText(value), protocol.ErrTooLarge):
		return protocol.Refused.Errorf("the value is over the limit of %d KiB once encoded", protocol.MaxText>>10)
	case !utf8.ValidString(value):
		return protocol.Invalid.Errorf("the value is not UTF-8; convert it first, for example with iconv")
	default:
		return nil
	}
}

// CheckNewValue is [CheckValue] for a value that has just been typed. One with
// nothing to see in it is a slip, which would destroy the value that it replaces.
func CheckNewValue(value string) error {
	visible := func(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) }
	if value != "" && !strings.ContainsFunc(value, visible) {
		return protocol.Invalid.Errorf("the value is blank")
	}
	return CheckValue(value)
}

// Reaffirm gives f the source and time of about. Its version stays, and so does all that rests on it.
func (v *Vault) Reaffirm(tx *store.Tx, f Fact, about tiers.Fact) {
	f.Source, f.Observed = about.Source, about.Observed
	v.facts.Put(tx, []byte(Key(f.Name)), f)
}

// Put stores a fact, in place of any with the same name.
func (v *Vault) Put(tx *store.Tx, d Deposit) error {
	before, _ := v.Get(tx, d.Name)
	v.removeValue(tx, d.Name)
	if d.Tier != protocol.TierFamily {
		v.revokeFact(tx, d.Name)
	}
	if err := account(tx, d.Fact, +1); err != nil {
		return err
	}
	key := []byte(Key(d.Name))
	v.facts.Put(tx, key, d.Fact)
	tx.Put(values, key, d.ciphertext)
	v.guardFact(tx, d, before)
	return nil
}

// Revise stores f's value again, under a new description.
func (v *Vault) Revise(tx *store.Tx, f Fact, about tiers.Fact, principal *identity.Principal) (Deposit, error) {
	value, err := v.Open(tx, f, principal)
	if err != nil {
		return Deposit{}, err
	}
	d, err := v.Prepare(about, value)
	if err != nil {
		return Deposit{}, err
	}
	return d, v.Put(tx, d.Again())
}

// Remove takes out the fact with that name, if there is one, and ends its grants.
func (v *Vault) Remove(tx *store.Tx, name string) {
	v.removeValue(tx, name)
	v.deleteGuard(tx, ownKey(name))
	v.revokeFact(tx, name)
}

func (v *Vault) removeValue(tx *store.Tx, name string) {
	if f, ok := v.Get(tx, name); ok {
		key := []byte(Key(name))
		v.facts.Delete(tx, key)
		tx.Delete(values, key)
		tx.Fail(account(tx, f, -1))
	}
}

// totals holds the counters that the limits apply to.
var totals = store.Table{Name: "vault-totals"}

// account adds f to the totals or takes it off them, and checks the limits.
func account(tx *store.Tx, f Fact, sign int) error {
	over := func(counter string, amount int, limit int64) bool {
		tx.Add(totals, []byte(counter), sign*amount)
		return sign > 0 && tx.Count(totals, []byte(counter)) > limit
	}
	if over("facts", 1, protocol.MaxFacts) || over("bytes", f.Size, protocol.MaxVault) {
		return protocol.Refused.Errorf(
			"the vault is full: it holds %d facts, or %d MiB of values",
			protocol.MaxFacts,
			protocol.MaxVault>>20,
		)
	}
	for _, c := range f.Emergencies {
		if over(string(c), len(f.Name)+f.Size+protocol.MarkedFraming, protocol.MaxMarked) {
			return protocol.Refused.Errorf(
				"the facts marked for %s would be over the limit of %d KiB",
				c,
				protocol.MaxMarked>>10,
			)
		}
	}
	return nil
}
