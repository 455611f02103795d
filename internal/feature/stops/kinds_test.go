package stops

import (
	"slices"
	"testing"

	"agentd/internal/testkit/featuretest"
	"agentd/safetystop"
)

func FuzzBodies(f *testing.F) {
	f.Add([]byte(`{"state":"halted","why":"runaway"}`))
	f.Add([]byte(`{"state":"paused","why":"requested","milliseconds":9223372036854775807}`))
	f.Add([]byte(`{"state":"running","gated":true,"holding":[{"milliseconds":-1}],"stops":[]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if o, ok := featuretest.Decode[order](body); ok {
			stops := o.State == safetystop.Halted || o.State == safetystop.Paused
			if !stops || !slices.Contains(safetystop.Whys, o.Why) || o.length() < 0 ||
				o.length() > safetystop.MaxPeerPause {
				t.Fatalf("this is taken, for %v: %s", o.length(), o.Describe())
			}
		}
		if r, ok := featuretest.Decode[resumption](body); ok && len(r.Stops) > maxNamed {
			t.Fatalf("a resume names %d stops", len(r.Stops))
		}
		s, ok := featuretest.Decode[standing](body)
		if ok && (!slices.Contains(safetystop.States, s.State) || len(s.Holding) > maxNamed) {
			t.Fatalf("this is taken: %s", s.Describe())
		}
	})
}
