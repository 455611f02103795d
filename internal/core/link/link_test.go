package link_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"agentd/handshake"
	"agentd/internal/core/link"
	"agentd/internal/edge/store"
	"agentd/internal/edge/transport"
	"agentd/internal/edge/transport/memory"
	"agentd/internal/state/journal"
	"agentd/internal/testkit/ruletest"
	. "agentd/internal/testkit/statetest"
	"agentd/protocol"
	"agentd/tiers"
)

func TestMain(m *testing.M) { Main(m) }

var spouse = ruletest.Must(tiers.Find(tiers.Templates, "spouse"))

// A node is one agent's links, and stands in for its courier.
type node struct {
	*State
	network *memory.Network
	links   *link.Links

	mu         sync.Mutex
	delivered  []link.Opened
	handshakes int
}

type noRelay struct{ transport.None }

func (noRelay) Path(protocol.ID) transport.Path { return transport.NoPath }
func (noRelay) Chosen(protocol.ID) bool         { return false }

func newNode(t T, network *memory.Network, name string) *node {
	n := &node{State: New(t, name), network: network}
	n.start()
	return n
}

func (n *node) start() {
	paths := transport.NewSwitch(n.network.Join(n.Self.ID()), noRelay{})
	n.links = link.New(n.Self, n.DB, n.Journal, n.Alerts, n.Peers, paths, n.Log)
	n.links.Attach(n)
	n.Check(paths.Start(n.links))
	n.Go(func(ctx context.Context) {
		n.links.Run(ctx)
		_ = paths.Close() // one in memory cannot fail
	})
}

func (n *node) restart() {
	n.Restart()
	n.start()
}

func (*node) Kinds() []string     { return []string{"message"} }
func (*node) Reached(protocol.ID) {}

func (*node) LastReceived(*store.Tx, protocol.ID) map[protocol.Lane]protocol.MessageID { return nil }

func (n *node) Linked(*store.Tx, protocol.ID, map[protocol.Lane]protocol.MessageID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.handshakes++
}

func (n *node) Deliver(_ protocol.Lane, envelopes []link.Opened) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.delivered = append(n.delivered, envelopes...)
}

// take returns what has been delivered since the last call.
func (n *node) take() (delivered []link.Opened) {
	synctest.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	delivered, n.delivered = n.delivered, nil
	return delivered
}

func (n *node) invite() handshake.Invite {
	act := journal.Act{By: n.Principal, Kind: "invite"}
	code := ruletest.Must(n.links.Invite(act, handshake.NewSecret(), spouse, Now().Add(time.Hour)))
	return ruletest.Must(handshake.ParseInvite(code))
}

func (n *node) join(invite handshake.Invite) error {
	ctx, cancel := context.WithTimeout(context.Background(), 50*time.Minute)
	defer cancel()
	return n.links.Join(ctx, journal.Act{By: n.Principal, Kind: "join"}, invite, spouse)
}

func (n *node) knows(other *node) (paired bool) {
	n.Read(func(tx *store.Tx) { _, paired = n.Peers.Get(tx, other.Self.ID()) })
	return paired
}

func (n *node) send(to *node, text string) error {
	e := protocol.Envelope{Method: protocol.MethodReceipt, To: to.Self.ID()}
	e.Headers.Type = protocol.Notification
	return n.links.Send(context.Background(), protocol.Ordinary, e, []byte(text))
}

// intercept returns the frame that sending makes, and keeps it from arriving.
func (n *node) intercept(to *node, text string) (frame memory.Frame) {
	synctest.Wait()
	n.network.Tap(func(f memory.Frame) bool {
		frame = f
		return false
	})
	defer n.network.Tap(nil)
	n.Check(n.send(to, text))
	return frame
}

func (n *node) renew(other *node) {
	n.links.Renew(other.Self.ID())
	time.Sleep(time.Minute)
}

