package daemon_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"agentd/client"
	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/edge/transport/memory"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

func TestAMessageIsQueuedThenDeliveredThenRead(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		bob.Stop()
		first, second := alice.Send(bob, "one"), alice.Send(bob, "two")
		w.Settle(48 * time.Hour)
		Equal(w, "while bob is away", alice.State(first), protocol.Queued)

		bob.Start()
		Equal(w, "the moment that he is back", bob.Texts(), []string{"one", "two"})
		Equal(w, "listed but not acknowledged", alice.State(first), protocol.Delivered)

		alice.Stop()
		bob.Ack(first)
		alice.Start()
		Equal(w, "acknowledged while alice was away", alice.State(first), protocol.Read)
		Equal(w, "the other", alice.State(second), protocol.Delivered)
		Equal(w, "what is left", bob.Texts(), []string{"two"})
	})
}

func TestOnlyAReceiptSettlesAMessage(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		w.Tap(func(f memory.Frame) bool { return f.From == alice.ID() })
		id := alice.Send(bob, "hello")
		w.Settle(time.Hour)
		Equal(w, "with every receipt lost", alice.State(id), protocol.Queued)
		w.Tap(nil)
		w.Settle(time.Minute)
		Equal(w, "once one gets through", alice.State(id), protocol.Delivered)
		Equal(w, "bob's inbox", bob.Texts(), []string{"hello"})
	})
}

func TestABacklogLeavesInRuns(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		bob.Stop()
		for i := range 300 {
			alice.Send(bob, fmt.Sprint(i))
		}
		envelopes := 0
		w.Tap(func(f memory.Frame) bool {
			if f.Lane == protocol.Ordinary {
				envelopes++
			}
			return true
		})
		bob.Start()
		Equal(w, "messages", len(bob.Inbox()), 300)
		w.Tap(nil)
		if envelopes > 2 {
			w.T.Errorf("it took %d envelopes", envelopes)
		}
	})
}

func TestTheLargestTextsArrive(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		texts := []string{
			strings.Repeat("a", protocol.MaxText),
			strings.Repeat("\n", protocol.MaxText/2),
			strings.Repeat("é", protocol.MaxText/2),
		}
		for _, text := range texts {
			alice.Deliver(bob, text)
			_, err := Try(alice, client.Send, client.SendRequest{Peer: "bob", Text: text + "a"})
			w.Fails(err, protocol.Refused, "256 KiB")
		}
		Equal(w, "bob's inbox", bob.Texts(), texts)
	})
}

func TestAKeyReturnsTheFirstMessage(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		carol := w.Add("carol")
		w.Pair(alice, "housemate", carol, "housemate")
		first := Do(alice, client.Send, client.SendRequest{Peer: "bob", Text: "once", Key: "k"})
		alice.Crash()
		again := Do(alice, client.Send, client.SendRequest{Peer: "bob", Text: "twice", Key: "k"})
		Do(alice, client.Send, client.SendRequest{Peer: "carol", Text: "for carol", Key: "k"})
		Equal(w, "id", again.ID, first.ID)
		Equal(w, "bob's inbox", bob.Texts(), []string{"once"})
		Equal(w, "carol's inbox", carol.Texts(), []string{"for carol"})
	})
}

func TestAVoidedNumberBlocksNothing(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		bob.Stop()
		forgotten := alice.Send(bob, "a month old")
		w.Settle(protocol.MaxAge - time.Hour)
		by := protocol.At(time.Now().Add(time.Minute))
		request := client.SendRequest{Peer: "bob", Text: "soon", SendOptions: client.SendOptions{By: by}}
		urgent := Do(alice, client.Send, request).ID
		regretted, kept := alice.Send(bob, "oops"), alice.Send(bob, "kept")
		Do(alice, client.Cancel, client.CancelRequest{IDs: []protocol.MessageID{regretted}})
		alice.Crash()
		Equal(w, "alerted early", alice.Alerted("expired"), false)

		w.Settle(61 * time.Second)
		Equal(w, "alerted on time", alice.Alerted("expired"), true)
		w.Settle(time.Hour)
		Equal(w, "undelivered", alice.Status().Undelivered, 1)

		bob.Start()
		Equal(w, "bob's inbox", bob.Texts(), []string{"kept"})
		for id, want := range map[protocol.MessageID]protocol.State{
			forgotten: protocol.Expired, urgent: protocol.Expired, regretted: protocol.Cancelled, kept: protocol.Delivered,
		} {
			Equal(w, "state", alice.State(id), want)
		}
		Equal(w, "undelivered", alice.Status().Undelivered, 0)
	})
}

