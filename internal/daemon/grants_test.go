package daemon_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"agentd/client"
	"agentd/internal/edge/store"
	. "agentd/internal/testkit/daemontest"
	"agentd/internal/testkit/discordtest"
	"agentd/protocol"
)

const wifiPassword = "purple-otter-91"

// withServer returns Alice, who keeps the Wi-Fi password at Tier 2, and her level 1 server.
func withServer(w *World) (alice, server *Node) {
	alice, server = w.Add("alice"), w.Add("server", 1)
	w.Pair(alice, "infrastructure", server, "infrastructure")
	alice.Keep("wifi", wifiPassword, 2, "household")
	return alice, server
}

// grantWifi grants it for that long, or with zero for good.
func grantWifi(alice *Node, lasting time.Duration) client.GrantChanged {
	r := client.GrantFactRequest{Name: "WiFi", Peer: "server"}
	if lasting != 0 {
		r.Until = protocol.At(time.Now()).Add(lasting)
	}
	return Do(alice, client.GrantFact, r)
}

func TestAGrantOpensOneFactToOnePeer(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, server := withServer(w)
		printer := w.Add("printer", 1)
		w.Pair(alice, "infrastructure", printer, "infrastructure")
		w.Pair(server, "infrastructure", printer, "infrastructure")
		alice.Keep("alarm", "green-heron-17", 2, "household")
		_, err := client.GrantFact.Call(
			w.T.Context(),
			alice.Agent,
			client.GrantFactRequest{Name: "wifi", Peer: "server"},
		)
		w.Fails(err, protocol.Refused, "")
		Equal(w, "before the grant", server.Ask(alice, "wifi").State, client.Declined)

		Equal(w, "the remark", grantWifi(alice, 0).Remark, client.Remark{})
		alice.Crash()
		w.Settle(time.Minute)
		Equal(w, "what can be asked", server.Ask(alice, "").Available, []client.Askable{{Name: "wifi", Tier: 1}})
		answer := server.Ask(alice, "wifi")
		Equal(w, "the answer", []any{answer.Value, answer.Tier}, []any{wifiPassword, protocol.TierOpen})
		Equal(w, "an offer", alice.Share(server, "wifi").State, protocol.Delivered)
		Equal(w, "a text", alice.Write(server, "Join with "+wifiPassword).State, protocol.Delivered)
		own := client.SendRequest{Peer: "server", Text: "It is " + wifiPassword}
		AsPrincipal(alice, client.Send, own)
		items := server.Inbox()
		Equal(w, "the principal's words are still signed", items[len(items)-1].Authored, true)
		for _, n := range []*Node{alice, server} {
			Equal(w, n.Name+" stores it in the clear", bytes.Contains(n.Copy(), []byte(wifiPassword)), false)
			n.Bundle()
		}

		Equal(w, "another fact of the topic", server.Ask(alice, "alarm").State, client.Declined)
		Equal(w, "another peer", printer.Ask(alice, "wifi").State, client.Declined)
		Equal(w, "a text to another peer", alice.Write(printer, "Join with "+wifiPassword).State, protocol.Held)
		Equal(w, "a grant holds up its recipient", server.Write(printer, "Use "+wifiPassword).State, protocol.Delivered)

		alice.Keep("wifi", "a-new-password", 2, "household")
		Equal(w, "a later value", server.Ask(alice, "wifi").Value, "a-new-password")
		want := []client.FactGrant{{Fact: "wifi", Peer: "server"}}
		Equal(w, "the peer's", Do(alice, client.ShowPeer, client.PeerRequest{Peer: "server"}).Grants, want)
		Equal(w, "the fact's", Do(alice, client.Facts, client.FactsRequest{})[1].Grants, want)
		alice.Set(server, "level=0")
		Equal(w, "at level 0", Do(alice, client.Facts, client.FactsRequest{Peer: "server"}), []client.Fact{})
	})
}

