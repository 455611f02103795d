package daemon_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
	"agentd/safetystop"
)

// A decision is how one act is shown, changed under the principal's hand, and done.
type decision struct {
	show   func() client.Version
	change func()
	act    func(client.Version) error
}

func deciding[In, Out any](w *World, n *Node, op client.Op[In, Out], in In) func(client.Version) error {
	return func(shown client.Version) error {
		_, err := op.Decide(w.T.Context(), n.Principal(), shown, in)
		return err
	}
}

func onTicket(alice, bob *Node) (d decision, id string) {
	alice.Keep("diagnosis", "glaucoma", 4, "")
	id = alice.Write(bob, "It is glaucoma").ID.String()
	d.show = func() client.Version { return Do(alice, client.ShowTicket, client.TicketRequest{ID: id}).Version }
	d.change = func() { alice.Move("diagnosis", 3) }
	return d, id
}

func onFact(alice *Node, act func(client.Version) error) decision {
	alice.Keep("wifi", "purple-otter", 1, "")
	show := func() client.Version { return AsPrincipal(alice, client.Facts, client.FactsRequest{})[0].Version }
	return decision{show, func() { alice.Keep("wifi", "another value", 1, "") }, act}
}

func onGrant(alice *Node, act func(client.Version) error) decision {
	alice.Keep("wifi", "purple-otter", 2, "business")
	Do(alice, client.GrantFact, client.GrantFactRequest{Name: "wifi", Peer: "bob"})
	show := func() client.Version { return AsPrincipal(alice, client.Facts, client.FactsRequest{})[0].Version }
	return decision{show, func() { alice.Keep("wifi", "another value", 2, "business") }, act}
}

func onPeer(alice, bob *Node, act func(client.Version) error) decision {
	show := func() client.Version {
		return AsPrincipal(alice, client.ShowPeer, client.PeerRequest{Peer: "bob"}).Version
	}
	return decision{show, func() { alice.Set(bob, "topics=household") }, act}
}

// decisions has a row for each operation that declares what shows it.
var decisions = map[string]func(w *World, alice, bob *Node) decision{
	client.Approve.Name: func(w *World, alice, bob *Node) decision {
		d, id := onTicket(alice, bob)
		d.act = deciding(w, alice, client.Approve, client.ApproveRequest{ID: id})
		return d
	},
	client.Deny.Name: func(w *World, alice, bob *Node) decision {
		d, id := onTicket(alice, bob)
		d.act = deciding(w, alice, client.Deny, client.TicketRequest{ID: id})
		return d
	},
	client.SetFact.Name: func(w *World, alice, _ *Node) decision {
		return onFact(alice, deciding(w, alice, client.SetFact, client.SetFactRequest{Name: "WIFI", Value: "a third"}))
	},
	client.ChangeFact.Name: func(w *World, alice, _ *Node) decision {
		return onFact(alice, deciding(w, alice, client.ChangeFact, client.ChangeFactRequest{Name: "wifi", Tier: 3}))
	},
	client.RemoveFact.Name: func(w *World, alice, _ *Node) decision {
		return onFact(alice, deciding(w, alice, client.RemoveFact, client.FactRequest{Name: "wifi"}))
	},
	client.GrantFact.Name: func(w *World, alice, _ *Node) decision {
		return onGrant(alice, deciding(w, alice, client.GrantFact, client.GrantFactRequest{Name: "wifi", Peer: "bob"}))
	},
	client.RevokeFact.Name: func(w *World, alice, _ *Node) decision {
		return onGrant(
			alice,
			deciding(w, alice, client.RevokeFact, client.RevokeFactRequest{Name: "wifi", Peer: "bob"}),
		)
	},
	client.Import.Name: onImport,
	client.SetPeer.Name: func(w *World, alice, bob *Node) decision {
		r := client.SetPeerRequest{Peer: "bob", Settings: []string{"topics=finance"}}
		return onPeer(alice, bob, deciding(w, alice, client.SetPeer, r))
	},
	client.RemovePeer.Name: func(w *World, alice, bob *Node) decision {
		return onPeer(alice, bob, deciding(w, alice, client.RemovePeer, client.PeerRequest{Peer: "bob"}))
	},
	client.Resume.Name: func(w *World, alice, _ *Node) decision {
		Do(alice, client.Halt, client.StopRequest{})
		return decision{
			show:   func() client.Version { return Do(alice, client.ShowResume, client.None{}).Version },
			change: func() { AsPrincipal(alice, client.Send, client.SendRequest{Peer: "bob", Text: "my own words"}) },
			act:    deciding(w, alice, client.Resume, client.ResumeRequest{Drop: true}),
		}
	},
	client.SetBudget.Name: func(w *World, alice, _ *Node) decision {
		return decision{
			show:   func() client.Version { return AsPrincipal(alice, client.GetBudget, client.None{}).Version },
			change: func() { Do(alice, client.SetBudget, client.BudgetRequest{Mode: "strict"}) },
			act:    deciding(w, alice, client.SetBudget, client.BudgetRequest{Mode: "off"}),
		}
	},
	client.SetHours.Name: func(w *World, alice, _ *Node) decision {
		return decision{
			show:   func() client.Version { return AsPrincipal(alice, client.GetCalendars, client.None{}).Version },
			change: func() { Do(alice, client.SetHours, client.HoursRequest{Hours: []string{"off"}}) },
			act:    deciding(w, alice, client.SetHours, client.HoursRequest{Hours: []string{"09:00-17:00"}}),
		}
	},
	client.RemoveCalendar.Name: func(w *World, alice, _ *Node) decision {
		addCalendar(w, alice, 9)
		only := func() client.Calendar { return AsPrincipal(alice, client.GetCalendars, client.None{}).Calendars[0] }
		return decision{
			show:   func() client.Version { return only().Version },
			change: func() { addCalendar(w, alice, 10) },
			act:    deciding(w, alice, client.RemoveCalendar, client.NameRequest{Name: only().Name}),
		}
	},
}