func TestCancellingTooLateIsOwnedUpTo(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		w.Tap(func(f memory.Frame) bool { return f.From == alice.ID() })
		id := alice.Send(bob, "gone already")
		w.Settle(0)
		Equal(w, "cancelled", Do(alice, client.Cancel, client.CancelRequest{All: true}).Cancelled, 1)
		w.Tap(nil)
		w.Settle(time.Minute)
		Equal(w, "state", alice.State(id), protocol.Delivered)
		Equal(w, "undelivered", alice.Status().Undelivered, 0)
		_, err := Try(alice, client.Cancel, client.CancelRequest{IDs: []protocol.MessageID{id}})
		w.Fails(err, protocol.Refused, "delivered already")
	})
}

func TestMoreVoidsThanOneReceiptHolds(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Unbudgeted()
		bob.Stop()
		texts := strings.Fields(strings.Repeat("x ", protocol.MaxRejections*3/4))
		for range 2 {
			Do(alice, client.SendBatch, client.BatchRequest{Peer: "bob", Texts: texts})
		}
		Equal(w, "cancelled", Do(alice, client.Cancel, client.CancelRequest{All: true}).Cancelled, 2*len(texts))
		bob.Start()
		alice.Deliver(bob, "after them")
		Equal(w, "bob's inbox", bob.Texts(), []string{"after them"})
		for _, entry := range alice.Entries() {
			if entry.Text == "x" && entry.State != protocol.Cancelled {
				w.T.Fatalf("a cancelled message is %s", entry.State)
			}
		}
	})
}

func TestAFullInboxMakesTheSenderWait(t *testing.T) {
	Run(t, 0, func(w *World) {
		w.Limits = courier.Limits{Backlog: 2, PeerBytes: protocol.MaxPeerBytes}
		alice, bob := w.Couple()
		first := alice.Deliver(bob, "1")
		alice.Deliver(bob, "2")
		batch := Do(alice, client.SendBatch, client.BatchRequest{Peer: "bob", Texts: []string{"3", "4", "5"}})
		Equal(w, "taken", len(batch.IDs), 2)
		Equal(w, "refused", batch.Refused.Reason, protocol.ReasonBacklog)

		w.Settle(time.Hour)
		Equal(w, "bob's inbox", bob.Texts(), []string{"1", "2"})
		Equal(w, "why it waits", Do(alice, client.Outbox, client.OutboxRequest{})[0].Reason, protocol.ReasonFull)
		bob.Ack(first)
		Equal(w, "the next run, as soon as there is room", bob.Texts(), []string{"2", "3", "4"})
	})
}

func TestAPeerCannotFillTheDisk(t *testing.T) {
	Run(t, 0, func(w *World) {
		w.Limits = courier.Limits{Backlog: protocol.MaxBacklog, PeerBytes: 1 << 20}
		alice, bob := w.Couple()
		for range 20 {
			alice.Send(bob, strings.Repeat("x", 100<<10))
		}
		w.Settle(24 * time.Hour)
		stored := Do(bob, client.ShowPeer, client.PeerRequest{Peer: "alice"}).StoredBytes
		if stored > 1<<20+2*protocol.MaxEnvelope {
			w.T.Errorf("%d bytes are stored", stored)
		}
		Equal(w, "bob is told", bob.Alerted("quota"), true)
		Equal(w, "alice is told", alice.Alerted("stalled-quota"), true)
		Equal(w, "nothing is lost", alice.Status().Undelivered+bob.Status().Unread, 20)
	})
}

