package daemon_test

import (
	"strings"
	"testing"
	"time"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/edge/transport/memory"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

func show(n, peer *Node) client.Peer {
	return Do(n, client.ShowPeer, client.PeerRequest{Peer: peer.ID().String()})
}

func join(n *Node, invite client.Invitation) error {
	_, err := Try(n, client.Join, client.JoinRequest{Code: invite.Code, Template: "housemate"})
	return err
}

func TestBothSidesAgreeOnTheLevel(t *testing.T) {
	for _, c := range []struct {
		layers       []int
		ours, theirs string
		want         protocol.Level
	}{
		{[]int{0, 1, 2, 3}, "spouse", "housemate", 3},
		{[]int{0, 1, 2}, "spouse", "spouse", 2},
		{[]int{1}, "spouse", "spouse", 1},
		{[]int{0, 1, 2, 3}, "infrastructure", "spouse", 1},
		{[]int{0, 1, 2, 3}, "spouse", "infrastructure", 1},
		{[]int{0}, "spouse", "spouse", 0},
	} {
		Run(t, 0, func(w *World) {
			alice, bob := w.Add("alice"), w.Add("bob", c.layers...)
			w.Pair(alice, c.ours, bob, c.theirs)
			Equal(w, "safety number", show(alice, bob).SafetyNumber, show(bob, alice).SafetyNumber)
			for from, to := range map[*Node]*Node{alice: bob, bob: alice} {
				Equal(w, "level", show(from, to).Level, c.want)
				sent := Do(
					from,
					client.Send,
					client.SendRequest{Peer: to.Name, Text: "hello", SendOptions: client.SendOptions{Wait: 60}},
				)
				Equal(w, "delivered", sent.State.Arrived(), c.want > 0)
				Equal(w, "refused for its level", sent.Reason == protocol.ReasonLevel, c.want == 0)
			}
		})
	}
}

func TestAnInviteWorksOnce(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob, carol := w.Add("alice"), w.Add("bob"), w.Add("carol")
		before := alice.Copy()
		invite := Do(alice, client.Invite, client.InviteRequest{Template: "housemate"})
		late := Do(alice, client.Invite, client.InviteRequest{Template: "housemate"})

		w.Fails(join(alice, invite), protocol.Invalid, "our own")
		w.Check(join(bob, invite))
		w.Fails(join(bob, invite), protocol.Refused, "used already")
		w.Fails(join(carol, invite), protocol.Refused, "used already")
		w.Settle(time.Hour + time.Second)
		w.Fails(join(carol, late), protocol.Refused, "expired")
		Equal(w, "alice's peers", alice.Status().Peers, 1)

		alice.PutBack(before)
		w.Fails(join(carol, late), protocol.Refused, "does not know this invite")
	})
}

func TestARemovedPeerStaysOut(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Add("alice"), w.Add("bob")
		unpaired := bob.Copy()
		invite := Do(alice, client.Invite, client.InviteRequest{Template: "housemate"})
		w.Check(join(bob, invite))
		bob.Deliver(alice, "before")
		bob.Stop()
		alice.Send(bob, "withdrawn")
		Equal(w, "withdrawn", Do(alice, client.RemovePeer, client.PeerRequest{Peer: "bob"}).Withdrawn, 1)

		bob.Start()
		id := bob.Send(alice, "after")
		Do(bob, client.RenewLink, client.PeerRequest{Peer: "alice"})
		w.Settle(time.Hour)
		Equal(w, "alice's inbox", peerTexts(alice), []string{"before"})
		Equal(w, "bob's message", bob.State(id), protocol.Queued)
		Equal(w, "alice is online to bob", show(bob, alice).Online, false)

		paired := bob.Copy()
		bob.PutBack(unpaired)
		w.Fails(join(bob, invite), protocol.Refused, "used already")

		// A new invite lets him back, but not what was withdrawn.
		bob.PutBack(paired)
		w.Pair(bob, "housemate", alice, "housemate")
		alice.Deliver(bob, "welcome back")
		Equal(w, "bob's inbox", bob.Texts(), []string{"welcome back"})
		Equal(w, "alice's inbox", peerTexts(alice), []string{"before", "after"})
	})
}

