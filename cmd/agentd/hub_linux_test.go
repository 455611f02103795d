package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"agentd/client"
)

// A house is a machine with a cable to the hub's, which forwards nothing.
type house struct {
	*machine
	agent *service
}

func newHouses(t *testing.T) (alice, bob house) {
	t.Helper()
	const address = "203.0.113.1"
	center := newMachine(t, "hub")
	must(t, center.ip("link", "set", "lo", "up"))
	must(t, center.ip("address", "add", address+"/32", "dev", "lo"))
	h := center.host(newHub(t, address+":0"))
	var houses []house
	for i, name := range []string{"alice", "bob"} {
		m := newMachine(t, name)
		needs(t, m.ip("link", "add", "wan", "type", "veth", "peer", "name", name, "netns", center.namespace))
		center.plug(t, name, fmt.Sprintf("10.0.%d.1", i))
		m.plug(t, "wan", fmt.Sprintf("10.0.%d.2", i))
		must(t, m.ip("route", "add", address, "via", fmt.Sprintf("10.0.%d.1", i)))
		agent := m.host(newAgent(t, name, "", "--listen", "/ip4/0.0.0.0/tcp/0"))
		h.admit(agent)
		houses = append(houses, house{m, agent})
	}
	return houses[0], houses[1]
}

func (m *machine) plug(t *testing.T, device, address string) {
	t.Helper()
	must(t, m.ip("address", "add", address+"/24", "dev", device))
	must(t, m.ip("link", "set", device, "up"))
}

func (m *machine) host(s *service) *service {
	s.command = append([]string{"ip", "netns", "exec", m.namespace}, s.command...)
	return s.start()
}

func TestTwoHousesReachOnlyTheHub(t *testing.T) {
	t.Parallel()
	alice, bob := newHouses(t)
	marry(alice.agent, bob.agent, "nats")
	converse(alice.agent, bob.agent, func() {})
}

// TestACableIsPulled cuts each path with no word to either end.
func TestACableIsPulled(t *testing.T) {
	t.Parallel()
	for _, cable := range []string{"lan", "wan"} {
		t.Run(cable, func(t *testing.T) {
			t.Parallel()
			alice, bob := newHouses(t)
			must(t, alice.ip("link", "add", "lan", "type", "veth", "peer", "name", "lan", "netns", bob.namespace))
			alice.plug(t, "lan", "192.0.2.1")
			bob.plug(t, "lan", "192.0.2.2")
			marry(alice.agent, bob.agent, "direct")
			converse(alice.agent, bob.agent, func() { must(t, alice.ip("link", "set", cable, "down")) })
			halt := client.StopRequest{Peer: "bob", Wait: client.In(patience)}
			if stopped := perform(alice.agent, client.Halt, halt); !stopped[0].Acknowledged {
				t.Fatalf("the halt gave %+v", stopped)
			}
		})
	}
}

func TestTheHubGetsOverAFullDisk(t *testing.T) {
	t.Parallel()
	const size = 8 << 20
	disk, h := smallDisk(t, size), newHub(t, loopback()+":0")
	must(t, errors.Join(os.Mkdir(disk+"/hub", 0o700), os.Symlink(disk+"/hub", h.home)))
	alice, bob := startAgent(t, "alice", "", "--no-p2p"), startAgent(t, "bob", "", "--no-p2p")
	h.start().admit(alice, bob)
	marry(alice, bob, "nats")
	if err := os.WriteFile(disk+"/filler", make([]byte, size), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk did not fill: %v", err)
	}
	text := strings.Repeat("kept ", 10_000)
	alice.send(text)
	awaitMatch(t, h.home+".log", `(the disk is full)`)
	must(t, os.Remove(disk+"/filler"))
	bob.expect(text)
}