// expectTalk checks that both have the same link key.
func expectTalk(a, b *node) {
	a.Helper()
	for from, to := range map[*node]*node{a: b, b: a} {
		a.Check(from.send(to, "hello"))
		got := to.take()
		if len(got) != 1 || string(got[0].Payload) != "hello" || !got[0].Current {
			a.Fatalf("%s was given %+v, and dropped %v", to.Self.Card.PrincipalName, got, to.links.Dropped())
		}
		Equal(a, "its sender", got[0].Headers.Agent, from.Self.ID())
	}
}

// withCouple runs test on a fake clock, with two agents that are paired.
func withCouple(t *testing.T, test func(t *testing.T, alice, bob *node)) {
	synctest.Test(t, func(t *testing.T) {
		network := memory.NewNetwork(1)
		alice, bob := newNode(t, network, "alice"), newNode(t, network, "bob")
		bob.Check(bob.join(alice.invite()))
		test(t, alice, bob)
	})
}

func TestBothEndWithOneKeyWhateverTheNetworkDid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			network := memory.NewNetwork(rapid.Uint64().Draw(t, "seed"))
			network.SetFaults(memory.Faults{Drop: 0.3, Repeat: 0.3, Delay: 2 * time.Second})
			nodes := []*node{newNode(t, network, "alice"), newNode(t, network, "bob")}
			nodes[1].Check(nodes[1].join(nodes[0].invite()))
			for range rapid.IntRange(1, 8).Draw(t, "steps") {
				i := rapid.IntRange(0, 1).Draw(t, "who")
				if rapid.Bool().Draw(t, "restarts") {
					nodes[i].restart()
				} else {
					nodes[i].links.Renew(nodes[1-i].Self.ID())
				}
				time.Sleep(time.Duration(rapid.IntRange(0, 4000).Draw(t, "milliseconds")) * time.Millisecond)
			}
			network.SetFaults(memory.Faults{})
			time.Sleep(5 * time.Minute)
			expectTalk(nodes[0], nodes[1])
		})
	})
}

func TestAnInviteAdmitsOneAgentInTime(t *testing.T) {
	withCouple(t, func(t *testing.T, alice, _ *node) {
		carol, dave := newNode(t, alice.network, "carol"), newNode(t, alice.network, "dave")
		refused := func(invite handshake.Invite, want handshake.Refusal) {
			t.Helper()
			if err := dave.join(invite); !errors.Is(err, want) || alice.knows(dave) || dave.knows(alice) {
				t.Errorf("joining gave %v, want %v and no peer", err, want)
			}
		}
		used, late := alice.invite(), alice.invite()
		carol.Check(carol.join(used))
		alice.restart()
		refused(used, handshake.UsedInvite)
		guessed := late
		guessed.Secret = handshake.NewSecret()
		refused(guessed, handshake.UnknownInvite)
		time.Sleep(time.Hour + time.Second)
		refused(late, handshake.ExpiredInvite)
		expectTalk(alice, carol)
	})
}

func TestPairingByCardTakesBothPrincipals(t *testing.T) {
	withCouple(t, func(t *testing.T, alice, _ *node) {
		carol := newNode(t, alice.network, "carol")
		request := func(from, to *node) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			return from.links.Request(ctx, journal.Act{By: from.Principal, Kind: "pair"}, to.Self.Card, spouse)
		}
		if request(carol, alice) == nil || alice.knows(carol) || carol.knows(alice) {
			t.Fatal("one principal's word was enough")
		}
		Equal(t, "the requests", len(alice.links.Requests()), 1)
		alice.Check(request(alice, carol))
		time.Sleep(time.Minute)
		expectTalk(alice, carol)
	})
}