func TestACrashAtAnyStepEndsInOneLink(t *testing.T) {
	for steps := range 9 {
		for victim := range 2 {
			Run(t, 0, func(w *World) {
				nodes := []*Node{w.Add("alice"), w.Add("bob")}
				invite := Do(nodes[0], client.Invite, client.InviteRequest{Template: "spouse"})
				left := steps
				w.Tap(func(f memory.Frame) bool {
					if open(f).Method == protocol.MethodHandshake {
						left--
					}
					return left >= 0
				})
				_, err := Try(
					nodes[1],
					client.Join,
					client.JoinRequest{Code: invite.Code, Template: "spouse", Wait: 0.1},
				)
				Equal(w, "joined", err == nil, steps == 8)
				Equal(w, "the inviter has a peer", nodes[0].Status().Peers == 1, steps >= 7)
				nodes[victim].Crash()
				w.Tap(nil)
				expectOneLink(w, nodes[0], nodes[1])
			})
		}
	}
}

func TestEndsThatDisagreeOnTheKeyShakeHandsAgain(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		old := bob.Copy()
		for range 3 {
			Do(alice, client.RenewLink, client.PeerRequest{Peer: "bob"})
			w.Settle(time.Minute)
		}
		bob.PutBack(old)
		expectOneLink(w, alice, bob)
	})
}

func TestANewPeerTakesOverNoName(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice := w.Add("alice")
		bob := w.AddFor(identity.NewPrincipal("Robert", identity.NewSeed()), "bob")
		w.Pair(alice, "spouse", bob, "spouse")
		for _, name := range []string{"BOB", "ｂｏｂ", "robert", bob.ID().Short()} {
			impostor := w.AddFor(identity.NewPrincipal("Mallory", identity.NewSeed()), name)
			w.Pair(alice, "housemate", impostor, "housemate")
			Equal(w, name, Do(alice, client.ShowPeer, client.PeerRequest{Peer: name}).AgentID, bob.ID())
			Equal(
				w,
				"the impostor's own name",
				Do(alice, client.ShowPeer, client.PeerRequest{Peer: show(alice, impostor).Name}).AgentID,
				impostor.ID(),
			)
		}
		_, err := Try(alice, client.ShowPeer, client.PeerRequest{Peer: "mallory"})
		w.Fails(err, protocol.Invalid, "could mean")
	})
}

func TestAnAgentCanDoNoPrincipalAct(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, _ := w.Couple()
		alice.Principal() // on another connection, which must not count
		acts := 0
		for _, spec := range alice.Daemon.Operations() {
			if spec.Role == client.Principal {
				acts++
				_, err := client.Op[client.None, client.None]{
					Spec: spec,
				}.Call(
					w.T.Context(),
					alice.Agent,
					client.None{},
				)
				w.Fails(err, protocol.Refused, "only the principal")
			}
		}
		if acts == 0 {
			w.T.Error("the table has no principal acts")
		}
	})
}

func TestWrongGuessesAreSlowedDown(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice := w.Add("alice")
		began := time.Now() // on the test's own clock
		for range 20 {
			_, err := client.Unlock.Call(
				w.T.Context(),
				alice.Daemon.Connect(),
				client.UnlockRequest{Passphrase: "a wrong guess"},
			)
			w.Fails(err, protocol.Refused, "wrong passphrase")
		}
		if took := time.Since(began); took < 2*time.Minute {
			w.T.Errorf("20 guesses took %v", took)
		}
		Do(alice, client.Invite, client.InviteRequest{Template: "housemate"})
	})
}

func TestAPrincipalsNameCannotTakeOverAnID(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		w.Pair(alice, "friend", w.AddFor(identity.NewPrincipal(bob.ID().Short(), identity.NewSeed()), "eve"), "friend")
		_, err := Try(alice, client.ShowPeer, client.PeerRequest{Peer: bob.ID().Short()})
		w.Fails(err, protocol.Invalid, "could mean bob")
	})
}

func TestPeersLearnWhichSkillsAreOffered(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		offer := func(names ...string) []string {
			Do(alice, client.SetSkills, client.Skills{Names: names})
			w.Settle(time.Minute)
			return Do(bob, client.ShowPeer, client.PeerRequest{Peer: "alice"}).Skills
		}
		Equal(w, "offered", offer("Printing", "backups", "printing"), []string{"backups", "printing"})
		var longest []string
		for i := range protocol.MaxSkills {
			longest = append(longest, strings.Repeat(string(rune(0x20000+i)), protocol.MaxName))
		}
		Equal(w, "the longest list", offer(longest...), longest)
		Equal(w, "withdrawn", offer(), []string{})

		_, err := Try(alice, client.SetSkills, client.Skills{Names: append(longest, "more")})
		w.Fails(err, protocol.Invalid, "at most 16")
		_, err = Try(alice, client.SetSkills, client.Skills{Names: []string{"two words"}})
		w.Fails(err, protocol.Invalid, "letters, digits and hyphens")
		expectOneLink(w, alice, bob)
	})
}
