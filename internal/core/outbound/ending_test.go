package outbound_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/testkit/coretest"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
	"agentd/tiers"
)

type heard struct {
	words    string
	stage    outbound.Stage
	reason   protocol.Reason
	restored bool
}

// A post is alice sending texts to bob, who rejects the text "no".
type post struct {
	*World
	alice, bob *coretest.Core
	sender     outbound.Sender[coretest.Text]
	heard      []heard
	taken      []string
}

func newPost(w *World) *post {
	p := &post{World: w}
	handler := courier.Handler[coretest.Text]{
		Admit: func(_ *store.Tx, _ courier.Delivery, t coretest.Text) protocol.Reason {
			return map[string]protocol.Reason{"no": protocol.ReasonLimit}[t.Words]
		},
		Take: func(_ *store.Tx, _ courier.Delivery, t coretest.Text) error {
			p.taken = append(p.taken, t.Words)
			return nil
		},
	}
	ended := outbound.WithBody(func(_ *store.Tx, e outbound.Ending, _ protocol.Message, t coretest.Text) {
		p.heard = append(p.heard, heard{t.Words, e.Stage, e.Reason, e.Restored})
	})
	var senders []outbound.Sender[coretest.Text]
	p.alice, p.bob = coretest.Pair(w, func(c *coretest.Core) {
		senders = append(senders, outbound.Register(c.Outbound, coretest.TextKind, handler, ended))
	})
	p.sender = senders[0]
	p.bob.Deaf.Store(true)
	return p
}

func (p *post) send(words string) (o outbound.Outcome) {
	p.alice.Update(func(tx *store.Tx, peer peers.Peer) {
		o = p.sender.Post(tx, peer, coretest.Text{Words: words}, true)
	})
	p.Settle(time.Millisecond)
	return o
}

func (p *post) change(fn func(*peers.Peer)) {
	p.alice.Update(func(tx *store.Tx, peer peers.Peer) {
		fn(&peer)
		p.alice.Peers.Put(tx, peer)
	})
}

func (p *post) withdraw(s outbound.Selection) int {
	n, err := p.alice.Outbound.Withdraw(s, protocol.ReasonCancelled)
	p.Check(err)
	return n
}

func (p *post) reconnect() {
	p.alice.Deaf.Store(false)
	p.bob.Deaf.Store(false)
	p.Settle(time.Minute)
}

func toLevelZero(peer *peers.Peer) { peer.Template.TopLevel = 0 }
func toReview(peer *peers.Peer)    { peer.Template.FreeText = tiers.Review }

func TestAKindHearsOfEachEnding(t *testing.T) {
	withdrawn := []heard{{"hello", outbound.Withdrawn, protocol.ReasonWithdrawn, false}}
	for name, c := range map[string]struct {
		do   func(*post)
		want []heard
	}{
		"delivered": {func(p *post) { p.send("hello") }, nil},
		"refused": {func(p *post) {
			p.change(toLevelZero)
			p.send("hello")
		}, []heard{{"hello", outbound.Refused, protocol.ReasonLevel, false}}},
		"rejected": {func(p *post) { p.send("no") }, []heard{{"no", outbound.Rejected, protocol.ReasonLimit, false}}},
		"its ticket expires": {func(p *post) {
			p.change(toReview)
			id := p.send("hello").ID
			p.alice.Update(func(tx *store.Tx, _ peers.Peer) {
				ticket, _ := p.alice.Tickets.Get(tx, protocol.TicketID(id))
				p.alice.Tickets.Lapse(tx, ticket, tickets.Expired)
			})
		}, []heard{{"hello", outbound.Unapproved, protocol.ReasonExpired, false}}},
		"narrowed": {func(p *post) {
			p.send("hello")
			p.change(toLevelZero)
		}, withdrawn},
		"peer removed": {func(p *post) {
			p.send("hello")
			p.change(func(peer *peers.Peer) { peer.Removed = true })
		}, withdrawn},
		"void after a restore": {func(p *post) {
			p.send("rests on nothing")
			p.alice.Update(func(tx *store.Tx, peer peers.Peer) {
				d, err := p.sender.Draft(protocol.Message{Tier: protocol.TierOpen}, coretest.Text{Words: "hello"})
				tx.Fail(err)
				d.Emergency = tiers.Conditions[0]
				p.alice.Outbound.Submit(tx, outbound.To(peer), d)
				p.alice.Outbound.VoidApprovals(tx)
			})
		}, []heard{{"hello", outbound.Withdrawn, protocol.ReasonWithdrawn, true}}},
		"too late": {func(p *post) {
			p.bob.Deaf.Store(false)
			p.alice.Deaf.Store(true)
			p.withdraw(outbound.Selection{IDs: []protocol.MessageID{p.send("hello").ID}})
		}, []heard{
			{"hello", outbound.Withdrawn, protocol.ReasonCancelled, false}, {"hello", outbound.Arrived, "", false},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, 0, func(w *World) {
				p := newPost(w)
				c.do(p)
				p.reconnect()
				Equal(w, "what the kind heard", p.heard, c.want)
			})
		})
	}
}

func TestWithdrawTakesOnlyWhatWasShown(t *testing.T) {
	Run(t, 0, func(w *World) {
		p := newPost(w)
		p.send("one")
		p.send("two")
		var shown outbound.Selection
		p.alice.Update(func(tx *store.Tx, _ peers.Peer) { shown = p.alice.Outbound.Waiting(tx, protocol.Ordinary) })
		p.send("later")
		Equal(w, "withdrawn", p.withdraw(shown), 2)
		Equal(w, "withdrawn again", p.withdraw(shown), 0)
		p.reconnect()
		Equal(w, "taken", p.taken, []string{"later"})
	})
}

func TestARegistrationFailsWithoutAnEndingOrASecondTime(t *testing.T) {
	Run(t, 0, func(w *World) {
		coretest.Pair(w, func(c *coretest.Core) {
			handler := courier.Handler[coretest.Text]{
				Take: func(*store.Tx, courier.Delivery, coretest.Text) error { return nil },
			}
			register := func(ended outbound.Ended) (failure string) {
				defer func() { failure = fmt.Sprint(recover()) }()
				outbound.Register(c.Outbound, coretest.TextKind, handler, ended)
				return ""
			}
			Equal(w, "without an ending", strings.Contains(register(nil), "when one ends"), true)
			Equal(w, "with one", register(outbound.NobodyWaits), "<nil>")
			Equal(w, "a second time", strings.Contains(register(outbound.NobodyWaits), "twice"), true)
		})
	})
}
