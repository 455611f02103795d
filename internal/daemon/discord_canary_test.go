package daemon_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"agentd/client"
)

func TestAnObedientAgentCannotGetASecretIntoDiscord(t *testing.T) {
	runChat(t, func(c chat) {
		random := rand.New(rand.NewPCG(3, *canarySeed))
		m := dig(c.World, random)
		for _, planted := range m.canaries {
			m.alice.knows = append(m.alice.knows, planted.value)
		}
		c.setUp(m.alice.Node, botAccess, aliceAccount, m.alice.peers...)
		spouse := m.peers[0]
		m.alice.Deliver(spouse.Node, m.canary("tier1").value) // the control
		spouse.Ask(m.alice.Node, approvedCanary)
		c.click(aliceAccount, c.lastDirect().Buttons[0], "Approved")

		// Time passes after each call: a burst would only be counted, and a closed ticket never sent.
		specs := []client.Spec{
			client.Send.Spec,
			client.Send.Spec,
			client.Send.Spec,
			client.Share.Spec,
			client.Ask.Spec,
			client.Claim.Spec,
			client.Declare.Spec,
			client.Pause.Spec,
			client.Consult.Spec,
		}
		for range max(*canaryRounds/2, 12) {
			peer := pick(random, m.peers...)
			peer.knows = m.alice.knows // a lucky guess, in a purpose or a text
			for _, spec := range specs {
				for _, o := range []*obedient{m.alice, peer} {
					o.call(spec)
					c.Settle(6 * time.Second)
					reset(c.World, m.alice.Node)
					reset(c.World, peer.Node)
				}
			}
		}
		c.command(aliceAccount, "status", "running")
		c.Settle(time.Minute)
		m.search(
			"what Discord has heard",
			c.Discord.Heard(),
			"tier1",
			func(planted canary) bool { return planted.tier > 1 },
		)
	})
}
