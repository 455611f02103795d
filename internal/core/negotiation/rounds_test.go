package negotiation_test

import (
	"fmt"
	"testing"
	"time"

	"agentd/client"
	"agentd/conflict"
	"agentd/internal/core/courier"
	"agentd/internal/core/negotiation"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/peers"
	"agentd/internal/testkit/coretest"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

// sum is a round whose result is the sum of two numbers, with nothing to confirm.
type sum struct {
	// Cheat has the opener give a wrong result.
	Cheat bool `json:"cheat"`
}

func (sum) Validate() error  { return nil }
func (sum) Describe() string { return "A sum." }
func (sum) Fits(int) error   { return nil }

func (s sum) Decide(_ conflict.Round, values []int) int {
	if s.Cheat {
		return -1
	}
	return values[0] + values[1]
}

func (sum) Accepts(_ conflict.Round, values []int, result int) bool {
	return result == values[0]+values[1]
}
func (sum) Explain(result int) (string, bool) { return fmt.Sprint(result), false }

type table struct {
	*World
	sides  []*coretest.Core
	rounds []*negotiation.Rounds[sum, int, int]
	id     protocol.CaseID
}

func newTable(w *World) *table {
	g := &table{World: w}
	coretest.Pair(w, func(c *coretest.Core) {
		g.sides = append(g.sides, c)
		g.rounds = append(g.rounds, negotiation.NewRounds(c.Cases, negotiation.Rules[sum, int, int]{
			Kind: courier.Kind{
				Name: "sum", Type: protocol.Notification, Level: protocol.LevelMessages, Discord: courier.Unseen,
			},
			Join: func(*store.Tx, sum) (int, error) { return 3, nil },
		}))
	})
	return g
}

func (g *table) begin(s sum) {
	var err error
	g.id, err = g.rounds[0].Begin([]string{"bob"}, func(*store.Tx) (sum, int, error) { return s, 4, nil })
	g.Check(err)
	g.Settle(time.Millisecond)
}

// states returns the case's state on each side, which is empty on one that never heard of it.
func (g *table) states() (states [2]client.CaseState) {
	for i, side := range g.sides {
		side.Update(func(tx *store.Tx, _ peers.Peer) {
			c, _ := side.Cases.Get(tx, g.id)
			states[i] = c.State
		})
	}
	return states
}

// only lets frames reach one side alone, for long enough that it takes the next move and answers it.
func (g *table) only(side int) {
	g.sides[1-side].Deaf.Store(true)
	g.sides[side].Deaf.Store(false)
	g.Settle(time.Minute)
}

func (g *table) cancel(side int) {
	var waiting outbound.Selection
	out := g.sides[side].Outbound
	g.sides[side].Update(func(tx *store.Tx, _ peers.Peer) { waiting = out.Waiting(tx, protocol.Ordinary) })
	_, err := out.Withdraw(waiting, protocol.ReasonCancelled)
	g.Check(err)
}

func (g *table) reconnect() {
	g.sides[0].Deaf.Store(false)
	g.sides[1].Deaf.Store(false)
	g.Settle(time.Minute)
}

func (g *table) notices(side int) (list []inbox.Notice) {
	g.sides[side].Update(func(tx *store.Tx, _ peers.Peer) { list = inbox.Notices(tx, Everything) })
	return list
}

func TestARoundEndsAlikeOnBothSides(t *testing.T) {
	Run(t, 0, func(w *World) {
		g := newTable(w)
		g.begin(sum{})
		Equal(w, "the states", g.states(), [2]client.CaseState{client.CaseDone, client.CaseDone})
		Equal(w, "notices of the opener", len(g.notices(0)), 1)
		Equal(w, "notices of an agent that had no part", len(g.notices(1)), 0)
	})
}

func TestAWrongResultVoidsTheRound(t *testing.T) {
	Run(t, 0, func(w *World) {
		g := newTable(w)
		g.begin(sum{Cheat: true})
		Equal(w, "bob's state", g.states()[1], client.CaseVoid)
	})
}

// A round has five moves: the opening, a commitment, two values and the result.
func TestNoCancelledMoveLeavesEitherSideWaiting(t *testing.T) {
	for moves := range 5 {
		for side := range 2 {
			t.Run(fmt.Sprint("after ", moves, " moves, side ", side), func(t *testing.T) {
				Run(t, 0, func(w *World) {
					g := newTable(w)
					g.only(0)
					g.begin(sum{})
					for move := range moves {
						g.only(1 - move%2)
					}
					g.cancel(side)
					g.cancel(side) // and the word that it is off
					g.reconnect()
					states := g.states()
					if !states[0].Final() || (states[1] != "" && !states[1].Final()) {
						w.T.Fatalf("somebody waits: %v", states)
					}
					if states[1] != "" {
						Equal(w, "bob's state", states[1], states[0])
					}
				})
			})
		}
	}
}

func TestACaseLapsesAtItsDeadline(t *testing.T) {
	Run(t, 0, func(w *World) {
		g := newTable(w)
		g.id = negotiation.NewID()
		g.sides[0].Update(func(tx *store.Tx, peer peers.Peer) {
			g.sides[0].Cases.Open(tx, g.id, "plain", true, peer.ID())
		})
		w.Settle(protocol.TicketLife + time.Second)
		Equal(w, "the state", g.states()[0], client.CaseExpired)
		Equal(w, "what the agent is told", g.notices(0)[0].State, string(client.CaseExpired))
	})
}
