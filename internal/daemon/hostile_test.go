package daemon_test

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/edge/transport/memory"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

func TestABadEnvelopeIsCountedAndDropped(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		rogue := bob.TurnRogue(alice)
		principal := identity.NewPrincipal("Eve", identity.NewSeed())
		stranger, err := principal.Appoint("eve", protocol.Layers{1}, identity.NewSeed(), 1)
		w.Check(err)

		good := rogue.Envelope(protocol.Ordinary, w.Text("a secret text"))
		frame := rogue.Signed(good)
		changed := func(signer *identity.Agent, change func(*protocol.Envelope)) []byte {
			e := good
			change(&e)
			frame, err := e.Sign(signer.SigningKey)
			w.Check(err)
			return frame
		}
		without := func(member string) []byte {
			return regexp.MustCompile(`"`+member+`":("[^"]*"|\[[^]]*\]),?`).ReplaceAll(frame, nil)
		}
		type attack struct {
			name, cause string
			frame       []byte
		}
		attacks := []attack{
			{"junk", "malformed", []byte("\x00\xff")},
			{"forged", "forged", changed(stranger, func(*protocol.Envelope) {})},
			{"altered", "forged", bytes.Replace(frame, []byte(`"seq":1`), []byte(`"seq":2`), 1)},
			{
				"another principal",
				"forged",
				changed(rogue.Agent, func(e *protocol.Envelope) { e.Headers.Principal = alice.Card.Principal }),
			},
			{"unsigned", "malformed", without("signature")},
			{"misaddressed", "misaddressed", changed(rogue.Agent, func(e *protocol.Envelope) { e.To = stranger.ID() })},
			{
				"from a stranger",
				"unknown-sender",
				changed(stranger, func(e *protocol.Envelope) { e.Headers.Agent = stranger.ID() }),
			},
			{"not canonical", "malformed", bytes.Replace(frame, []byte(`{`), []byte(`{ `), 1)},
			{
				"oversized",
				"oversized",
				changed(rogue.Agent, func(e *protocol.Envelope) { e.Body = make([]byte, protocol.MaxEnvelope) }),
			},
			{"too deep", "malformed", bytes.Replace(frame, []byte(`[0,1,2,3]`), bytes.Repeat([]byte("["), 100_000), 1)},
			{"cut short", "undecryptable", changed(rogue.Agent, func(e *protocol.Envelope) { e.Body = e.Body[:20] })},
			{"for another lane", "undecryptable", rogue.Signed(rogue.Envelope(protocol.Stop, w.Text("a secret text")))},
			{"an empty run", "malformed", rogue.Signed(rogue.Envelope(protocol.Ordinary))},
			{
				"Tier 4 in a run",
				"malformed",
				rogue.Signed(
					rogue.Envelope(
						protocol.Ordinary,
						w.Text("fine"),
						w.Encode(protocol.Message{Kind: "message", Tier: 4}, "secret"),
					),
				),
			},
			{
				"another's stream",
				"malformed",
				changed(rogue.Agent, func(e *protocol.Envelope) { e.First = rogue.Next(protocol.Stop) }),
			},
		}
		for _, header := range []string{"agent-id", "principal-id", "timestamp", "message-type", "protocol-version", "skill-layers-loaded"} {
			attacks = append(attacks, attack{"no " + header, "malformed", without(header)})
		}
		entries := len(alice.Entries())
		for _, a := range attacks {
			before := alice.Status().Dropped[a.cause]
			rogue.Inject(protocol.Ordinary, a.frame)
			Equal(w, a.name, alice.Status().Dropped[a.cause], before+1)
		}
		Equal(w, "entries", len(alice.Entries()), entries)

		for range 3 {
			Equal(w, "the receipt that it and its replays draw", rogue.Send(protocol.Ordinary, good).Through, 1)
		}
		Equal(w, "the inbox", alice.Texts(), []string{"a secret text"})
		Equal(w, "the daemon's log has the text", strings.Contains(alice.Logs(), "secret"), false)
	})
}

func TestABadMessageIsRejectedAndBlocksNothing(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		rogue := bob.TurnRogue(alice)
		plain := protocol.Message{Kind: "message", Tier: 1}
		text := map[string]string{"text": "unwanted"}
		nested := strings.Repeat("[", protocol.MaxDepth) + strings.Repeat("]", protocol.MaxDepth)
		deep := jsontext.Value(`{"text":"unwanted","x":` + nested + `}`)

		var want []protocol.Rejection
		for _, c := range []struct {
			message jsontext.Value
			why     protocol.Reason
		}{
			{jsontext.Value(`"unwanted"`), protocol.ReasonMalformed},
			{jsontext.Value(`{"void":"unwanted"}`), protocol.ReasonOther},
			{w.Encode(plain, deep), protocol.ReasonMalformed},
			{w.Text(strings.Repeat("unwanted", protocol.MaxText/8+1)), protocol.ReasonMalformed},
			{w.Encode(protocol.Message{Kind: "message", Tier: 1, Topic: "\x1b[2J"}, text), protocol.ReasonMalformed},
			{w.Encode(protocol.Message{Kind: "spell", Tier: 1}, text), protocol.ReasonKind},
			{w.Encode(protocol.Message{Kind: "message", Tier: 3}, text), protocol.ReasonUnsealed},
			{w.Encode(protocol.Message{Kind: "message", Tier: 4}, text), protocol.ReasonTier},
			{w.Encode(protocol.Message{Kind: "message", Tier: 1, By: 1}, text), protocol.ReasonExpired},
		} {
			want = append(want, protocol.Rejection{Seq: rogue.Next(protocol.Ordinary).Seq(), Reason: c.why})
			// The rogue never says that it has seen a rejection, so all are repeated.
			Equal(
				w,
				"rejections",
				rogue.Send(protocol.Ordinary, rogue.Envelope(protocol.Ordinary, c.message)).Rejected,
				want,
			)
		}
		jumped := rogue.Send(protocol.Stop, rogue.Envelope(protocol.Stop, w.Text("unwanted")))
		Equal(
			w,
			"a message on the stop lane",
			jumped.Rejected,
			[]protocol.Rejection{{Seq: 1, Reason: protocol.ReasonKind}},
		)
		Equal(w, "the store has rejected text", bytes.Contains(alice.Copy(), []byte("unwanted")), false)

		rogue.Send(protocol.Ordinary, rogue.Envelope(protocol.Ordinary, w.Text("fine")))
		Equal(w, "the inbox", alice.Texts(), []string{"fine"})
	})
}

