package stops

import (
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"agentd/safetystop"
)

func FuzzBodies(f *testing.F) {
	f.Add([]byte(`{"state":"halted","why":"runaway"}`))
	f.Add([]byte(`{"state":"paused","why":"requested","milliseconds":9223372036854775807}`))
	f.Add([]byte(`{"state":"running","gated":true,"holding":[{"milliseconds":-1}],"stops":[]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		var o order
		if json.Unmarshal(body, &o) == nil && o.Validate() == nil {
			stops := o.State == safetystop.Halted || o.State == safetystop.Paused
			if !stops || !slices.Contains(safetystop.Whys, o.Why) || o.length() < 0 || o.length() > safetystop.MaxPeerPause {
				t.Fatalf("this is taken, for %v: %s", o.length(), o.Describe())
			}
		}
		var r resumption
		if json.Unmarshal(body, &r) == nil && r.Validate() == nil && len(r.Stops) > maxNamed {
			t.Fatalf("a resume names %d stops", len(r.Stops))
		}
		var s standing
		if json.Unmarshal(body, &s) == nil && s.Validate() == nil && (!slices.Contains(safetystop.States, s.State) || len(s.Holding) > maxNamed) {
			t.Fatalf("this is taken: %s", s.Describe())
		}
	})
}