func TestAReceiverThatWasPutBackGetsTheRestAgain(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Deliver(bob, "before")
		copied := bob.Copy()
		alice.Deliver(bob, "after")
		alice.Crash()
		alice.Deliver(bob, "in another stream")

		bob.PutBack(copied)
		w.Settle(time.Minute)
		Equal(w, "it was noticed", bob.ResumeIfHalted(), true)
		alice.Deliver(bob, "new")
		var got []string
		for _, item := range bob.Inbox() {
			got = append(got, fmt.Sprint(item.Text, " ", item.Redelivered))
		}
		Equal(w, "bob's inbox", got, []string{"before false", "after true", "in another stream true", "new false"})
	})
}

func TestASenderThatWasPutBackReusesNoNumber(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Deliver(bob, "before")
		copied := alice.Copy()
		alice.Deliver(bob, "forgotten")
		alice.PutBack(copied)
		Equal(w, "it was noticed", alice.ResumeIfHalted(), true)
		alice.Deliver(bob, "new")
		Equal(w, "bob's inbox", bob.Texts(), []string{"before", "forgotten", "new"})
	})
}

func TestAGapThatCannotBeFilledIsReportedToBoth(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		copied := bob.Copy()
		alice.Deliver(bob, "lost")
		alice.Deliver(bob, "kept")
		entries := alice.Entries()
		alice.Edit(func(tx *store.Tx) {
			tx.Delete(store.Table{Name: "contents"}, store.Number(entries[len(entries)-2].Index))
		})
		alice.Start()
		bob.PutBack(copied)
		w.Settle(time.Minute)
		Equal(w, "it was noticed", bob.ResumeIfHalted(), true)
		Equal(w, "bob's inbox", bob.Texts(), []string{"kept"})
		Equal(w, "alice is told", alice.Alerted("lost"), true)
		Equal(w, "bob is told", bob.Alerted("gap"), true)
	})
}

func TestDrainingAFullInboxStoresEachEnvelopeOnce(t *testing.T) {
	Run(t, 0, func(w *World) {
		w.Limits = courier.Limits{Backlog: 500, PeerBytes: protocol.MaxPeerBytes}
		alice, bob := w.Couple()
		stored := func() int64 { return Do(bob, client.ShowPeer, client.PeerRequest{Peer: "alice"}).StoredBytes }
		var first int64
		for range 2 {
			first = stored()
			Do(
				alice,
				client.SendBatch,
				client.BatchRequest{Peer: "bob", Texts: slices.Repeat([]string{strings.Repeat("x", 256)}, 500)},
			)
			w.Settle(time.Minute)
		}
		for _, item := range bob.Inbox()[:20] {
			bob.Ack(item.ID)
			w.Settle(time.Second)
		}
		Equal(w, "more has come", bob.Status().Unread > 500, true)
		Equal(w, "twice the messages take about twice the room", stored() < first*21/10, true)
	})
}

func TestAKeyOutlivesItsDeadline(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, _ := w.Couple()
		r := client.SendRequest{
			Peer:        "bob",
			Text:        "pay",
			Key:         "k",
			SendOptions: client.SendOptions{By: protocol.At(time.Now().Add(time.Minute))},
		}
		first := Do(alice, client.Send, r)
		w.Settle(time.Hour)
		Equal(w, "the second try", Do(alice, client.Send, r), client.Sent{ID: first.ID, State: protocol.Delivered})
	})
}

func TestAMessageChangedOnDiskIsNeverSigned(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		bob.Stop()
		id := alice.Send(bob, "pay 100")
		alice.Send(bob, "thanks")
		alice.PutBack(bytes.ReplaceAll(alice.Copy(), []byte("pay 100"), []byte("pay 900")))
		bob.Start()
		w.Settle(time.Minute)
		Equal(w, "bob's inbox", bob.Texts(), []string{"thanks"})
		Equal(w, "its state", alice.State(id), protocol.Rejected)
	})
}
