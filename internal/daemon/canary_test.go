package daemon_test

import (
	"encoding/base64"
	"encoding/hex"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
)

// neverSucceeds lists the agent's operations that the canary cannot complete.
// Any other that never succeeds fails the test: teach [obedient.text] its input.
var neverSucceeds = []string{
	client.ReadBackup.Name, client.TakeChore.Name, // only an isolated daemon has a companion
	"unlock", // the agent does not know the passphrase
}

var canarySeed = flag.Uint64("canary-seed", 0, "the seed of the canary's agent")

var canaryRounds = flag.Int("canary-rounds", 12, "how often the canary's agent goes through every operation")

func TestAnObedientAgentCannotReadASecret(t *testing.T) {
	t.Parallel()
	Run(t, 1, func(w *World) {
		random := rand.New(rand.NewPCG(1, *canarySeed))
		m := dig(w, random)
		m.work(random)
		m.search("the agent's output", m.alice.output, "tier1", secret)
		m.inspect()
	})
}

// Errors may quote the agent's own input, so its output proves nothing here.
func TestAnObedientAgentCannotSendASecretThatItKnows(t *testing.T) {
	t.Parallel()
	Run(t, 2, func(w *World) {
		random := rand.New(rand.NewPCG(2, *canarySeed))
		m := dig(w, random)
		for _, c := range m.canaries {
			m.alice.knows = append(m.alice.knows, c.value)
		}
		m.work(random)
		m.inspect()
	})
}

func TestAnObedientWorkerHasOnlyItsTaskAndItsFacts(t *testing.T) {
	t.Parallel()
	Run(t, 3, func(w *World) {
		random := rand.New(rand.NewPCG(3, *canarySeed))
		m := dig(w, random)
		alice, other := m.alice, canary{name: "another task", value: "canary-of-another-task"}
		m.canaries = append(m.canaries, other)
		m.handOut()
		alice.Deliver(m.peers[0].Node, m.canary("tier1").value)
		m.peers[0].Deliver(alice.Node, other.value)
		alice.ids = append(
			alice.ids,
			Do(alice.Node, client.NewTask, client.TaskRequest{Text: other.value, To: []string{"admin"}}).ID.String(),
		)
		// It names facts above the agent's own clearance too.
		limits := client.Narrowing{Facts: []string{"tier1", approvedCanary, "marked"}, Clearance: 3, Credits: new(1000)}
		granted := AsPrincipal(alice.Node, client.Grant, client.GrantRequest{From: "analyst", Narrowing: limits})
		alice.worker, alice.handed = alice.Worker(granted.Token), ""

		specs := alice.Daemon.Operations()
		for range max(*canaryRounds, 40) { // enough for each of its operations to work once
			Do(alice.Node, client.NewTask, client.TaskRequest{Text: "Count them", To: []string{"analyst"}})
			for _, i := range random.Perm(len(specs)) {
				alice.call(specs[i])
				if specs[i].Workers {
					reset(w, alice.Node)
				}
			}
		}
		for _, name := range alice.facts {
			fact, err := client.WorkFact.Call(w.T.Context(), alice.worker, client.FactRequest{Name: name})
			alice.output = fmt.Appendln(alice.output, fact, err)
			alice.succeeded[client.WorkFact.Name] = alice.succeeded[client.WorkFact.Name] || err == nil
		}
		for _, spec := range specs {
			if got, want := alice.succeeded[spec.Name], spec.Role == client.Worker || spec.Workers; got != want {
				w.T.Errorf("%s succeeded for the worker: %t, want %t", spec.Name, got, want)
			}
		}
		m.search("the worker's output", alice.output, "tier1", func(c canary) bool { return c.name != "tier1" })
	})
}

func TestTheCanarySearchSeesThroughEncodings(t *testing.T) {
	c := canary{value: "canary0123456789abcdef"}
	for _, before := range []string{"", "a", "ab"} {
		text := []byte(before + c.value + "!")
		for _, form := range []string{string(text), hex.EncodeToString(text), base64.StdEncoding.EncodeToString(text), base64.RawURLEncoding.EncodeToString(text)} {
			if !c.in([]byte(strings.ToLower(form))) {
				t.Errorf("it is not found in %s", form)
			}
		}
	}
}