// showNothingFirst gives, for every other principal act, why it takes no version.
var showNothingFirst = map[string]string{
	"it is given the whole new value, and no face fills that in from an earlier state": `calendar.add clearance
		topic.add template.add skills.set role.set route.set evaluator.set wake.set wake.quiet backup.daily log.retain
		discord.setup discord.peers discord.link hub.join invite join passphrase`,
	"only a command does it, by a name that the principal types": `template.remove wake.remove vault.forget
		peer.renew log.erase discord.off discord.test hub.leave rotate shutdown principal.export`,
	"what it is given can mean only the one thing that was shown, which never changes": "pair invite.cancel",
	"it only reads": "ticket.show registry evaluator log.export unlock.check vault.import.plan vault.export",
}

func TestEveryPrincipalActTakesAVersionOrSaysWhyNot(t *testing.T) {
	var exempt []string
	for _, names := range showNothingFirst {
		exempt = append(exempt, strings.Fields(names)...)
	}
	for _, op := range client.Specs() {
		listed := slices.Contains(exempt, op.Name)
		if want := op.Role == client.Principal && op.ShownBy == ""; listed != want {
			t.Errorf("%s must either declare what shows it, or be in showNothingFirst", op.Name)
		}
		if (decisions[op.Name] != nil) != (op.ShownBy != "") {
			t.Errorf("%s needs both a row in decisions and to declare what shows it", op.Name)
		}
	}
}

func TestAnActDoesNothingOnceWhatWasShownHasChanged(t *testing.T) {
	for name, row := range decisions {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			Run(t, 0, func(w *World) {
				alice, bob := w.Couple()
				d := row(w, alice, bob)
				old := d.show()
				d.change()
				entries, current := len(alice.Entries()), d.show()
				w.Fails(d.act(old), protocol.Stale, "nothing was done")
				Equal(w, "the length of the log", len(alice.Entries()), entries)
				Equal(w, "the version", d.show(), current)
				w.Check(d.act(current))
				Equal(w, "the act is in the log", len(alice.Entries()) > entries, true)
			})
		})
	}
}

func TestAVersionTeachesTheAgentNothing(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		budget := func(n *Node) client.Version { return AsPrincipal(n, client.GetBudget, client.None{}).Version }
		Equal(w, "two daemons name one state alike", budget(alice) == budget(bob), false)
		alice.Keep("pin", "7391", 4, "")
		Equal(w, "the agent's version of a fact", Do(alice, client.Facts, client.FactsRequest{})[0].Version, "")
	})
}

