package daemon_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"agentd/client"
	"agentd/internal/edge/store"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
	"agentd/transcripts"
)

func TestNoBundleHoldsACanary(t *testing.T) {
	t.Parallel()
	Run(t, 3, func(w *World) {
		random := rand.New(rand.NewPCG(3, *canarySeed))
		m := dig(w, random)
		for _, c := range m.canaries {
			m.alice.knows = append(m.alice.knows, c.value)
		}
		for range 10 {
			for _, o := range append(m.peers[:1:1], m.alice) {
				for _, spec := range o.Daemon.Operations() {
					o.call(spec)
					o.Agent = o.Daemon.Connect() // the call may have left it with a worker's rights
					reset(w, o.Node)
				}
			}
		}
		for _, n := range append(m.peers, m.alice) {
			bundle, _ := n.Bundle()
			m.search("the bundle of "+n.Name, bundle, "", func(canary) bool { return true })
		}
	})
}

func TestABundleProvesReleasesWithoutNamingThem(t *testing.T) {
	t.Parallel()
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("passport number", "X1234567", 3, "")
		alice.Keep("drug allergy", "penicillin", 4, "", "medical")
		alice.Keep("dentist", "Doctor Molar", 2, "household")
		alice.Set(bob, "emergency=medical")
		bob.Ask(alice, "passport number")
		w.Check(alice.Approve(alice.Ticket()))
		Do(bob, client.Claim, alice.Emergency("medical"))
		Do(alice, client.Halt, client.StopRequest{Note: "a private worry"})
		Do(alice, client.Resume, client.ResumeRequest{})
		alice.Deliver(bob, "all is well")

		ours, findings := alice.Bundle()
		for _, c := range findings.Checks {
			Equal(w, c.Name+" examined something", c.Examined > 0, true)
		}
		theirs, _ := bob.Bundle()
		for _, words := range []string{"passport number", "drug allergy", "dentist", "household", "fill in a form", "an accident", "private worry", "all is well", "spouse"} {
			if (canary{value: words}).in(bytes.ToLower(append(ours, theirs...))) {
				t.Errorf("a bundle holds %q", words)
			}
		}
	})
}

func TestABundleEndsAtItsCheckpointWhileTheLogGrows(t *testing.T) {
	t.Parallel()
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		alice.Unbudgeted()
		Do(alice, client.SendBatch, client.BatchRequest{Peer: bob.Name, Texts: slices.Repeat([]string{"before"}, 2000)})
		var bundle bytes.Buffer
		pages := 0
		_, err := client.WriteBundle(
			w.T.Context(),
			&bundle,
			func(ctx context.Context, r client.BundleRequest) (client.BundlePage, error) {
				defer alice.Deliver(bob, "meanwhile")
				pages++
				return client.Bundle.Call(ctx, alice.Agent, r)
			},
		)
		w.Check(err)
		findings, err := transcripts.VerifyBundle(&bundle, alice.Card.Principal)
		w.Check(err)
		Equal(w, "verified, in several pages", findings.Verified && pages > 2, true)
		Equal(w, "sent", findings.Sent, 2000)
	})
}

func TestALogWithAHoleMakesNoBundle(t *testing.T) {
	t.Parallel()
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		alice.Deliver(bob, "hello")
		alice.Edit(func(tx *store.Tx) { tx.Delete(store.Table{Name: "entries"}, store.Number(1)) })
		alice.Start()
		_, err := client.WriteBundle(w.T.Context(), new(bytes.Buffer), alice.Agent.BundlePages())
		w.Fails(err, protocol.Failed, "entry 1 of the log is damaged")
	})
}