func TestTheReceiverHoldsTheHeaderToTheCard(t *testing.T) {
	for _, c := range []struct {
		card, header protocol.Layers
		why          protocol.Reason
		level        protocol.Level
	}{
		{card: protocol.Layers{0, 1, 2}, header: protocol.Layers{0, 1, 2}, level: 2},
		{card: protocol.Layers{0, 1, 2}, header: protocol.Layers{1}, level: 1},
		{card: protocol.Layers{0, 1, 2}, header: protocol.Layers{0, 1, 2, 3}, why: protocol.ReasonLayers},
		{card: protocol.Layers{0, 1, 2}, header: protocol.Layers{0}, why: protocol.ReasonLevel},
		{card: protocol.Layers{0}, header: protocol.Layers{0}, why: protocol.ReasonLevel},
	} {
		Run(t, 0, func(w *World) {
			alice, bob := w.Add("alice"), w.Add("bob", c.card...)
			w.Pair(alice, "spouse", bob, "spouse")
			rogue := bob.TurnRogue(alice)
			e := rogue.Envelope(protocol.Ordinary, w.Text("hello"))
			e.Headers.Layers = c.header
			if receipt := rogue.Send(protocol.Ordinary, e); c.why == "" {
				Equal(w, "level", alice.Inbox()[0].Level, c.level)
			} else {
				Equal(w, "rejections", receipt.Rejected, []protocol.Rejection{{Seq: 1, Reason: c.why}})
				Equal(w, "unread", alice.Status().Unread, 0)
			}
		})
	}
}

func TestAWrongClockUsesNoNumber(t *testing.T) {
	for _, skew := range []time.Duration{protocol.MaxAhead + time.Second, -protocol.MaxAge - time.Second} {
		Run(t, 0, func(w *World) {
			alice, bob := w.Couple()
			rogue := bob.TurnRogue(alice)
			send := func(lane protocol.Lane, skew time.Duration) protocol.Receipt {
				e := rogue.Envelope(lane, w.Text("hello"))
				e.Headers.Time = e.Headers.Time.Add(skew)
				return rogue.Send(lane, e)
			}
			Equal(w, "what the sender is told", send(protocol.Ordinary, skew).Stall, protocol.ReasonClock)
			Equal(w, "alice is told", alice.Alerted("clock"), true)
			Equal(w, "an urgent lane goes on", send(protocol.Emergency, skew).Through, 1)
			Equal(w, "with the clock mended", send(protocol.Ordinary, 0).Through, 1)
			Equal(w, "the inbox", alice.Texts(), []string{"hello"})
		})
	}
}

func TestReplayingEverythingChangesNothing(t *testing.T) {
	Run(t, 0, func(w *World) {
		var tape []memory.Frame
		w.Tap(func(f memory.Frame) bool { tape = append(tape, f); return true })
		alice, bob := w.Couple()
		for range 3 {
			bob.Ack(alice.Deliver(bob, "a secret text"))
			bob.Deliver(alice, "a secret answer")
			Do(alice, client.RenewLink, client.PeerRequest{Peer: "bob"})
			w.Settle(time.Minute)
		}
		w.Tap(nil)
		before := [][]client.LogEntry{alice.Entries(), bob.Entries()}

		for _, f := range slices.Concat(tape, tape) {
			Equal(
				w,
				"the wire shows a text or its kind",
				bytes.Contains(open(f).Body, []byte("secret")) || bytes.Contains(open(f).Body, []byte(`"message"`)),
				false,
			)
			for _, f.Lane = range protocol.Lanes {
				w.Inject(f)
			}
			w.Settle(time.Second)
		}
		Equal(w, "the logs", [][]client.LogEntry{alice.Entries(), bob.Entries()}, before)
		Equal(w, "bob's inbox", bob.Texts(), nil)
		expectOneLink(w, alice, bob)
	})
}

func TestAStrangerIsNeverStored(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, eve := w.Couple()
		Do(alice, client.RemovePeer, client.PeerRequest{Peer: eve.Name})
		w.Settle(time.Second)
		before := alice.Copy()
		eve.Send(alice, "let me in")
		Do(eve, client.RenewLink, client.PeerRequest{Peer: "alice"})
		w.Settle(time.Hour)
		Equal(w, "the store is untouched", bytes.Equal(alice.Copy(), before), true)
		Equal(w, "it was counted", alice.Status().Dropped["unknown-sender"] > 100, true)
	})
}