func TestApprovingLowersOnlyTheFactsThatTheTicketNames(t *testing.T) {
	for _, c := range []struct {
		setting string
		offered protocol.Tier
		named   []string
		tiers   []protocol.Tier
	}{
		{"topics=none", 3, []string{"diagnosis"}, []protocol.Tier{1, 2}},
		{"level=1", 1, []string{"diagnosis", "wifi"}, []protocol.Tier{1, 1}},
	} {
		Run(t, 0, func(w *World) {
			alice, bob := w.Couple()
			alice.Set(bob, c.setting)
			alice.Keep("diagnosis", "glaucoma", 4, "")
			alice.Keep("wifi", "purple-otter", 2, "household")
			id := alice.Write(bob, "purple-otter and glaucoma").ID.String()
			shown := Do(alice, client.ShowTicket, client.TicketRequest{ID: id})
			Equal(w, "the offer", shown.LowerTo, c.offered)
			Equal(w, "the facts in it", slices.Sorted(slices.Values(shown.Lowers)), c.named)
			_, offer, _ := strings.Cut(shown.Approving, "or move")
			for _, name := range []string{"diagnosis", "wifi"} {
				Equal(w, "its words name "+name, strings.Contains(offer, name), slices.Contains(c.named, name))
			}
			Equal(
				w,
				"lowered",
				Do(alice, client.Approve, client.ApproveRequest{ID: id, LowerTo: 1}).Lowered,
				shown.Lowers,
			)
			facts := Do(alice, client.Facts, client.FactsRequest{})
			Equal(w, "the tiers", []protocol.Tier{facts[0].Tier, facts[1].Tier}, c.tiers)
		})
	}
}

func TestAnApprovalWithNoVersionGoesByWhatWasLastRead(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		Do(alice, client.Schedule, anHourWith("bob"))
		Do(bob, client.ShowTicket, client.TicketRequest{ID: bob.Ticket().String()})
		addCalendar(w, alice, 9)
		addCalendar(w, bob, 9)

		w.Fails(alice.Approve(alice.Ticket()), protocol.Stale, "a warning to read first")
		w.Fails(bob.Approve(bob.Ticket()), protocol.Stale, "has changed")
		shown := Do(bob, client.ShowTicket, client.TicketRequest{ID: bob.Ticket().String()})
		Equal(w, "the ticket warns", strings.Contains(shown.Warning, "09:00 to"), true)
		w.Check(bob.Approve(bob.Ticket()))
	})
}

func TestWhatWasLastReadOutlastsARestart(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		d, _ := onTicket(alice, bob)
		d.show()
		d.change()
		alice.Stop()
		alice.Start()
		w.Fails(alice.Approve(alice.Ticket()), protocol.Stale, "has changed")
		d.show()
		alice.Stop()
		alice.Start()
		w.Check(alice.Approve(alice.Ticket()))
	})
}

func TestDiscordPostsATicketAgainThatHasChanged(t *testing.T) {
	runChat(t, func(c chat) {
		alice, bob := c.Couple()
		c.setUp(alice, botAccess, aliceAccount, "bob")
		Do(bob, client.Schedule, anHourWith("alice"))
		old := c.lastDirect()
		addCalendar(c.World, alice, 9)
		c.click(aliceAccount, old.Buttons[0], "Nothing was done")
		again := c.lastDirect()
		c.holds(again.Content, "clashes with your calendar")
		Equal(c.World, "the open tickets", len(alice.Tickets()), 1)
		c.click(aliceAccount, again.Buttons[0], "Approved")
	})
}

func TestAnApprovalSaysThatThePeerRejectedTheMessage(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("passport", "X4471902", 3, "")
		id := alice.Share(bob, "passport").ID.String()
		alice.Stop()
		bob.Set(alice, "level=1") // and alice's daemon has yet to hear of it
		bob.Stop()
		alice.Start()
		principal, answer := alice.Principal(), make(chan client.Decided)
		go func() {
			r := client.ApproveRequest{ID: id, Wait: client.In(time.Hour)}
			decided, _ := client.Approve.Call(w.T.Context(), principal, r)
			answer <- decided
		}()
		w.Settle(time.Second)
		bob.Start()
		decided := <-answer
		Equal(w, fmt.Sprintf("%+v is unsent", decided.Message), decided.Unsent(), true)
	})
}

