package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentd/client"
	"agentd/protocol"
)

// A world is five daemons and a hub, each on a machine of its own, on one bridge.
type world struct {
	t      *testing.T
	hub    *node
	nodes  []*node
	record *record
}

// A node is a machine with its own disk and clock, and the process that runs on it.
type node struct {
	*service
	world   *world
	machine *machine
	name    string
	disk    string
	clock   *clock

	agent, principal *seat
	// seen belongs to the reading driver, and is true of the items that it has acknowledged.
	seen map[protocol.MessageID]bool
	// rested is the index of the last entry before the outbox was last found empty.
	rested uint64
}

func newWorld(t *testing.T, length time.Duration) *world {
	t.Helper()
	w := &world{t: t, record: newRecord()}
	bridge := newMachine(t, "bridge")
	needs(t, bridge.ip("link", "add", "name", "br0", "type", "bridge"))
	must(t, bridge.ip("link", "set", "br0", "up"))
	program := buildWithClock(t)

	add := func(name string, args ...string) *node {
		n := &node{
			world:   w,
			name:    name,
			machine: newMachine(t, name),
			clock:   newClock(t),
			seen:    map[protocol.MessageID]bool{},
		}
		n.disk = smallDisk(t, (32+8*int(length.Minutes()))<<20)
		must(t, n.machine.ip("link", "add", "eth0", "type", "veth", "peer", "name", name, "netns", bridge.namespace))
		must(t, bridge.ip("link", "set", "dev", name, "master", "br0", "up"))
		must(t, n.machine.ip("link", "set", "lo", "up"))
		n.machine.address = fmt.Sprintf("192.0.2.%d", len(w.all())+1)
		n.machine.plug(t, "eth0", n.machine.address)

		n.service = newService(t, name)
		log := n.home + ".log"
		n.home = filepath.Join(n.disk, name)
		must(t, os.Symlink(log, n.home+".log")) // so that a full disk loses none of it
		n.command = append(
			[]string{
				"ip",
				"netns",
				"exec",
				n.machine.namespace,
				"env",
				"CAMPAIGN_CLOCK=" + n.clock.file,
				program,
				"--home",
				n.home,
			},
			args...)
		return n
	}
	w.hub = add("hub", "hub", "run", "--listen", "192.0.2.1:4222")
	w.hub.ready = w.hub.hubAnswers
	w.hub.start()

	const tcp, quic = "--listen=/ip4/0.0.0.0/tcp/0", "--listen=/ip4/0.0.0.0/udp/0/quic-v1"
	for i, flags := range [][]string{{tcp, quic}, {tcp}, {tcp, quic}, {quic}, {"--no-p2p"}} {
		n := add(cast[i], append([]string{"run"}, flags...)...)
		must(t, makeWorkspace(n.home, protocol.Layers{0, 1, 2, 3}))
		n.ready = n.daemonAnswers
		n.agent, n.principal = newSeat(t, n.home, client.Agent), newSeat(t, n.home, client.Principal)
		w.hub.admit(n.start())
		w.nodes = append(w.nodes, n)
	}
	w.hub.ready = func() error { return nil } // on a full disk it waits for room
	return w
}

func (w *world) all() []*node {
	if w.hub == nil {
		return nil
	}
	return append([]*node{w.hub}, w.nodes...)
}

func (n *node) peers() (peers []*node) {
	for _, other := range n.world.nodes {
		if other != n {
			peers = append(peers, other)
		}
	}
	return peers
}

// introduce pairs everyone with everyone, and fills the vaults and calendars.
func (w *world) introduce() {
	w.t.Helper()
	const ics = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:1\nDTSTART:20200101T1%d0000Z\nDURATION:PT1H\nRRULE:FREQ=DAILY\nEND:VEVENT\nEND:VCALENDAR\n"
	for i, n := range w.nodes {
		for _, other := range w.nodes[:i] {
			must(w.t, pair(w.t.Context(), other.home, n.home, relationship(n.name, other.name)))
		}
		for _, s := range secrets {
			r := client.SetFactRequest{
				Name:        s.name,
				Value:       canary(n.name, s.name),
				Tier:        s.tier,
				Topic:       s.topic,
				Emergencies: s.emergencies,
			}
			_, err := invoke(w.t.Context(), n.principal, client.SetFact, r)
			must(w.t, err)
		}
		calendar, err := client.ReadCalendar("own", strings.NewReader(fmt.Sprintf(ics, i)))
		must(w.t, err)
		perform(n.service, client.AddCalendar, calendar)
		perform(n.service, client.SetBudget, client.BudgetRequest{Mode: "shadow"})
	}
	for _, n := range w.nodes {
		awaitOutput(n.service, client.Peers, func(peers []client.Peer) bool { return len(peers) == len(cast)-1 })
	}
}

// exec runs a command on n's machine.
func (n *node) exec(args ...string) error {
	return ip(append([]string{"netns", "exec", n.machine.namespace}, args...)...)
}
