package console_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/safetystop"
)

func TestAPrincipalsDayInChromium(t *testing.T) {
	b := openBrowser(t)
	alice, bob, carol := b.Add("alice"), b.Add("bob"), b.Add("carol")
	address, patience := b.serve(alice), client.In(15*time.Second)
	state := func() safetystop.State { return Do(alice, client.GetStatus, client.None{}).State }
	b.logIn(address)

	// She pairs both ways.
	b.press(`.menu [href=peers]`)
	b.write("invite-as", "Spouse")
	b.press("#invite")
	Do(bob, client.Join, client.JoinRequest{Code: b.text("#code"), Template: "spouse"})
	b.await("#peers", "Acts for BOB")
	b.do(
		chromedp.SetValue(
			chromedp.CSS("[name=code]"),
			Do(carol, client.Invite, client.InviteRequest{Template: "friend"}).Code,
		),
	)
	b.write("join-as", "Friend")
	b.press("#join")
	Equal(
		b.World,
		"the safety number",
		strings.TrimSpace(b.text("#safety-number")),
		Do(carol, client.ShowPeer, client.PeerRequest{Peer: "alice"}).SafetyNumber,
	)

	// She adds a fact, and approves the request for it when that appears.
	b.press(`.menu [href=vault]`)
	b.write("name", "passport")
	b.write("value", "X4471902")
	b.do(chromedp.Click(chromedp.CSS(`[name=tier][value="3"]`)))
	b.press("#add-fact")
	b.press(`.menu [href=tickets]`)
	Do(
		bob,
		client.Ask,
		client.AskRequest{Peer: "alice", Name: "passport", Purpose: "to book the ferry", Wait: patience},
	)
	b.await("#tickets", "passport")
	b.press("#tickets a")
	b.press("#approve")
	for released := false; !released; b.Check(b.ctx.Err()) {
		for _, item := range Do(bob, client.Inbox, client.InboxRequest{Wait: patience}) {
			released = released || item.Facts["passport"] == "X4471902"
			bob.Ack(item.ID)
		}
	}

	// A message appears as text, while she goes on typing.
	b.press(`.menu [href=conversations]`)
	b.write("text", "Half a th")
	bob.Deliver(alice, `<img src="x"> Ferry booked`)
	b.await("#thread", `<img src="x"> Ferry booked`)
	b.do(chromedp.KeyEvent("ought"))
	b.write("to", "bob")
	b.press("#send")
	b.await("#thread", "Half a thought")

	// She halts with no login, and resumes with one.
	b.press("#log-out")
	b.press("#halt")
	Equal(b.World, "the state", state(), safetystop.Halted)
	b.logIn(address)
	b.press("#stopped a")
	b.press("#resume")
	Equal(b.World, "the state", state(), safetystop.Running)
	Do(bob, client.Halt, client.StopRequest{Peer: "alice"})
	b.await("#state", "Halted")
}