func TestANewPassphraseLocksEveryOtherConnection(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice := w.Add("alice")
		alice.Keep("diagnosis", "glaucoma", 4, "")
		other := alice.Daemon.Connect()
		read := func(passphrase string) error {
			if passphrase != "" {
				_, err := client.Unlock.Call(w.T.Context(), other, client.UnlockRequest{Passphrase: passphrase})
				w.Check(err)
			}
			_, err := client.GetFact.Call(w.T.Context(), other, client.FactRequest{Name: "diagnosis"})
			return err
		}
		w.Check(read(Passphrase))
		Do(alice, client.SetPassphrase, client.PassphraseRequest{Passphrase: "another long passphrase"})
		w.Fails(read(""), protocol.Refused, "Tier 4")
		Do(alice, client.CheckLogin, client.None{})
		w.Check(read("another long passphrase"))
	})
}

func TestASpareInviteNeverWidensOrRestores(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		invite := func() client.Invitation { return Do(alice, client.Invite, client.InviteRequest{Template: "spouse"}) }
		join := func(n *Node, i client.Invitation) error {
			defer w.Settle(time.Second)
			_, err := Try(n, client.Join, client.JoinRequest{Code: i.Code, Template: "spouse"})
			return err
		}
		alerted := func(words string) {
			t.Helper()
			said := func(a client.Alert) bool { return strings.Contains(a.Text, words) }
			Equal(w, "an alert says "+words, slices.ContainsFunc(alice.Status().Alerts, said), true)
		}
		first, second := invite(), invite()
		narrowed := alice.Set(bob, "topics=none", "tier3=never").Settings
		w.Check(join(bob, first))
		Equal(w, "the settings", Do(alice, client.ShowPeer, client.PeerRequest{Peer: "bob"}).Settings, narrowed)
		alerted("Its settings stay")

		Do(alice, client.RemovePeer, client.PeerRequest{Peer: "bob"})
		w.Fails(join(bob, second), protocol.Refused, "used")
		Equal(w, "the peers", alice.Status().Peers, 0)
		alerted("whom you removed")

		open := []client.OpenInvite{{ID: second.ID, Template: "spouse", Expires: second.Expires}}
		Equal(w, "the open invites", Do(alice, client.Invites, client.None{}), open)
		Do(alice, client.CancelInvite, client.CancelInviteRequest{ID: strings.ToUpper(second.ID)})
		w.Fails(join(w.Add("carol"), second), protocol.Refused, "invite")
		Equal(w, "the invites left", len(Do(alice, client.Invites, client.None{})), 0)

		w.Check(join(bob, invite()))
		alerted("paired again")
	})
}

func TestAStopOnAHaltedAgentChangesNeitherItsStateNorItsReason(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		Do(alice, client.Halt, client.StopRequest{Why: "privacy", Note: "it quoted my diary"})
		Do(alice, client.Halt, client.StopRequest{Note: "pressed again"})
		stops := alice.Status().Stops
		Equal(w, "the reason", []string{string(stops[0].Why), stops[0].Note}, []string{"privacy", "it quoted my diary"})
		logged := AsPrincipal(alice, client.Log, client.LogRequest{Limit: 1}).Entries[0].Text
		Equal(w, "the log has the second", strings.Contains(logged, "pressed again"), true)
		Equal(w, "after a pause", Do(alice, client.Pause, client.PauseRequest{})[0].State, safetystop.Halted)

		ofAlice := client.StopRequest{Peer: "alice", Wait: Patience}
		pause := client.PauseRequest{StopRequest: ofAlice}
		Equal(w, "what a peer learns of another's halt", Do(bob, client.Pause, pause)[0].State, safetystop.Paused)
		Do(bob, client.Halt, ofAlice)
		Equal(w, "and of its own", Do(bob, client.Pause, pause)[0].State, safetystop.Halted)
	})
}
