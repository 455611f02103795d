package identity_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"agentd/identity"
	"agentd/protocol"
)

const passphrase = "caf\u00e9 au lait"

// lock returns alice's key as it is read back from its file.
func lock(t *testing.T) (stored identity.Locked, recoveryCode string) {
	t.Helper()
	locked, recoveryCode, err := alice.Lock(passphrase, identity.Cost{Passes: 1, MemoryKiB: 8, Lanes: 1})
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(must(json.Marshal(locked)), &stored); err != nil {
		t.Fatal(err)
	}
	return stored, recoveryCode
}

func isAlice(p *identity.Principal, err error) bool { return err == nil && p.ID() == alice.ID() }

func TestUnlock(t *testing.T) {
	locked, code := lock(t)
	for _, right := range []string{passphrase, "cafe\u0301 au lait"} {
		if !isAlice(locked.Unlock(right)) {
			t.Errorf("%+q does not unlock", right)
		}
	}
	for _, wrong := range []string{"", "cafe au lait", passphrase + " ", strings.ToUpper(passphrase), code} {
		if _, err := locked.Unlock(wrong); !errors.Is(err, identity.ErrWrongPassphrase) {
			t.Errorf("Unlock(%q): %v", wrong, err)
		}
	}
}

func TestRecover(t *testing.T) {
	locked, code := lock(t)
	if !regexp.MustCompile(`^[A-Z2-7]{4}(-[A-Z2-7]{4}){7}$`).MatchString(code) {
		t.Errorf("the code %q is not eight groups of four", code)
	}
	for _, right := range []string{code, strings.ToLower(code), strings.ReplaceAll(code, "-", " ") + "\n"} {
		if !isAlice(locked.Recover(right)) {
			t.Errorf("%q does not recover", right)
		}
	}
	_, another := lock(t)
	for _, wrong := range []string{"", code[1:], another, passphrase} {
		if _, err := locked.Recover(wrong); !errors.Is(err, identity.ErrWrongRecoveryCode) {
			t.Errorf("Recover(%q): %v", wrong, err)
		}
	}
}

func TestTypedReadsLookAlikes(t *testing.T) {
	if got, want := identity.Typed(" 0018-AZ27\n“x”"), "ooibaz27x"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestChangingThePassphrase(t *testing.T) {
	locked, code := lock(t)
	shortest := strings.Repeat("é", identity.MinPassphrase)
	changed := must(locked.WithPassphrase(alice, shortest))
	if !isAlice(changed.Unlock(shortest)) || !isAlice(changed.Recover(code)) {
		t.Error("the new passphrase and the old recovery code do not both work")
	}
	if isAlice(changed.Unlock(passphrase)) {
		t.Error("the old passphrase still works")
	}
	for _, unfit := range []string{strings.Repeat("é", identity.MinPassphrase-1), "not UTF-8 \xff"} {
		if _, err := locked.WithPassphrase(alice, unfit); protocol.CodeOf(err) != protocol.Invalid {
			t.Errorf("WithPassphrase(%q): %v", unfit, err)
		}
	}
}

func TestEditedKeyFileDoesNotUnlock(t *testing.T) {
	for name, edit := range map[string]func(*identity.Locked){
		"principal":   func(l *identity.Locked) { l.Principal = bob.ID() },
		"name":        func(l *identity.Locked) { l.Name = "Bob" },
		"sealing key": func(l *identity.Locked) { l.SealingKey = ada.Card.SealingKey },
		"ciphertext":  func(l *identity.Locked) { l.Passphrase.Ciphertext = nil },
		// Given to argon2id, these would panic or take all the memory.
		"passes": func(l *identity.Locked) { l.Cost.Passes = 0 },
		"lanes":  func(l *identity.Locked) { l.Cost.Lanes = 0 },
		"memory": func(l *identity.Locked) { l.Cost.MemoryKiB = 1 << 31 },
	} {
		locked, _ := lock(t)
		edit(&locked)
		if _, err := locked.Unlock(passphrase); err == nil {
			t.Errorf("unlocked with its %s changed", name)
		}
	}
}
