package api

import (
	"context"
	"crypto/subtle"
	"encoding/hex"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/client"
	"agentd/protocol"
)

// Versions names states, so that an act can say which one the person was shown.
// The names are keyed: holding one confirms no guess about its state.
type Versions struct{ key protocol.Key }

// Versions returns what the operations that show something name it with.
func (t *Table) Versions() Versions { return t.versions }

// Of returns the version of state, which is all that an act depends on, as a value that JSON can encode.
func (v Versions) Of(state any) client.Version {
	encoded, err := json.Marshal(state, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err) // the state's type is wrong, whatever is in it
	}
	sum := v.key.MAC([]byte("version"), encoded)
	return client.Version(hex.EncodeToString(sum[:8]))
}

// For is [Versions.Of] for what the agent may list too. It gets no version, so
// that it cannot even tell when something that it cannot read has changed.
func (v Versions) For(caller *Caller, state any) client.Version {
	if caller.Role() != client.Principal {
		return ""
	}
	return v.Of(state)
}

// Check returns a [protocol.Stale] error unless shown is the version of state,
// which is nil for what does not exist. What names the state for a person: "the
// ticket". A caller that was shown nothing has no version, and passes.
func (v Versions) Check(shown client.Version, what string, state any) error {
	if shown == "" {
		return nil
	}
	current := client.Absent
	if state != nil {
		current = v.Of(state)
	}
	if subtle.ConstantTimeCompare([]byte(shown), []byte(current)) == 1 {
		return nil
	}
	return protocol.Stale.Errorf("%s has changed since it was shown, so nothing was done", what)
}

// Decide is [Handle] for an operation that has a [client.Spec.ShownBy]. Fn owes
// the version a [Versions.Check] against the very state that it then acts on.
func Decide[In, Out any](
	t *Table, op client.Op[In, Out], fn func(context.Context, *Caller, client.Version, In) (Out, error),
) {
	if op.ShownBy == "" {
		panic(op.Name + " does not declare what shows it")
	}
	handle(t, op.Spec, func(ctx context.Context, caller *Caller, d client.Decision[In]) (Out, error) {
		return fn(ctx, caller, d.Version, d.Params)
	})
}
