// Package keyring keeps a workspace's two key files.
package keyring

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/identity"
	"agentd/internal/edge/config"
	"agentd/internal/rule/backoff"
	"agentd/protocol"
)

// A Keyring is the keys of one workspace.
type Keyring struct {
	Agent     *identity.Agent
	workspace config.Workspace

	// turn admits one guess at a time, and guards wrong.
	turn  chan struct{}
	wrong int
}

type agentFile struct {
	Seed  identity.Seed     `json:"seed"`
	Later []identity.Seed   `json:"later,omitempty"`
	Card  identity.Document `json:"card"`
}

// Create writes the key files of a new workspace.
func Create(w config.Workspace, principal identity.Locked, agent *identity.Agent) error {
	if err := write(w.PrincipalKey(), principal); err != nil {
		return err
	}
	return Replace(w, agent)
}

// Replace writes the agent's keys, which the next daemon to start will use.
func Replace(w config.Workspace, agent *identity.Agent) error {
	first, later := agent.Seeds()
	return write(w.AgentKey(), agentFile{first, later, agent.SignedCard})
}

// Open reads the agent's keys, which need no passphrase.
func Open(w config.Workspace) (*Keyring, error) {
	if err := w.Check(); err != nil {
		return nil, err
	}
	file, err := read[agentFile](w.AgentKey())
	if err != nil {
		return nil, err
	}
	agent, err := identity.LoadAgent(file.Seed, file.Card, file.Later...)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", w.AgentKey(), err)
	}
	return &Keyring{Agent: agent, workspace: w, turn: make(chan struct{}, 1)}, nil
}

// Locked returns the principal's key as it rests on disk.
func (k *Keyring) Locked() (identity.Locked, error) {
	locked, err := ReadLocked(k.workspace.PrincipalKey())
	if err == nil && locked.Principal != k.Agent.Card.Principal {
		err = fmt.Errorf("%s is not the key of this agent's principal", k.workspace.PrincipalKey())
	}
	return locked, err
}

// ReadLocked reads a principal's key file.
func ReadLocked(path string) (identity.Locked, error) {
	locked, err := read[identity.Locked](path)
	if err == nil && locked.Principal.IsZero() {
		err = protocol.ExportPrincipal.After(protocol.Invalid.Errorf("%s is not a principal's key", path))
	}
	return locked, err
}

// guessing is how long each guess waits after a wrong one.
var guessing = backoff.Schedule{First: 250 * time.Millisecond, Longest: 15 * time.Second}

// Unlock returns the principal's key, given the passphrase.
func (k *Keyring) Unlock(ctx context.Context, passphrase string) (*identity.Principal, error) {
	return k.guess(ctx, identity.Locked.Unlock, passphrase)
}

// Recover returns the principal's key, given the recovery code.
func (k *Keyring) Recover(ctx context.Context, code string) (*identity.Principal, error) {
	return k.guess(ctx, identity.Locked.Recover, code)
}

// guess waits before it tries, so that hanging up early teaches a guesser nothing.
func (k *Keyring) guess(
	ctx context.Context,
	open func(identity.Locked, string) (*identity.Principal, error),
	secret string,
) (*identity.Principal, error) {
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if k.wrong > 0 {
		select {
		case <-time.After(guessing.Delay(k.wrong - 1)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	locked, err := k.Locked()
	if err != nil {
		return nil, err
	}
	defer debug.FreeOSMemory() // argon2id took more than the rest of the daemon
	principal, err := open(locked, secret)
	if errors.Is(err, identity.ErrWrongPassphrase) || errors.Is(err, identity.ErrWrongRecoveryCode) {
		k.wrong++
	} else if err == nil {
		k.wrong = 0
	}
	return principal, err
}

// SetPassphrase puts the principal's key under a new passphrase.
func (k *Keyring) SetPassphrase(principal *identity.Principal, passphrase string) error {
	locked, err := k.Locked()
	if err != nil {
		return err
	}
	defer debug.FreeOSMemory()
	if locked, err = locked.WithPassphrase(principal, passphrase); err != nil {
		return err
	}
	return write(k.workspace.PrincipalKey(), locked)
}

func read[T any](path string) (T, error) {
	var v T
	text, err := config.ReadText(path)
	if err != nil {
		return v, err
	}
	// The decoder's error could quote the key.
	if json.Unmarshal([]byte(text), &v) != nil {
		return v, fmt.Errorf("%s is damaged, or is not an agentd key file", path)
	}
	return v, nil
}

// WriteLocked writes a principal's key file.
func WriteLocked(path string, locked identity.Locked) error { return write(path, locked) }

func write(path string, v any) error {
	data, err := json.Marshal(v, jsontext.Multiline(true))
	if err != nil {
		return err
	}
	return config.WriteFile(path, append(data, '\n'))
}
