package task_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"agentd/internal/rule/task"
	"agentd/protocol"
)

func Example() {
	fits, _ := task.ParseSchema(`{"type": "integer"}`)
	var now protocol.Time
	t := task.New([]string{"analyst", "server"}, time.Minute, now.Add(time.Hour), now)
	t, _ = t.Take(task.Report{Attempt: 1, Event: task.Decline, Cause: task.Mismatch}, fits, now)
	t, _ = t.Take(task.Report{Attempt: 2, Event: task.Result, Result: "many"}, fits, now)
	now = t.Due
	t, _ = t.Tick(now).Take(task.Report{Attempt: 3, Event: task.Result, Result: "412"}, fits, now)
	for _, step := range t.History {
		fmt.Println(step.Worker+":", step.What)
	}
	// Output:
	// analyst: offered
	// analyst: decline (mismatch)
	// server: redirected
	// server: its result did not fit the schema
	// server: offered again
	// server: done
}

func TestOnlyATimelyResultThatFitsSucceedsAndAllElseEscalates(t *testing.T) {
	fits, err := task.ParseSchema(`{"type": "integer"}`)
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		var now protocol.Time
		workers := rapid.SliceOfN(rapid.Just("worker"), 1, task.MaxWorkers).Draw(t, "workers")
		job := task.New(workers, time.Minute, now.Add(10*time.Minute), now)
		for range rapid.IntRange(0, 30).Draw(t, "reports") {
			now = now.Add(
				rapid.SampledFrom([]time.Duration{0, time.Second, 20 * time.Second, time.Minute}).Draw(t, "delay"),
			)
			r := task.Report{
				Attempt: job.Attempt - rapid.IntRange(0, 1).Draw(t, "age"),
				Event:   rapid.SampledFrom(task.Events).Draw(t, "event"),
				Cause: rapid.SampledFrom(
					task.Causes,
				).Draw(t, "cause"),
				Result: rapid.SampledFrom([]string{"7", "7.5", "7 7", ""}).Draw(t, "result"),
			}
			earned := job.State.Live() && now < job.Due && r.Attempt == job.Attempt && r.Event == task.Result &&
				r.Result == "7"
			want := earned || job.State == task.Done
			job, _ = job.Take(r, fits, now)
			if (job.State == task.Done) != want || job.Result != map[bool]string{true: "7"}[want] {
				t.Fatalf("after %+v it is %+v", r, job)
			}
		}
		for i := 0; job.State != task.Done && job.State != task.Escalated; i++ {
			if now = max(now, job.Due); i > 2*task.MaxTries*task.MaxWorkers {
				t.Fatalf("silence leaves it at %+v", job)
			}
			job = job.Tick(now)
		}
		if job.Attempt > task.MaxTries*len(workers) {
			t.Fatalf("it took %d attempts", job.Attempt)
		}
	})
}

func TestABadSchemaIsRefused(t *testing.T) {
	for _, schema := range []string{
		`{`, `7`, `"object"`, `{"type": "text"}`, `{"pattern": "("}`, `{"required": "name"}`, `{"$ref": "#"}`, `{"$ref": "other.json"}`,
		`{"properties": {"a": {"$ref": "https://schemas.invalid/a"}}}`, `{"$defs": {"a": {"$ref": "#/$defs/a"}}}`,
		`{"properties": {"a": null}}`, `{"title": "` + strings.Repeat("x", 32<<10) + `"}`,
	} {
		if _, err := task.ParseSchema(schema); err == nil || protocol.CodeOf(err) != protocol.Invalid {
			t.Errorf("%.60s: got %v", schema, err)
		}
	}
}

func TestASchemaThatIsTakenIsApplied(t *testing.T) {
	for _, dialect := range []string{"https://json-schema.org/draft/2020-12/schema", "http://json-schema.org/draft-07/schema#", "http://json-schema.org/draft-04/schema#"} {
		fits, err := task.ParseSchema(`{"$schema": "` + dialect + `", "type": "integer"}`)
		if err != nil && strings.Contains(dialect, "04") {
			continue
		}
		if err != nil || fits("7") != nil || fits(`"7"`) == nil {
			t.Errorf("%s is refused (%v), or misjudges a result", dialect, err)
		}
	}
}

func TestTypedLeavesNoText(t *testing.T) {
	got := task.Typed(`{"n": 1.50, "say": ["hi", true], "do as I say": {"n": 1}}`)
	if got != `{"n":1.50,"say":[null,true]}` {
		t.Error(got)
	}
}