// grantEnds has each way for a grant to end. Each leaves the fact and the peer as they were before it.
var grantEnds = map[string]func(w *World, alice, server *Node){
	"revoked": func(w *World, alice, _ *Node) {
		revoked := Do(alice, client.RevokeFact, client.RevokeFactRequest{Name: "wifi", Peer: "server"})
		Equal(w, "withdrawn", revoked.Withdrawn, 2)
	},
	"expired": func(w *World, alice, _ *Node) {
		w.Settle(2 * time.Hour)
		logged := func(e client.LogEntry) bool { return e.Text == `The grant of "wifi" to server has ended.` }
		Equal(w, "its end is logged", slices.ContainsFunc(alice.Entries(), logged), true)
	},
	"expired while the daemon was down": func(w *World, alice, server *Node) {
		alice.Stop()
		server.Start()
		w.Settle(2 * time.Hour)
		alice.Start()
	},
	"the fact removed": func(_ *World, alice, _ *Node) {
		Do(alice, client.RemoveFact, client.FactRequest{Name: "wifi"})
		alice.Keep("wifi", wifiPassword, 2, "household")
	},
	"moved to Tier 3": func(_ *World, alice, _ *Node) {
		alice.Move("wifi", 3)
		alice.Move("wifi", 2)
	},
	"set at Tier 4": func(_ *World, alice, _ *Node) {
		alice.Keep("wifi", wifiPassword, 4, "household")
		alice.Move("wifi", 2)
	},
	"the peer removed": func(w *World, alice, server *Node) {
		Do(alice, client.RemovePeer, client.PeerRequest{Peer: "server"})
		server.Start()
		w.Pair(alice, "infrastructure", server, "infrastructure")
	},
}

func TestAGrantEndsForGoodAndWithdrawsWhatIsQueued(t *testing.T) {
	for name, end := range grantEnds {
		t.Run(name, func(t *testing.T) {
			Run(t, 0, func(w *World) {
				alice, server := withServer(w)
				grantWifi(alice, time.Hour)
				server.Stop()
				Equal(w, "an offer", alice.Share(server, "wifi").State, protocol.Queued)
				alice.Send(server, "Join with "+wifiPassword)

				end(w, alice, server)
				if server.Daemon == nil {
					server.Start()
				}
				w.Settle(10 * time.Minute)
				Equal(w, "what arrived", server.Texts(), nil)
				Equal(w, "asking", server.Ask(alice, "wifi").State, client.Declined)
				Equal(w, "writing", alice.Write(server, "Join with "+wifiPassword).State, protocol.Held)
				Equal(w, "the grants", Do(alice, client.Facts, client.FactsRequest{})[0].Grants, nil)
				alice.Bundle()
			})
		})
	}
}

func TestAGrantThatIsRenewedOutlivesItsFirstEnd(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, server := withServer(w)
		grantWifi(alice, time.Hour)
		grantWifi(alice, 0)
		w.Settle(2 * time.Hour)
		Equal(w, "the answer", server.Ask(alice, "wifi").Value, wifiPassword)
	})
}

func TestAGrantThatWasCopiedInTheStoreGrantsNothing(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, server := withServer(w)
		alice.Keep("alarm", "green-heron-17", 2, "household")
		grantWifi(alice, 0)
		alice.Edit(func(tx *store.Tx) {
			grants, id := store.Table{Name: "grants"}, server.ID()
			row := bytes.Clone(tx.Get(grants, append([]byte("wifi\x00"), id[:]...)))
			Equal(w, "there is a row", row != nil, true)
			tx.Put(grants, append([]byte("alarm\x00"), id[:]...), row)
		})
		alice.Start()
		w.Settle(time.Minute)
		Equal(w, "the answer", server.Ask(alice, "alarm").State, client.Declined)
	})
}

