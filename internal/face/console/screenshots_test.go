package console_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"agentd/client"
	"agentd/identity"
	. "agentd/internal/testkit/daemontest"
)

var screenshots = flag.String("screenshots", "", "save a picture of every page in this `directory`")

// TestEveryPageFits also takes the pictures by which the design is judged.
func TestEveryPageFits(t *testing.T) {
	b := openBrowser(t)
	alice, bob := b.household()
	address := b.serve(alice)
	b.do(chromedp.Navigate(address))
	b.look("login")
	b.logIn(address)
	inside := strings.TrimSuffix(evaluate[string](b, "location.href"), "conversations")
	pages := strings.Fields(
		"conversations tickets peers vault calendar emergencies log safety import fact?name=passport entry?index=14",
	)
	pages = append(pages, "peer?id="+bob.ID().String(), "vault?peer="+bob.ID().String(), "ticket?id=gone")
	for _, ticket := range Do(alice, client.Tickets, client.None{}) {
		pages = append(pages, "ticket?id="+ticket.ID.String())
	}
	for i, page := range pages {
		b.do(chromedp.Navigate(inside + page))
		name, _, _ := strings.Cut(page, "?")
		b.look(fmt.Sprintf("%02d-%s", i, name))
	}
	b.do(chromedp.Navigate(inside + "peers"))
	b.write("invite-as", "Friend")
	b.press("#invite")
	b.look("invite")
	bob.Stop()
	AsPrincipal(
		alice,
		client.Send,
		client.SendRequest{Peer: bob.Name, Text: "Could you pick up the tickets on the way?"},
	)
	b.press("#halt")
	b.look("resume")
}

// look checks the page at both widths, and saves it in both colour schemes.
func (b *browser) look(name string) {
	b.T.Helper()
	for _, width := range []int64{360, 1200} {
		b.do(chromedp.EmulateViewport(width, 800))
		if !evaluate[bool](b, `{
			scrollTo(0, 1e6);
			const halt = document.getElementById("halt").getBoundingClientRect();
			scrollTo(0, 0);
			halt.top >= 0 && halt.right <= innerWidth && document.documentElement.scrollWidth <= innerWidth
		}`) {
			b.T.Errorf("at %d pixels, %s is too wide or its halt button is out of view", width, name)
		}
		if *screenshots == "" {
			continue
		}
		for _, scheme := range []string{"light", "dark"} {
			_, err := chromedp.Call(
				b.ctx,
				emulation.SetEmulatedMedia,
				emulation.SetEmulatedMediaParams{
					Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
				},
			)
			b.Check(err)
			png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			b.Check(err)
			b.Check(
				os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), png, 0o600),
			)
		}
	}
}

// household returns Alice's agent with something on every page, and Bob's.
func (b *browser) household() (alice, bob *Node) {
	add := func(principal, agent string) *Node {
		return b.AddFor(identity.NewPrincipal(principal, identity.NewSeed()), agent)
	}
	alice, bob = add("Alice", "alice-agent"), add("Bob", "bob-agent")
	carol, wait := add("Carol", "carol-agent"), client.In(15*time.Second)
	for _, peer := range []struct {
		*Node
		template string
	}{{bob, "spouse"}, {carol, "housemate"}} {
		Do(
			peer.Node,
			client.Join,
			client.JoinRequest{
				Code:     Do(alice, client.Invite, client.InviteRequest{Template: peer.template}).Code,
				Template: peer.template,
			},
		)
	}
	alice.Keep("favourite-restaurant", "The Olive Tree", 1, "")
	alice.Keep("school-pickup", "15:20 at the side gate", 2, "children")
	alice.Keep("passport", "X4471902", 3, "")
	alice.Keep("allergy", "penicillin", 4, "", "medical")
	alice.Keep("diagnosis", "early glaucoma", 4, "")
	work, err := client.ReadCalendar("Work", strings.NewReader(workCalendar))
	b.Check(err)
	Do(alice, client.AddCalendar, work)

	carol.Deliver(alice, "https://example.org/"+strings.Repeat("long", 40)+" <b>urgent</b> \u202etxt.exe")
	Do(
		bob,
		client.Claim,
		client.EmergencyRequest{
			Peer:      alice.Name,
			Condition: "medical",
			Reason:    "Alice fell off her bike, and the nurse asks about allergies.",
			Wait:      wait,
		},
	)
	Do(
		bob,
		client.Schedule,
		client.ScheduleRequest{
			Peers:   []string{alice.Name},
			For:     client.In(2 * time.Hour),
			Between: "18:00-22:00",
			Title:   "Dinner",
			Wait:    wait,
		},
	)
	Do(
		bob,
		client.Ask,
		client.AskRequest{
			Peer:    alice.Name,
			Name:    "passport",
			Purpose: "To book the ferry to Dublin for the two of you.",
			Wait:    wait,
		},
	)
	carol.Deliver(alice, "Can the plumber come on Friday morning?")
	alice.Deliver(carol, "Alice works from home on Friday, so that suits her.")
	bob.Deliver(alice, "There is a ferry on the 14th. Shall I hold two seats?")
	AsPrincipal(
		alice,
		client.Send,
		client.SendRequest{
			Peer:        bob.Name,
			Text:        "Yes please, by the window if there are any.",
			SendOptions: client.SendOptions{Wait: wait},
		},
	)
	bob.Deliver(alice, "Two window seats are held until tomorrow at noon.")
	Do(
		alice,
		client.Send,
		client.SendRequest{Peer: carol.Name, Text: "Alice cannot drive at night, because of her early glaucoma."},
	)
	return alice, bob
}
