package daemon_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"agentd/client"
	"agentd/handshake"
	"agentd/internal/edge/transport/memory"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

var seeds = flag.Uint64("seeds", 3, "how many seeds each simulation runs")

var storm = memory.Faults{Drop: 0.2, Repeat: 0.2, Delay: 2 * time.Second}

func forEachSeed(t *testing.T, test func(w *World, random *rand.Rand)) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			Run(t, seed, func(w *World) { test(w, rand.New(rand.NewPCG(seed, 1))) })
		})
	}
}

// A party is one side of a simulation, with what it has sent and been handed.
type party struct {
	*Node
	other *party
	sent  []client.Item
	got   []client.Item
}

func (p *party) send(n int) {
	r := client.BatchRequest{Peer: p.other.Name}
	for i := range n {
		r.Texts = append(r.Texts, fmt.Sprint(p.Name, len(p.sent)+i))
	}
	for i, id := range Do(p.Node, client.SendBatch, r).IDs {
		p.sent = append(p.sent, client.Item{ID: id, Text: r.Texts[i]})
	}
}

func (p *party) read() {
	var ids []protocol.MessageID
	for _, item := range p.Inbox() {
		p.got, ids = append(p.got, client.Item{ID: item.ID, Text: item.Text}), append(ids, item.ID)
	}
	p.Ack(ids...)
}

func (p *party) renew() { Do(p.Node, client.RenewLink, client.PeerRequest{Peer: p.other.Name}) }

func TestNothingIsLostRepeatedOrReordered(t *testing.T) {
	forEachSeed(t, func(w *World, random *rand.Rand) {
		w.SetFaults(storm)
		a, b := w.Couple()
		alice, bob := &party{Node: a}, &party{Node: b}
		alice.other, bob.other = bob, alice
		watch := watchKeys(w)

		for range 150 {
			p := []*party{alice, bob}[random.IntN(2)]
			switch random.IntN(16) {
			case 0:
				p.Crash()
			case 1:
				p.Stop()
				p.other.send(3)
				w.Settle(time.Duration(random.IntN(5000)) * time.Millisecond)
				p.Start()
			case 2:
				p.send(5)
				p.renew()
			case 3:
				p.renew()
				p.other.renew()
			case 4, 5:
				p.read()
			default:
				p.send(1 + random.IntN(20))
			}
			w.Settle(time.Duration(random.IntN(2000)) * time.Millisecond)
		}

		// The storm never ends, and everything gets through it all the same.
		w.Settle(time.Hour)
		for _, p := range []*party{alice, bob} {
			p.read()
			Equal(w, p.Name+" received", p.got, p.other.sent)
			Equal(w, p.Name+" undelivered", p.Status().Undelivered, 0)
			Do(p.Node, client.Verify, client.None{})
		}
		if keys := watch(); keys < 3 {
			w.T.Errorf("messages went under only %d link keys", keys)
		}
		expectOneLink(w, alice.Node, bob.Node)
	})
}

// watchKeys returns a function that counts the link keys used for messages.
func watchKeys(w *World) func() int {
	labels := map[string]bool{}
	w.Tap(func(f memory.Frame) bool {
		if e := open(f); !e.First.IsZero() {
			labels[string(e.Body[:8])] = true
		}
		return true
	})
	return func() int {
		w.Tap(nil)
		return len(labels)
	}
}

// open returns the envelope in a frame from an honest daemon.
func open(f memory.Frame) protocol.Envelope {
	unverified, err := protocol.Parse(f.Bytes)
	if err != nil {
		panic(err)
	}
	e, err := unverified.Verify()
	if err != nil {
		panic(err)
	}
	return e
}

// expectOneLink checks that both directions work under one key, and that the
// two daemons then fall silent.
func expectOneLink(w *World, a, b *Node) {
	w.T.Helper()
	w.SetFaults(memory.Faults{})
	w.Settle(5 * time.Minute)
	watch := watchKeys(w)
	a.Deliver(b, "ping")
	b.Deliver(a, "pong")
	Equal(w, "link keys in use", watch(), 1)

	w.Settle(time.Second)
	frames := 0
	w.Tap(func(memory.Frame) bool { frames++; return true })
	w.Settle(time.Hour)
	w.Tap(nil)
	Equal(w, "frames while idle", frames, 0)
}

