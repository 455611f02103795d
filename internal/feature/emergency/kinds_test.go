package emergency

import (
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/identity"
	"agentd/internal/core/courier"
	"agentd/protocol"
	"agentd/tiers"
)

// FuzzBodies signs each report, as a peer can, so that what is behind the signature is reached.
func FuzzBodies(f *testing.F) {
	principal := identity.NewPrincipal("Bob", identity.NewSeed())
	peer, err := principal.Appoint("bob", protocol.Layers{0, 1, 2}, identity.NewSeed(), 1)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(
		[]byte(`{"condition":"medical","reason":"a fall","names":["allergy"]}`),
		[]byte(`{"facts":{"allergy":"penicillin"}}`),
	)
	f.Add([]byte(`{"condition":"child-safety"}`), []byte(`{"report":{"type":"emergency-report","body":null}}`))
	f.Fuzz(func(t *testing.T, statement, body []byte) {
		var c claim
		if json.Unmarshal(statement, &c) == nil && c.Validate() == nil &&
			!slices.Contains(tiers.Conditions, c.Condition) {
			t.Fatalf("this is taken: %s", c.Describe())
		}
		var b release
		if json.Unmarshal(body, &b) != nil {
			return
		}
		if b.Validate() == nil {
			t.Fatal("a report that nobody signed is taken")
		}
		var err error
		if b.Report, err = peer.Sign(reportType, 1, jsontext.Value(statement)); err != nil || b.Validate() != nil {
			return
		}
		r, _ := b.report()
		_, facts := courier.Reveal(b)
		for name := range facts {
			if !slices.Contains(r.Names, name) {
				t.Fatalf("%q is given, and the report names only %q", name, r.Names)
			}
		}
	})
}