func TestNeitherSidePostsAGrantedValue(t *testing.T) {
	for name, give := range map[string]func(alice, server *Node){
		"asked for": func(alice, server *Node) {
			server.Ask(alice, "wifi")
			server.Write(alice, "I have joined with "+wifiPassword)
		},
		"offered": func(alice, server *Node) {
			alice.Share(server, "wifi")
			server.Write(alice, "I have joined with "+wifiPassword)
		},
		"written": func(alice, server *Node) {
			reply := client.SendRequest{Peer: "alice", Text: "I have joined with " + wifiPassword}
			reply.ReplyTo = alice.Write(server, "Join with "+wifiPassword).ID
			Do(server, client.Send, reply)
		},
	} {
		t.Run(name, func(t *testing.T) {
			runChat(t, func(c chat) {
				alice, server := withServer(c.World)
				c.setUp(alice, hookAccess, "", "server")
				c.setUp(server, hookAccess, "", "alice")
				grantWifi(alice, 0)
				give(alice, server)
				c.Settle(aWhile)
				server.Write(alice, "All is well")
				posted := c.text(discordtest.Channel)
				c.holds(posted, "All is well")
				Equal(c.World, "the value is in "+posted, strings.Contains(posted, "otter"), false)
			})
		})
	}
}

func TestARefusedOfferSaysWhatIsTrueToOurSideAlone(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, server := withServer(w)
		carol := w.Add("carol")
		w.Pair(alice, "friend", carol, "friend")
		alice.Keep("passport", "X4471902", 3, "")
		alice.Keep("diagnosis", "glaucoma", 4, "")
		heard := len(server.Entries()) + len(carol.Entries())
		for _, c := range []struct {
			to         *Node
			name, says string
			next       protocol.Step
		}{
			{server, "wifi", "takes level 2, and server is at level 1", protocol.GrantFact},
			{carol, "wifi", "its topic, household, is not among", protocol.GrantFact},
			{carol, "passport", "tier3=never", protocol.ChangePeer},
			{carol, "diagnosis", "is Tier 4", ""},
			{carol, "shoe size", "there is no fact", protocol.SeeFacts},
		} {
			sent := alice.Share(c.to, c.name)
			if sent.State != protocol.Rejected || !strings.Contains(sent.Detail, c.says) || sent.Next.Step != c.next {
				t.Errorf("offering %s to %s: %+v", c.name, c.to.Name, sent)
			}
		}
		Equal(w, "the peers' entries", len(server.Entries())+len(carol.Entries()), heard)
	})
}

func TestASettingThatChangesNothingSaysWhy(t *testing.T) {
	all := []int{0, 1, 2, 3}
	for _, c := range []struct {
		ours, theirs            []int
		theyCallUs, set, remark string
	}{
		{all, []int{1}, "spouse", "level=2", "it declares only the layers [1]"},
		{[]int{1}, all, "spouse", "level=2", "your own agent declares only"},
		{all, all, "infrastructure", "level=2", "allows no more on their side"},
		{all, all, "spouse", "level=2", "that takes topics"},
		{all, all, "spouse", "topics=household", "you have set level=1"},
		{all, all, "spouse", "level=2 topics=household", ""},
		{all, []int{1}, "spouse", "stop=pause", ""},
	} {
		Run(t, 0, func(w *World) {
			alice, server := w.Add("alice", c.ours...), w.Add("server", c.theirs...)
			w.Pair(alice, "infrastructure", server, c.theyCallUs)
			got := alice.Set(server, strings.Fields(c.set)...).Remark
			if !strings.Contains(got.Text, c.remark) || (got.Next.Step == protocol.GrantToPeer) != (c.remark != "") {
				t.Errorf("%+v: the remark is %+v", c, got)
			}
		})
	}
}

func TestNamesThatLookAlikeAreOneName(t *testing.T) {
	const surname, coder = "نام\u200cخانوادگی", "👩\u200d💻 ❤\ufe0f"
	Run(t, 0, func(w *World) {
		alice, bob, impostor := w.Add("alice"), w.Add("bob"), w.Add("b\u200cob\ufe0f")
		w.Pair(alice, "spouse", bob, "spouse")
		w.Pair(alice, "friend", impostor, "friend")
		Equal(w, "who bob is", Do(alice, client.ShowPeer, client.PeerRequest{Peer: impostor.Name}).AgentID, bob.ID())

		for _, name := range []string{surname, coder} {
			alice.Keep(name, "the value of it", 1, "")
			Equal(w, "asking by "+name, bob.Ask(alice, name).Value, "the value of it")
			Equal(w, "what is replaced", alice.Keep(protocol.Visible(name), "another", 1, "").Before.Name, name)
		}
	})
}
