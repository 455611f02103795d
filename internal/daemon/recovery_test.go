package daemon_test

import (
	"crypto/ed25519"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	. "agentd/internal/testkit/daemontest"

	"agentd/client"
	"agentd/protocol"
	"agentd/safetystop"
	"agentd/transcripts"
)

func TestAWitnessNoticesALogThatWasPutBack(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("passport", "X4471902", 3, "")
		bob.Ask(alice, "passport")
		bob.Stop()
		w.Check(alice.Approve(alice.Ticket()))
		copied := alice.Copy()

		// She thinks better of it, and the only trace of that is with her witness.
		Do(alice, client.ChangeFact, client.ChangeFactRequest{Name: "passport", Tier: 4})
		bob.Start()
		w.Settle(time.Minute)
		alice.PutBack(copied)
		w.Settle(time.Minute)
		Equal(w, "alice", alice.Status().State, safetystop.Halted)

		Do(alice, client.Resume, client.ResumeRequest{})
		for range 2 {
			w.Settle(time.Minute)
			Equal(w, "alice, once she has resumed", alice.Status().State, safetystop.Running)
			Equal(w, "bob has the passport", strings.Contains(strings.Join(bob.Texts(), " "), "X4471902"), false)
			alice.Crash()
		}
		alice.Deliver(bob, "all is well")
	})
}

func TestAPeerCannotFakeARollback(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		rogue := bob.TurnRogue(alice)
		payload, err := json.Marshal(
			protocol.Receipt{
				Lane:      protocol.Stop,
				Witnessed: make([]byte, 84),
				Settled:   rogue.Next(protocol.Stop),
				Greeting:  true,
			},
		)
		w.Check(err)
		rogue.Inject(protocol.Stop, rogue.Signed(protocol.Envelope{
			Method:  protocol.MethodReceipt,
			Headers: rogue.Headers(protocol.Notification, protocol.At(time.Now())),
			To:      alice.ID(),
			Body:    rogue.Key.Encrypt(rogue.ID(), alice.ID(), protocol.Stop, payload),
		}))
		Equal(w, "it was answered", len(rogue.Heard()) > 0, true)
		Equal(w, "alice", alice.Status().State, safetystop.Running)
	})
}

func TestTheOldKeysAreRefusedAfterARotation(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		thief := bob.TurnRogue(alice)
		bob.Start()
		Do(bob, client.Rotate, client.None{})
		bob.Stop()
		bob.Start()
		bob.Deliver(alice, "with new keys")
		alice.Deliver(bob, "to the new keys")

		stolen := thief.Envelope(protocol.Ordinary, w.Text("with stolen keys"))
		thief.Inject(protocol.Ordinary, thief.Signed(stolen))
		stranger := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
		stolen.Key = protocol.IDOf(stranger)
		frame, err := stolen.Sign(stranger)
		w.Check(err)
		thief.Inject(protocol.Ordinary, frame)
		Equal(w, "dropped", alice.Status().Dropped["other-signing-key"], 2)
		Equal(w, "the inbox", alice.Texts(), []string{"with new keys"})
	})
}

func TestRetentionErasesWhatIsOldAndRead(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		read, unread := bob.Deliver(alice, "read"), bob.Deliver(alice, "unread")
		alice.Ack(read)
		Do(alice, client.SetRetention, client.Retention{For: client.In(24 * time.Hour)})
		kept := func() (texts []string) {
			for _, e := range alice.Entries() {
				if e.Event == transcripts.Received && !strings.Contains(e.Text, "erased") {
					texts = append(texts, e.Text)
				}
			}
			return texts
		}
		w.Settle(20 * time.Hour)
		Equal(w, "within the day", kept(), []string{"read", "unread"})
		w.Settle(6 * time.Hour)
		Equal(w, "after it", kept(), []string{"unread"})
		alice.Ack(unread)
		w.Settle(2 * time.Hour)
		Equal(w, "once that is read too", kept(), nil)
		Do(alice, client.Verify, client.None{})
	})
}