func TestPairingSurvivesAStormAndCrashes(t *testing.T) {
	forEachSeed(t, func(w *World, random *rand.Rand) {
		w.SetFaults(storm)
		nodes := []*Node{w.Add("alice"), w.Add("bob")}
		// Half of the time, each joins the other at once.
		for i := range 1 + random.IntN(2) {
			invite := Do(nodes[i], client.Invite, client.InviteRequest{Template: "spouse"})
			_, err := Try(
				nodes[1-i],
				client.Join,
				client.JoinRequest{Code: invite.Code, Template: "spouse", Wait: 0.001},
			)
			w.Fails(err, protocol.TimedOut, "goes on trying")
		}
		for range 20 {
			w.Settle(time.Duration(random.IntN(1500)) * time.Millisecond)
			nodes[random.IntN(2)].Crash()
		}
		expectOneLink(w, nodes[0], nodes[1])
	})
}

// A copy may be taken in the middle of a handshake, and put back when the other
// side has gone further. Neither may then wait for a step that will never come.
func TestAHandshakeThatIsPutBackBeginsAgain(t *testing.T) {
	for side, role := range []string{"initiator", "responder"} {
		for copied := 1; copied <= 8; copied++ {
			for reached := copied + 1; reached <= 9; reached++ {
				t.Run(fmt.Sprintf("%s from %d to %d", role, reached, copied), func(t *testing.T) {
					t.Parallel()
					Run(t, 0, func(w *World) {
						alice, bob := w.Couple()
						victim := []*Node{alice, bob}[side]
						loseStep(w, copied)
						Do(alice, client.RenewLink, client.PeerRequest{Peer: bob.Name})
						saved := victim.Copy()
						loseStep(w, reached)
						w.Settle(5 * time.Second)
						victim.PutBack(saved)
						w.Tap(nil)
						expectOneLink(w, alice, bob)
					})
				})
			}
		}
	}
}

// loseStep has the network lose every handshake step with that number.
func loseStep(w *World, number int) {
	w.Tap(func(f memory.Frame) bool {
		step, err := handshake.ParseStep(open(f).Body)
		return err != nil || step.Number != number
	})
}

// Either workspace may be put back to any earlier copy, at any time. Then a
// message may come twice, and a sender may forget one; but whatever a sender
// still knows of, its receiver must end up with, once and in order.
func TestWorkspacesThatArePutBackCatchUp(t *testing.T) {
	forEachSeed(t, func(w *World, random *rand.Rand) {
		alice, bob := w.Couple()
		w.SetFaults(storm)
		nodes := []*Node{alice, bob}
		copies := [][][]byte{{alice.Copy()}, {bob.Copy()}}
		for step := range 60 {
			switch i := random.IntN(2); random.IntN(10) {
			case 0:
				copies[i] = append(copies[i], nodes[i].Copy())
			case 1:
				nodes[i].PutBack(copies[i][random.IntN(len(copies[i]))])
			default:
				nodes[i].ResumeIfHalted()
				nodes[i].Send(nodes[1-i], fmt.Sprint(step))
			}
			w.Settle(time.Duration(random.IntN(6000)) * time.Millisecond)
		}
		w.SetFaults(memory.Faults{})
		for range 3 {
			w.Settle(time.Minute)
			alice.ResumeIfHalted()
			bob.ResumeIfHalted()
		}
		expectOneLink(w, alice, bob)
		w.Settle(time.Minute)

		for i, sender := range nodes {
			known, want, got := map[protocol.MessageID]bool{}, []string{}, []string{}
			for _, entry := range sender.Entries() {
				if entry.State != "" {
					known[entry.ID], want = true, append(want, entry.Text)
				}
			}
			for _, item := range nodes[1-i].Inbox() {
				if known[item.ID] {
					got = append(got, item.Text)
				}
			}
			Equal(w, "from "+sender.Name, got, want)
		}
	})
}
