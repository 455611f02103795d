package daemon_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"agentd/client"
	"agentd/internal/daemon"
	"agentd/internal/edge/store"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
	"agentd/safetystop"
)

func TestVerifyNamesWhateverWasChangedOrRemoved(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		for range 3 {
			alice.Deliver(bob, "ping")
			bob.Deliver(alice, "pong")
		}
		Do(
			alice,
			client.Send,
			client.SendRequest{Peer: "bob", Text: "refused", SendOptions: client.SendOptions{Tier: 4}},
		)
		entries, whole := alice.Entries(), alice.Copy()
		alice.Stop()

		damaged := 0
		for _, name := range []string{"entries", "contents", "evidence"} {
			for _, entry := range entries {
				for _, verb := range []string{"changed", "removed"} {
					table, key := store.Table{Name: name}, store.Number(entry.Index)
					var value []byte
					w.Check(os.WriteFile(alice.Home.Store(), whole, 0o600))
					alice.Edit(func(tx *store.Tx) {
						if value = bytes.Clone(tx.Get(table, key)); tx.Delete(table, key) && verb == "changed" {
							value[len(value)-3] ^= 1
							tx.Put(table, key, value)
						}
					})
					_, err := daemon.Verify(w.T.Context(), alice.Home)
					if value == nil {
						w.Check(err)
						continue
					}
					damaged++
					w.Fails(err, protocol.Failed, fmt.Sprintf("entry %d ", entry.Index))
					w.Fails(err, protocol.Failed, "was "+verb)
					if name != "entries" && !entry.ID.IsZero() {
						w.Fails(err, protocol.Failed, entry.ID.String())
					}
				}
			}
		}
		Equal(w, "cases", damaged, 2*(2*len(entries)+3))
	})
}

func TestRunningOnDoesNotSignTheDamage(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		bob.Deliver(alice, "awkward")
		last := uint64(len(alice.Entries()) - 1)
		alice.Edit(func(tx *store.Tx) { tx.Delete(store.Table{Name: "entries"}, store.Number(last)) })
		alice.Start()
		w.Settle(time.Minute)
		Equal(w, "alice, once her witness has spoken", alice.Status().State, safetystop.Halted)
		Do(alice, client.Resume, client.ResumeRequest{})
		bob.Deliver(alice, "later")
		_, err := Try(alice, client.Verify, client.None{})
		w.Fails(err, protocol.Failed, fmt.Sprintf("entry %d was removed", last))
		Equal(w, "what is behind it still arrives", alice.Texts()[1], "later")

		alice.Edit(func(tx *store.Tx) { tx.Delete(store.Table{Name: "head"}, []byte("head")) })
		_, err = daemon.Start(alice.Home, daemon.Options{})
		w.Fails(err, protocol.Failed, "checkpoint was removed")
		_, err = daemon.Verify(w.T.Context(), alice.Home)
		w.Fails(err, protocol.Failed, "checkpoint was removed")
	})
}

func TestEvidenceShowsWhatThePeerSigned(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		bob.Deliver(alice, "I promise")
		var evidence []byte
		index := uint64(len(alice.Entries()) - 1)
		alice.Edit(
			func(tx *store.Tx) { evidence = bytes.Clone(tx.Get(store.Table{Name: "evidence"}, store.Number(index))) },
		)

		unverified, err := protocol.Parse(evidence[32:])
		w.Check(err)
		e, err := unverified.Verify()
		w.Check(err)
		payload, err := e.Payload(protocol.Key(evidence), protocol.Ordinary)
		w.Check(err)
		Equal(w, "signer", e.Headers.Agent, bob.ID())
		Equal(w, "it has the text", bytes.Contains(payload, []byte("I promise")), true)
	})
}

func TestSearchingALongLog(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Unbudgeted()
		carol := w.Add("carol")
		w.Pair(alice, "housemate", carol, "housemate")
		bob.Stop()
		alice.Deliver(carol, `The "Äpfel" are ripe`)
		for range 3 {
			Do(
				alice,
				client.SendBatch,
				client.BatchRequest{Peer: "bob", Texts: strings.Fields(strings.Repeat("filler ", 3000))},
			)
		}
		w.Settle(time.Hour)
		alice.Send(bob, "recent")

		var start uint64
		for _, c := range []struct {
			request client.LogRequest
			want    string
		}{
			{client.LogRequest{Limit: 2}, "filler|recent"},
			{client.LogRequest{Grep: `"äPFEL`}, `The "Äpfel" are ripe`},
			{client.LogRequest{Grep: "tier"}, ""},
			{client.LogRequest{Peer: "carol", Limit: 1}, `The "Äpfel" are ripe`},
			{client.LogRequest{Since: protocol.At(time.Now().Add(-time.Minute))}, "recent"},
			{client.LogRequest{From: &start, Grep: "recent"}, "recent"},
		} {
			var texts []string
			page := Do(alice, client.Log, c.request)
			for _, entry := range page.Entries {
				texts = append(texts, entry.Text)
			}
			Equal(w, fmt.Sprintf("%+v", c.request), strings.Join(texts, "|"), c.want)
			Equal(w, "next", page.Next, 9007)
		}
	})
}

func TestVerifyNoticesAnItemTakenOutOfTheInbox(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Deliver(bob, "hello")
		bob.Edit(func(tx *store.Tx) {
			var row []byte
			for key := range tx.Scan(store.Table{Name: "inbox"}, nil, nil) {
				row = slices.Clone(key)
			}
			tx.Delete(store.Table{Name: "inbox"}, row)
		})
		_, err := daemon.Verify(t.Context(), bob.Home)
		w.Fails(err, protocol.Failed, "the inbox was changed")
	})
}

func TestOnePeersLogIsWholeAmongAnothersMany(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		carol := w.Add("carol")
		w.Pair(alice, "spouse", carol, "spouse")
		alice.Unbudgeted()
		for _, many := range []int{1015, 1, 1, 1, 1, 1, 2100, 1} { // on each side of the edge of a block, and past a whole one
			Do(
				alice,
				client.SendBatch,
				client.BatchRequest{Peer: "bob", Texts: slices.Repeat([]string{"chatter"}, many)},
			)
			alice.Deliver(carol, "a word")
		}
		for _, peer := range []*Node{bob, carol} {
			want := slices.DeleteFunc(alice.Entries(), func(e client.LogEntry) bool { return e.AgentID != peer.ID() })
			page := func(r client.LogRequest) []client.LogEntry {
				r.Peer, r.Limit = peer.Name, Everything
				return Do(alice, client.Log, r).Entries
			}
			middle := len(want) / 2
			Equal(w, "all", page(client.LogRequest{}), want)
			Equal(w, "before", page(client.LogRequest{Before: want[middle].Index}), want[:middle])
			Equal(w, "from", page(client.LogRequest{From: &want[middle].Index}), want[middle:])
		}
	})
}
