package disclosure

import (
	"testing"

	"github.com/go-json-experiment/json"

	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
)

func FuzzBodies(f *testing.F) {
	const fact = `{"name":"wifi","value":"purple-otter","source":"record","observed":"2027-01-02T10:00:00.000Z"}`
	for _, seed := range []string{
		fact, `null`, `{"name":"wifi","purpose":"a guest"}`, `{"state":"released"}`, `{"state":"declined"}`,
		`{"state":"released","fact":` + fact + `}`, `{"state":"listed","available":[{"name":"wifi","tier":2,"topic":"household"}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		checkBody[request](t, data)
		checkBody[outbound.Given](t, data)
		checkBody[answer](t, data)
	})
}

// checkBody checks that a body which is taken can be shown, and survives being encoded again.
func checkBody[T courier.Body](t *testing.T, data []byte) {
	var body, again T
	if json.Unmarshal(data, &body) != nil || body.Validate() != nil {
		return
	}
	encoded, err := json.Marshal(body)
	if err != nil || json.Unmarshal(encoded, &again) != nil || again.Validate() != nil {
		t.Fatalf("%T does not survive as %s: %v", body, encoded, err)
	}
	want, _ := courier.Reveal(body)
	if got, _ := courier.Reveal(again); got != want {
		t.Fatalf("%q has become %q", want, got)
	}
}
