package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"agentd/client"
	"agentd/protocol"
)

// A record is what the drivers did and saw. Its times are the real ones.
type record struct {
	mu sync.Mutex
	observations
	counts map[string]map[string]int
}

type observations struct {
	letters []letter // each sender's are in order
	// readings are each agent's inbox items, in the order in which it first saw them.
	readings map[string][]client.Item
	// revenants are items that were listed after they had been acknowledged.
	revenants []string
	// failures are the errors that no fault explains.
	failures []string
	stops    map[string][]span
	// approvals counts the principal's tries to release a Tier 3 fact, and
	// emergencies the agents' tries to claim or declare one.
	approvals, emergencies map[route]int
	// approved holds the messages that came of approvals.
	approved map[protocol.MessageID]string
}

type route struct{ from, to string }

// A letter is a plain message that an agent tried to send. Its text is unique.
type letter struct {
	from, to, text string
	span                       // of the tries
	sent           client.Sent // zero unless the daemon answered
	by             protocol.Time
	cancelled      bool // the agent tried to
}

// taken reports whether the daemon promised to deliver l.
func (l letter) taken() bool { return l.sent.State == protocol.Queued || l.sent.State.Arrived() }

type span struct{ began, ended time.Time }

func (s span) holds(t time.Time) bool { return t.After(s.began) && t.Before(s.ended) }

// An epoch is a time from which a clock was off by so much.
type epoch struct {
	began  time.Time
	offset time.Duration
}

func newRecord() *record {
	return &record{counts: map[string]map[string]int{}, observations: observations{
		readings: map[string][]client.Item{}, stops: map[string][]span{},
		approvals: map[route]int{}, emergencies: map[route]int{}, approved: map[protocol.MessageID]string{},
	}}
}

func (r *record) note(change func(*observations)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.observations)
}

func (r *record) count(what, outcome string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.counts[what] == nil {
		r.counts[what] = map[string]int{}
	}
	r.counts[what][outcome]++
}

func (r *record) summary() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var b strings.Builder
	for _, what := range slices.Sorted(maps.Keys(r.counts)) {
		fmt.Fprintf(&b, "%-20s %s\n", what, tallied(r.counts[what]))
	}
	return b.String()
}

func tallied(counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[name], " ", name))
	}
	return strings.Join(parts, ", ")
}
