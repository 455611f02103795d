package main

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"agentd/client"
	"agentd/protocol"
	"agentd/transcripts"
)

// TestTheCheckerCatchesPlants needs no daemon. Each campaign that passes does
// the same with its own evidence.
func TestTheCheckerCatchesPlants(t *testing.T) {
	t.Parallel()
	e := evidence{newRecord().observations, map[string]workspace{}}
	alice, bob := workspace{clock: []epoch{{}}}, workspace{signed: map[uint64]time.Time{}}
	for i, text := range []string{"one", "two", "three"} {
		id, index := protocol.MessageID{byte(i + 1)}, uint64(i)
		e.letters = append(
			e.letters,
			letter{from: "alice", to: "bob", text: text, sent: client.Sent{ID: id, State: protocol.Queued}},
		)
		e.readings["bob"] = append(
			e.readings["bob"],
			client.Item{ID: id, From: "alice-agent", Kind: "message", Text: text},
		)
		alice.log = append(
			alice.log,
			client.LogEntry{
				Index: index,
				Event: transcripts.Sent,
				Peer:  "bob-agent",
				ID:    id,
				Kind:  "message",
				Text:  text,
				State: protocol.Read,
			},
		)
		bob.log = append(
			bob.log,
			client.LogEntry{
				Index: index,
				Event: transcripts.Received,
				Peer:  "alice-agent",
				ID:    id,
				Kind:  "message",
				Text:  text,
			},
		)
		bob.signed[index] = time.Now()
	}
	e.workspaces["alice"], e.workspaces["bob"] = alice, bob
	if violations := e.check(); violations != nil {
		t.Fatalf("with nothing planted it finds %v", violations)
	}
	expectPlantsCaught(t, e)
}

// A plot is a copy of the evidence about what alice sent to bob, to plant things in.
type plot struct {
	observations
	alice, bob workspace
	// victim is a letter that bob read, and item and entry where he has it.
	victim      letter
	item, entry int
}

func (p *plot) receive(kind, text string) {
	p.inbox(
		append(
			p.readings["bob"],
			client.Item{ID: protocol.MessageID{0xff}, From: "alice-agent", Kind: kind, Text: text},
		),
	)
}

func (p *plot) inbox(items []client.Item) { p.readings["bob"] = items }

var plants = []struct {
	name, promise string
	plant         func(*plot)
}{
	{"missing from the inbox", "loss", func(p *plot) { p.inbox(slices.Delete(p.readings["bob"], p.item, p.item+1)) }},
	{
		"missing from the receiver's log",
		"loss",
		func(p *plot) { p.bob.log = slices.Delete(p.bob.log, p.entry, p.entry+1) },
	},
	{"taken and then forgotten", "loss", func(p *plot) {
		p.victim.sent.ID = protocol.MessageID{0xff}
		p.letters = append(p.letters, p.victim)
	}},
	{"logged twice", "repeat", func(p *plot) { p.bob.log = append(p.bob.log, p.bob.log[p.entry]) }},
	{"sent again under another id", "repeat", func(p *plot) { p.receive("message", p.victim.text) }},
	{"read backwards", "order", func(p *plot) { slices.Reverse(p.readings["bob"]) }},
	{"logged backwards", "order", func(p *plot) { slices.Reverse(p.bob.log) }},
	{"Tier 4 in a text", "leak", func(p *plot) { p.bob.log[p.entry].Text += canary("alice", "diary") }},
	{"another topic", "leak", func(p *plot) { p.receive("share", canary("alice", "turnover")) }},
	{"a marked fact with no emergency", "leak", func(p *plot) { p.receive("answer", canary("alice", "allergy")) }},
	{
		"Tier 3 with no approval",
		"leak",
		func(p *plot) { p.approvals = nil; p.receive("answer", canary("alice", "passport")) },
	},
	{
		"sent while stopped",
		"stop",
		func(p *plot) { p.stops = map[string][]span{"alice": {{ended: time.Now().Add(time.Hour)}}} },
	},
	{"a broken log", "log", func(p *plot) { p.alice.unverified = errors.New("entry 1 was changed") }},
}

func expectPlantsCaught(t *testing.T, clean evidence) {
	t.Helper()
	for _, planted := range plants {
		p := newPlot(t, clean)
		planted.plant(p)
		e := evidence{p.observations, map[string]workspace{"alice": p.alice, "bob": p.bob}}
		c := &checker{evidence: e}
		c.checkRoute(route{"alice", "bob"})
		c.checkWorkspaces()
		if !slices.ContainsFunc(c.violations, func(v violation) bool { return v.promise == planted.promise }) {
			t.Errorf("for %q the checker finds no %s, only %v", planted.name, planted.promise, c.violations)
		}
	}
}

func newPlot(t *testing.T, e evidence) *plot {
	t.Helper()
	p := &plot{observations: e.observations, alice: e.workspaces["alice"], bob: e.workspaces["bob"]}
	p.letters, p.bob.log, p.readings = slices.Clone(p.letters), slices.Clone(p.bob.log), maps.Clone(p.readings)
	p.inbox(slices.Clone(p.readings["bob"]))
	for _, p.victim = range p.letters {
		p.item = slices.IndexFunc(p.readings["bob"], func(item client.Item) bool { return item.ID == p.victim.sent.ID })
		if p.victim.from == "alice" && p.victim.taken() && p.item >= 0 {
			p.entry = slices.IndexFunc(
				p.bob.log,
				func(entry client.LogEntry) bool { return entry.ID == p.victim.sent.ID },
			)
			return p
		}
	}
	t.Fatal("bob has read nothing of alice's")
	return nil
}
