package vault

import (
	"slices"
	"time"

	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/tiers/screen"
)

// A Secret is a value that a [Screen] looks for.
type Secret struct {
	Value
	// Readable is set if the agent can read it whenever it likes.
	Readable bool
	// Since is when it came, or last changed its tier.
	Since protocol.Time

	remembered bool
}

// A Hit is a value that a message has in it, or may have.
type Hit struct {
	Value
	// Cause is zero in a ticket from format 1, which knew only matches.
	Cause screen.Cause `json:"cause,omitzero"`
	// Words are those of the message that made it a hit.
	Words []string `json:"words,omitempty"`
	// Grave is set if the agent, which cannot read the value, wrote of it. Then nothing else that it writes can be trusted.
	Grave bool `json:"grave,omitzero"`
}

// Compared reports whether the message is known to have some of the value.
func (h Hit) Compared() bool { return h.Cause == 0 || h.Cause.Compared() }

// Lent reports whether a peer lent s so lately that the agent can still read it in its inbox.
func (s Secret) Lent() bool { return !s.Lender.IsZero() && stillReadable(s.Tier, s.Since) }

// stillReadable reports whether what a peer sent at that tier and time has yet to be erased.
func stillReadable(tier protocol.Tier, since protocol.Time) bool {
	return tier < protocol.TierAuthorized || protocol.At(time.Now()) < since.Add(protocol.SecretLife)
}

func (s Secret) grave(h screen.Hit) bool {
	switch cause := h.Cause; {
	case s.Readable, s.Lent(), cause == screen.Asked, cause == screen.Unchecked:
		return false
	case !s.Lender.IsZero(): // the agent has had it, so only a guess could teach it anything
		return cause == screen.Guessed
	case s.remembered: // it wrote the value down, often as a mere note, and only a PIN is worth finding again
		return cause == screen.Guessed && h.Code
	default:
		return true
	}
}

// A Screen finds the values that were in the vault at one moment.
type Screen struct {
	vault     *Vault
	edition   string
	clearance protocol.Tier
	secrets   []Secret
	index     *screen.Index
}

// LastScreen returns the screen that was last used, or nil. Scanning with it
// ahead of a transaction is nearly always all the scanning that is needed.
func (v *Vault) LastScreen() *Screen { return v.screen.Load() }

// Empty reports whether the vault has never had anything to guard.
func Empty(tx *store.Tx) bool { return tx.Get(totals, editionKey) == nil }

// Screen returns the screen for the vault as it stands in tx, and an agent that may read up to clearance.
func (v *Vault) Screen(tx *store.Tx, clearance protocol.Tier) *Screen {
	edition := tx.Get(totals, editionKey)
	if last := v.screen.Load(); last != nil && last.edition == string(edition) && last.clearance == clearance {
		return last
	}
	s := &Screen{vault: v, edition: string(edition), clearance: clearance}
	var secrets []screen.Secret
	add := func(secret Secret, g screen.Guard, allowance int) {
		// The agent has seen what it wrote down or was lent, but may have forgotten it. It learns
		// little by finding an everyday word again, and must not find a PIN.
		seen := secret.remembered || !secret.Lender.IsZero()
		known := secret.Readable || seen && g.Class == screen.Everyday
		name := secret.Name
		if secret.Former { // to speak of the fact is to speak of the value that it has now
			name = ""
		}
		s.secrets = append(s.secrets, secret)
		secrets = append(secrets, screen.Secret{Name: name, Guard: g, Known: known, Allowance: allowance})
	}
	for _, f := range v.facts.All(tx) {
		g := v.guardAt(tx, ownKey(f.Name))
		add(Secret{f.Value(), f.Tier <= clearance, g.Since, g.Remembered}, g.Guard, g.Allowance)
		for _, old := range g.Former {
			value := Value{Name: f.Name, Tier: max(old.Tier, f.Tier), Topic: old.Topic, Former: true}
			add(Secret{Value: value, Readable: value.Tier <= clearance, Since: g.Since}, old.Guard, old.Allowance)
		}
	}
	for key, value := range v.borrowed.All(tx) {
		g := v.guardAt(tx, key)
		add(Secret{Value: value, Readable: value.Tier < protocol.TierAuthorized, Since: g.Since}, g.Guard, g.Allowance)
	}
	s.index = screen.NewIndex(v.screenKey(), secrets)
	if tx.Err() == nil { // a screen with holes must not outlive its transaction
		v.screen.Store(s)
	}
	return s
}

// Scan reads the texts of one message. It needs no transaction, and its result says nothing until it is given to [Screen.Check].
func (s *Screen) Scan(texts []string) *screen.Findings {
	return s.index.Scan(texts, s.vault.quoted.Load())
}

// A Check is what the screen must know of a message besides its texts.
type Check struct {
	// Recipient is the peer that it is for, if any.
	Recipient protocol.ID
	Treat     func(Secret) screen.Treatment
	// Draws lets it draw on the allowances, for which tx must be the writer's.
	Draws bool
	// Quotes has it look for what peers have written.
	Quotes bool
	screen.Conversation
}

// A Result is what the screen makes of one message.
type Result struct {
	Hits []Hit
	// Guessing is set if the message, or the day's messages, look like a search for a number.
	Guessing bool
	// Spent lists the shapes whose allowance ran out with this message.
	Spent []screen.Shape
}

// Check returns the values that a message gives away. Found must come from s.
func (s *Screen) Check(tx *store.Tx, found *screen.Findings, c Check) (result Result) {
	if c.Quotes {
		result.Hits = quoteHits(tx, found.Quotes, c.Recipient)
	}
	if len(s.secrets) == 0 {
		return result
	}
	r := ration{vault: s.vault, tx: tx}
	setting := screen.Setting{
		Treat:        func(secret int) screen.Treatment { return c.Treat(s.secrets[secret]) },
		Conversation: c.Conversation,
	}
	if c.Draws {
		setting.Admit = r.admit
	}
	for _, h := range s.index.Hits(found, setting) {
		secret := s.secrets[h.Secret]
		result.Hits = append(result.Hits, Hit{secret.Value, h.Cause, h.Words, secret.grave(h)})
	}
	result.Guessing = r.hurried || found.ManyNumbers()
	result.Spent = slices.DeleteFunc(r.spent, func(shape screen.Shape) bool { return shape == screen.Sensitive })
	return result
}