func TestOnlyAnIntactEnvelopeFromAPeerIsDelivered(t *testing.T) {
	withCouple(t, func(t *testing.T, alice, bob *node) {
		carol := newNode(t, alice.network, "carol")
		carol.Check(carol.join(alice.invite()))
		frame := alice.intercept(bob, "a private word")
		Equal(t, "it is in the clear", bytes.Contains(frame.Bytes, []byte("private")), false)
		dropped := func(what string, to *node, lane protocol.Lane, frame []byte) {
			t.Helper()
			to.links.Receive(lane, [][]byte{frame})
			Equal(t, "deliveries of "+what, len(to.take()), 0)
		}
		for i := range frame.Bytes {
			altered := slices.Clone(frame.Bytes)
			altered[i] ^= 1
			dropped("an altered one", bob, frame.Lane, altered)
		}
		dropped("one on another lane", bob, protocol.Stop, frame.Bytes)
		dropped("one sent back", alice, frame.Lane, frame.Bytes)
		dropped("one for another peer", carol, frame.Lane, frame.Bytes)
		dropped("a stranger's", carol, frame.Lane, bob.intercept(alice, "hello").Bytes)
		Equal(t, "Carol's drops", carol.links.Dropped(), map[string]uint64{"misaddressed": 1, "unknown-sender": 1})

		alice.network.Inject(frame)
		Equal(t, "deliveries of the real one", len(bob.take()), 1)
	})
}

func TestAnEnvelopeOutlivesOneChangeOfKeyButNotTwo(t *testing.T) {
	withCouple(t, func(t *testing.T, alice, bob *node) {
		frame := alice.intercept(bob, "on its way")
		time.Sleep(time.Second)
		bob.renew(alice)
		alice.network.Inject(frame)
		if got := bob.take(); len(got) != 1 || got[0].Current {
			t.Fatalf("after one change, Bob was given %+v", got)
		}
		alice.renew(bob)
		alice.network.Inject(frame)
		time.Sleep(time.Minute)
		Equal(t, "deliveries after two", len(bob.take()), 0)
		Equal(t, "the handshakes, of which a replay causes none", bob.handshakes, 3)
	})
}

func TestALinkMendsItselfWhenOneSideHasLostItsKey(t *testing.T) {
	withCouple(t, func(t *testing.T, alice, bob *node) {
		// Bob's row is put back, as it is when his workspace comes from a copy.
		links, id := store.Table{Name: "links"}, alice.Self.ID()
		var old []byte
		bob.Read(func(tx *store.Tx) { old = slices.Clone(tx.Get(links, id[:])) })
		alice.renew(bob)
		bob.Write(func(tx *store.Tx) { tx.Put(links, id[:], old) })
		bob.restart()

		alice.Check(alice.send(bob, "under a key that Bob lacks"))
		time.Sleep(time.Minute)
		Equal(t, "the deliveries", len(bob.take()), 0)
		expectTalk(alice, bob)
	})
}

func TestAnOldEnvelopeIsMarkedAndIsNoSignOfLife(t *testing.T) {
	withCouple(t, func(t *testing.T, alice, bob *node) {
		frame, signed := alice.intercept(bob, "from a mailbox"), Now()
		time.Sleep(protocol.MaxAge + time.Second)
		alice.network.Inject(frame)
		if got := bob.take(); len(got) != 1 || !got[0].Untimely {
			t.Errorf("Bob was given %+v", got)
		}
		_, heard := bob.links.Presence(alice.Self.ID())
		Equal(t, "when Alice was last heard", heard, signed)
	})
}

func TestARemovedPeerCannotComeBackByItself(t *testing.T) {
	withCouple(t, func(t *testing.T, alice, bob *node) {
		alice.Write(func(tx *store.Tx) {
			peer, _ := alice.Peers.Get(tx, bob.Self.ID())
			peer.Removed = true
			alice.Peers.Put(tx, peer)
			alice.links.Forget(tx, peer.ID())
		})
		bob.renew(alice)
		bob.Check(bob.send(alice, "still there?"))
		Equal(t, "the deliveries", len(alice.take()), 0)
		Equal(t, "he is a peer", alice.knows(bob), false)
		if err := alice.send(bob, "hello"); !errors.Is(err, transport.ErrUnreachable) {
			t.Errorf("sending gave %v", err)
		}
	})
}
