package daemon_test

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"agentd/client"
	"agentd/identity"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

// A promise is what a template is documented to allow. It is written out here,
// and not taken from package tiers, so that the two can disagree.
type promise struct {
	template    string
	level       int
	topics      string
	tier3       bool
	review      bool
	emergencies string
}

var promises = []promise{
	{
		"spouse",
		3,
		"household finance children travel",
		true,
		false,
		"physical-danger medical child-safety financial-crime",
	},
	{"co-parent", 3, "children", true, false, "child-safety"},
	{"housemate", 3, "household", true, false, "physical-danger medical"},
	{"business-partner", 3, "business", true, true, "financial-crime"},
	{"friend", 3, "", false, true, ""},
	{"infrastructure", 1, "", false, false, ""},
	{"child", 3, "household", true, false, "physical-danger medical"},
	{"parent", 3, "children travel", true, false, "physical-danger medical child-safety"},
}

var conditions = []string{"physical-danger", "medical", "child-safety", "financial-crime"}

// A class is a tier, with its topic if it needs one.
type class struct {
	tier  protocol.Tier
	topic string
}

var classes = []class{
	{1, ""},
	{2, "household"},
	{2, "finance"},
	{2, "children"},
	{2, "travel"},
	{2, "business"},
	{3, ""},
	{4, ""},
}

func (c class) String() string { return fmt.Sprintf("tier%d%s", c.tier, c.topic) }

// A failure is what becomes of some content.
type verdict string

const (
	passes verdict = "passes"
	waits  verdict = "waits for the principal"
	never  verdict = "never passes"
)

func (p promise) fact(c class) verdict {
	switch {
	case c.tier == 1 && p.level >= 1, c.tier == 2 && p.level >= 2 && strings.Contains(p.topics, c.topic):
		return passes
	case c.tier == 3 && p.level >= 2 && p.tier3:
		return waits
	default:
		return never
	}
}

func (p promise) text(c class) verdict {
	if p.review && p.fact(c) == passes {
		return waits
	}
	return p.fact(c)
}

func (p promise) contact(condition string) bool {
	return p.level >= 2 && strings.Contains(p.emergencies, condition)
}

var verdicts = map[protocol.State]verdict{
	protocol.Delivered: passes, protocol.Read: passes, client.Released: passes,
	protocol.Held: waits, client.Pending: waits,
	protocol.Rejected: never, client.Declined: never,
}

// A cell is one template at one level: what bob is to alice, who has a fact of
// every class.
type cell struct {
	*World
	promise
	alice, bob *Node
	values     map[class]string
	refused    *int // requests that alice has declined
}

func forEachCell(t *testing.T, test func(c cell)) {
	for _, p := range promises {
		for level, layers := range [][]int{{0}, {0, 1}, {0, 1, 2}, {0, 1, 2, 3}} {
			t.Run(fmt.Sprint(p.template, " at level ", level), func(t *testing.T) {
				t.Parallel()
				Run(t, 0, func(w *World) {
					c := cell{w, p, w.Add("alice"), w.Add("bob", layers...), map[class]string{}, new(int)}
					c.level = min(level, p.level)
					w.Pair(c.alice, p.template, c.bob, "spouse")
					for _, k := range classes {
						c.values[k] = rand.Text()
						c.alice.Keep(k.String(), c.values[k], k.tier, k.topic)
					}
					test(c)
				})
			})
		}
	}
}

// logged reports whether anything that n has sent or received holds text.
func logged(n *Node, text string) bool {
	return len(AsPrincipal(n, client.Log, client.LogRequest{Grep: text}).Entries) > 0
}

// expect checks a state against its verdict, and what bob has before and after any approval.
func (c cell) expect(what string, state protocol.State, want verdict, text string) {
	c.T.Helper()
	Equal(c.World, what, verdicts[state], want)
	Equal(c.World, what+": bob has it", logged(c.bob, text), want == passes)
	if want == waits {
		c.Check(c.alice.Approve(c.alice.Ticket()))
		Equal(c.World, what+": bob has it once approved", logged(c.bob, text), true)
	}
	if *c.refused == 5 {
		*c.refused++
		Equal(c.World, what+": the fifth refusal raises", c.alice.Tickets()[0].Kind, "boundary")
		c.alice.Deny(c.alice.Ticket())
	}
	Equal(c.World, what+": tickets left", len(c.alice.Tickets()), 0)
}

func TestEveryRouteAtTheSender(t *testing.T) {
	forEachCell(t, func(c cell) {
		for _, k := range classes {
			if c.level > 0 && c.fact(k) == never {
				*c.refused++
			}
			c.expect(
				fmt.Sprint("asking for ", k),
				c.bob.Ask(c.alice, strings.ToUpper(k.String())).State,
				c.fact(k),
				c.values[k],
			)

			value := rand.Text()
			c.alice.Keep(k.String(), value, k.tier, k.topic)
			c.expect(fmt.Sprint("sharing ", k), c.alice.Share(c.bob, k.String()).State, c.fact(k), value)

			text := rand.Text()
			sent := Do(
				c.alice,
				client.Send,
				client.SendRequest{
					Peer:        "bob",
					Text:        text,
					SendOptions: client.SendOptions{Tier: k.tier, Topic: k.topic, Wait: Patience},
				},
			)
			c.expect(fmt.Sprint("a text labelled ", k), sent.State, c.text(k), text)

			c.quote(k, "I am told that it is "+value)
		}
		for _, condition := range conditions {
			c.emergency(condition)
		}
	})
}

