package scheduling

import (
	"testing"

	"github.com/go-json-experiment/json"

	"agentd/conflict"
)

// FuzzBodies plays a round's parts in the order in which a peer's would be checked.
func FuzzBodies(f *testing.F) {
	subject := []byte(`{"window":{"from":"2027-03-01T09:00:00.000Z","grains":16},"length":2,"title":"Lunch"}`)
	f.Add(subject, []byte{0xf0, 0x3c}, []byte(`{"starts":[4],"unknown":1}`))
	f.Add(subject, []byte{0xff, 0xff}, []byte(`{"starts":[-1,9223372036854775807]}`))
	f.Fuzz(func(t *testing.T, subject, free, result []byte) {
		var m meeting
		sides := []availability{{true, free}, {false, free}}
		if json.Unmarshal(subject, &m) != nil || m.Validate() != nil || m.Describe() == "" || m.Fits(sides[0]) != nil {
			return
		}
		if honest := m.Decide(conflict.Round{}, sides); !m.Accepts(conflict.Round{}, sides, honest) {
			t.Fatalf("the honest result %v is refused", honest)
		}
		var claimed times
		if json.Unmarshal(result, &claimed) != nil || !m.Accepts(conflict.Round{}, sides, claimed) {
			return
		}
		text, _ := m.Explain(claimed)
		for _, start := range claimed.Starts {
			if start < 0 || start > m.Window.Grains || !conflict.Free(free).Has(start, m.Length) {
				t.Fatalf("a busy time is taken: %s", text)
			}
		}
	})
}
