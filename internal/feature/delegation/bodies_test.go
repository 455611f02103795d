package delegation

import (
	"testing"

	"github.com/go-json-experiment/json"

	"agentd/internal/rule/task"
	"agentd/internal/testkit/featuretest"
)

func FuzzBodies(f *testing.F) {
	f.Add(
		[]byte(
			`{"attempt":1,"brief":{"text":"Count","input":"{\"in\":[\"a\",1]}","schema":"{\"items\":{\"$ref\":\"#/$defs/n\"},\"$defs\":{\"n\":{\"type\":\"integer\"}}}"}}`,
		),
		"[1]",
	)
	f.Add([]byte(`{"report":{"attempt":1,"event":"fail","cause":"safety","note":"No"}}`), "")
	f.Add([]byte(`{"report":{"attempt":1,"event":"result","result":"7"}}`), "")
	f.Fuzz(func(t *testing.T, body []byte, result string) {
		featuretest.Decode[cancellation](body)
		if r, ok := featuretest.Decode[report](body); ok && (r.Report.Result != "") != (r.Report.Event == task.Result) {
			t.Fatalf("%s has the result %q", r.Report.Event, r.Report.Result)
		}
		o, ok := featuretest.Decode[offer](body)
		if !ok {
			return
		}
		for _, typedOnly := range []bool{false, true} {
			shown := stored{Brief: o.Brief, Quoted: o.Brief}.forWorker(typedOnly)
			if _, err := json.Marshal(shown); err != nil || (typedOnly && shown.Quoted != "") {
				t.Fatalf("a worker gets %+v: %v", shown, err)
			}
		}
		fits, err := task.ParseSchema(o.Brief.Schema)
		if err == nil && o.Brief.Schema != "" && fits(result) == nil && task.CheckJSON(result) != nil {
			t.Fatalf("%q fits a schema", result)
		}
	})
}