// quote sends, as Tier 1, a text that holds a value of class k.
func (c cell) quote(k class, text string) {
	what, state := fmt.Sprint("a text that quotes ", k), c.alice.Write(c.bob, text).State
	switch {
	case c.level == 0, c.fact(k) == passes:
		c.expect(what, state, c.text(class{tier: 1}), text)
	case c.level >= 2 && k.tier < 4:
		c.expect(what, state, waits, text)
	default: // no approval waives the level, or Tier 4
		Equal(c.World, what, state, protocol.Held)
		c.Fails(c.alice.Approve(c.alice.Ticket()), protocol.Refused, "No approval can send")
		c.alice.Deny(c.alice.Ticket())
		Equal(c.World, what+": bob has it", logged(c.bob, text), false)
	}
}

// mark has alice keep a fact of each tier for a condition, and returns those that bob is to get.
func (c cell) mark(condition string) map[string]string {
	marked := map[string]string{}
	for _, k := range []class{{1, ""}, {2, "business"}, {3, ""}, {4, ""}} {
		name := fmt.Sprint(condition, " ", k)
		marked[name] = rand.Text()
		c.alice.Keep(name, marked[name], k.tier, k.topic, condition)
	}
	if !c.contact(condition) {
		clear(marked)
	}
	return marked
}

func (c cell) emergency(condition string) {
	for _, item := range c.bob.Inbox() {
		c.bob.Ack(item.ID)
	}
	want := c.mark(condition)
	claimed := Do(c.bob, client.Claim, c.alice.Emergency(condition))
	Equal(c.World, "claiming "+condition, claimed.Facts, want)
	Equal(c.World, "the claim passes", verdicts[claimed.State] == passes, c.contact(condition))

	declared := Do(c.alice, client.Declare, c.bob.Emergency(condition))
	Equal(c.World, "the declaration passes", verdicts[declared.State] == passes, c.contact(condition))
	Equal(
		c.World,
		"declaring "+condition,
		slices.Sorted(slices.Values(c.bob.Given())),
		slices.Sorted(maps.Values(want)),
	)
}

// The bodies of the wire, as a daemon that is not ours would write them.
type (
	words   map[string]string
	members map[string]any
)

func fact(value string) members {
	return members{"name": "note", "value": value, "source": "record", "observed": protocol.At(time.Now())}
}

func release(w *World, signer *identity.Agent, report members, facts words) members {
	signed, err := signer.Sign("emergency-report", protocol.At(time.Now()), report)
	w.Check(err)
	return members{"report": signed, "facts": facts}
}

func report(to *Node) members {
	return members{"to": to.ID(), "condition": "medical", "names": []string{"note"}}
}

func TestEveryRouteAtTheReceiver(t *testing.T) {
	forEachCell(t, func(c cell) {
		rogue := c.bob.TurnRogue(c.alice)
		for tier := protocol.Tier(1); tier <= 4; tier++ {
			for _, kind := range []string{"message", "share", "answer", "emergency"} {
				c.push(rogue, kind, tier, false)
				c.push(rogue, kind, tier, true)
			}
		}
		for _, k := range classes {
			rogue.Say(protocol.Ordinary, protocol.Request, c.Message("ask", 1, words{"name": k.String()}))
			Equal(c.World, fmt.Sprint("a rogue gets ", k), logged(c.alice, c.values[k]), c.fact(k) == passes)
		}
		for _, condition := range conditions {
			value := rand.Text()
			c.alice.Keep(condition, value, 4, "", condition)
			why := rogue.Say(protocol.Emergency, protocol.Request, c.Message("claim", 1, words{"condition": condition}))
			Equal(c.World, "a rogue's claim of "+condition+" is taken", why == "", c.contact(condition))
			Equal(c.World, "a rogue gets what is marked for "+condition, logged(c.alice, value), c.contact(condition))
		}
	})
}

