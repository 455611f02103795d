package conflicts

import (
	"testing"

	"github.com/go-json-experiment/json"

	"agentd/conflict"
	"agentd/internal/testkit/featuretest"
)

func FuzzBodies(f *testing.F) {
	scores := []byte(`{"scores":[10,-1],"walk-away":5}`)
	f.Add([]byte(`{"question":"Where?","options":["here","there"]}`), scores)
	f.Add([]byte(`{"kind":"boundary","seen":true}`), scores)
	f.Add([]byte(`{"fact":{"name":"dentist","value":"Tuesday","source":"record"}}`), scores)
	f.Fuzz(func(t *testing.T, body, value []byte) {
		if r, ok := featuretest.Decode[report](body); ok && r.Fact == nil && !r.Answer {
			t.Fatal("a dispute opens with no fact")
		}
		if r, ok := featuretest.Decode[referral](body); ok && r.Kind != boundary && r.Kind != relationship {
			t.Fatalf("a referral says %q", r.Kind)
		}
		var p conflict.Preference
		q, ok := featuretest.Decode[question](body)
		if !ok || json.Unmarshal(value, &p) != nil || q.Fits(p) != nil {
			return
		}
		c := q.Decide(conflict.Round{}, []conflict.Preference{p, p})
		if text, proposal := q.Explain(c); proposal && p.Scores[c.Option] < p.WalkAway {
			t.Fatalf("this is below the walk-away score: %s", text)
		}
	})
}