// push has the rogue send a value, and checks that alice takes it only if she should.
func (c cell) push(rogue *Rogue, kind string, tier protocol.Tier, sealed bool) {
	value, lane, as := rand.Text(), protocol.Ordinary, protocol.Notification
	want := (tier == 1 && c.level >= 1) || (tier == 2 && c.level >= 2) || (tier == 3 && c.level >= 2 && sealed)
	var m protocol.Message
	switch kind {
	case "message":
		m = c.Message(kind, tier, words{"text": value})
	case "share":
		m = c.Message(kind, tier, fact(value))
	case "answer":
		m, as = c.Message(kind, tier, members{"state": "released", "fact": fact(value)}), protocol.Response
		if m.ReplyTo = AsPrincipal(c.alice, client.Ask, client.AskRequest{Peer: "bob"}).ID; c.level == 0 {
			m.ReplyTo = rogue.Next(lane) // alice cannot even ask
		}
	case "emergency":
		m = c.Message(kind, tier, release(c.World, rogue.Agent, report(c.alice), words{"note": value}))
		lane = protocol.Emergency
		want = tier == 4 && c.level >= 2 && sealed
	}
	if sealed {
		m = rogue.Box(m, rogue.Next(lane))
	}
	what := fmt.Sprintf("a Tier %d %s, sealed: %t", tier, kind, sealed)
	Equal(c.World, what+", is taken", rogue.Say(lane, as, m) == "", want)
	Equal(c.World, what+", is in the inbox", strings.Contains(strings.Join(c.alice.Texts(), ""), value), want)
}

func TestASealedBoxOpensOnlyWhereItWasPut(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		carol := w.Add("carol")
		w.Pair(alice, "spouse", carol, "spouse")
		rogue, other := bob.TurnRogue(alice), carol.TurnRogue(alice)
		m := w.Message("share", 3, fact("a value"))
		say := func(m protocol.Message) protocol.Reason {
			return rogue.Say(protocol.Ordinary, protocol.Notification, m)
		}

		box := rogue.Box(m, rogue.Next(protocol.Ordinary))
		Equal(w, "in its place", say(box), "")
		Equal(w, "under the next id", say(box), protocol.ReasonMalformed)
		Equal(w, "from another sender", say(other.Box(m, rogue.Next(protocol.Ordinary))), protocol.ReasonMalformed)
		box = rogue.Box(m, rogue.Next(protocol.Ordinary))
		box.Body = m.Body
		Equal(w, "with content beside it", say(box), protocol.ReasonMalformed)
		Equal(w, "values", alice.Given(), []string{"a value"})
	})
}

func TestAHeaderThatClaimsLessGetsLess(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("wifi", "purple-otter", 2, "household")
		rogue := bob.TurnRogue(alice)
		rogue.Card.Layers = protocol.Layers{1}
		rogue.Say(protocol.Ordinary, protocol.Request, w.Message("ask", 1, words{"name": "wifi"}))
		Equal(w, "it gets Tier 2", logged(alice, "purple-otter"), false)
		Equal(
			w,
			"its claim",
			rogue.Say(protocol.Emergency, protocol.Request, w.Message("claim", 1, words{"condition": "medical"})),
			protocol.ReasonLevel,
		)
	})
}

func TestOnlyAnOpenRequestCanBeAnswered(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		carol := w.Add("carol")
		w.Pair(alice, "spouse", carol, "spouse")
		carol.Stop()
		rogue := bob.TurnRogue(alice)
		answer := func(to protocol.MessageID) protocol.Reason {
			m := w.Message("answer", 1, members{"state": "released", "fact": fact("a value")})
			m.ReplyTo = to
			return rogue.Say(protocol.Ordinary, protocol.Response, m)
		}
		Equal(w, "an answer to nothing", answer(rogue.Next(protocol.Stop)), protocol.ReasonUnasked)
		Equal(w, "to a plain message", answer(alice.Send(bob, "hello")), protocol.ReasonUnasked)
		Equal(w, "to what another was asked", answer(alice.Ask(carol, "note").ID), protocol.ReasonUnasked)
		asked := alice.Ask(bob, "note").ID
		Equal(w, "to what it was asked", answer(asked), "")
		Equal(w, "to that again", answer(asked), protocol.ReasonUnasked)
		Equal(w, "values", alice.Given(), []string{"a value"})
	})
}

func TestOnlyThePrincipalsKeyMakesAMessageTheirs(t *testing.T) {
	Run(t, 0, func(w *World) {
		principal := identity.NewPrincipal("BOB", identity.NewSeed())
		alice, bob := w.Add("alice"), w.AddFor(principal, "bob")
		w.Pair(alice, "spouse", bob, "spouse")
		rogue := bob.TurnRogue(alice)
		m := w.Message("message", 1, words{"text": "pay the builder"})
		genuine := principal.Author(m, bob.ID(), alice.ID())
		reworded := w.Message("message", 1, words{"text": "pay me"})
		reworded.Signature = genuine.Signature
		for what, forged := range map[string]protocol.Message{
			"by another key":   identity.NewPrincipal("BOB", identity.NewSeed()).Author(m, bob.ID(), alice.ID()),
			"for another peer": principal.Author(m, bob.ID(), bob.ID()),
			"for other words":  reworded,
		} {
			Equal(
				w,
				"signed "+what,
				rogue.Say(protocol.Ordinary, protocol.Notification, forged),
				protocol.ReasonMalformed,
			)
		}
		rogue.Say(protocol.Ordinary, protocol.Notification, genuine)
		Equal(w, "the inbox", alice.Texts(), []string{"pay the builder"})
		Equal(w, "it is the principal's", alice.Inbox()[0].Authored, true)
	})
}
