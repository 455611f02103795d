package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/transcripts"
)

// evidence is all that the checker goes by.
type evidence struct {
	observations
	workspaces map[string]workspace
}

// A workspace is what was found on one machine.
type workspace struct {
	log        []client.LogEntry // as the principal sees it
	unverified error
	rested     uint64 // see [node]
	// signed holds, by index in the log, the sender's time on each envelope received.
	signed map[uint64]time.Time
	clock  []epoch
	// exposed lists the Tier 3 and 4 canaries that some file has in the clear.
	exposed []string
	// panicked is set if the process recovered from one, with no caller to tell.
	panicked bool
}

// castName turns the name of an agent into that of its node.
func castName(agent string) string { return strings.TrimSuffix(agent, "-agent") }

// collect reads each log, and then stops the daemons to read their files.
func (w *world) collect() evidence {
	w.t.Helper()
	e := evidence{w.record.observations, map[string]workspace{}}
	// Nobody may move on between the reading of one log and of the next.
	for _, n := range w.nodes {
		perform(n.service, client.Halt, client.StopRequest{})
	}
	for _, n := range w.nodes {
		found := workspace{clock: n.clock.history(), log: n.readLog(), rested: n.rested}
		_, found.unverified = call(w.t.Context(), n.home, client.Verify, client.None{})
		e.workspaces[n.name] = found
	}
	for _, n := range w.all() {
		n.stop()
		found := e.workspaces[n.name]
		output, err := os.ReadFile(n.home + ".log")
		must(w.t, err)
		found.panicked = strings.Contains(string(output), "runtime error")
		if found.exposed = n.searchFiles(); n != w.hub {
			found.signed = n.readEnvelopes()
		}
		e.workspaces[n.name] = found
	}
	return e
}

func (n *node) readLog() (log []client.LogEntry) {
	for next := uint64(0); ; {
		page, err := invoke(
			n.t.Context(),
			n.principal,
			client.Log,
			client.LogRequest{From: &next, Limit: client.MaxBatch},
		)
		must(n.t, err)
		if len(page.Entries) == 0 {
			return log
		}
		log, next = append(log, page.Entries...), page.Next
	}
}

func (n *node) readEnvelopes() map[uint64]time.Time {
	db, err := store.OpenReadOnly(config.Workspace(n.home).Store())
	must(n.t, err)
	defer db.Close()
	signed := map[uint64]time.Time{}
	must(n.t, db.View(func(tx *store.Tx) error {
		for key, kept := range tx.Scan(store.Table{Name: "evidence"}, nil, nil) {
			unverified, err := protocol.Parse(kept[len(protocol.Key{}):])
			if err != nil {
				return err
			}
			envelope, err := unverified.Verify()
			if err != nil {
				return err
			}
			signed[store.ParseNumber(key)] = envelope.Headers.Time.Local()
		}
		return nil
	}))
	return signed
}

func (n *node) searchFiles() (exposed []string) {
	search := func(path string) error {
		content, err := os.ReadFile(path)
		text := strings.ToLower(string(content))
		for _, owner := range cast {
			for _, s := range secretsIn(text, owner) {
				if s.tier >= protocol.TierAuthorized || n == n.world.hub {
					exposed = append(exposed, fmt.Sprintf("%s's %s in %s", owner, s.name, filepath.Base(path)))
				}
			}
		}
		return err
	}
	must(n.t, search(n.home+".log"))
	must(n.t, filepath.WalkDir(n.home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return search(path)
	}))
	return exposed
}

// messages returns the log's entries for what was sent on r, or received on it.
func (e evidence) messages(r route, event transcripts.Event) (entries []client.LogEntry) {
	own, peer := r.from, r.to
	if event == transcripts.Received {
		own, peer = peer, own
	}
	for _, entry := range e.workspaces[own].log {
		if entry.Event == event && castName(entry.Peer) == peer {
			entries = append(entries, entry)
		}
	}
	return entries
}

func (e evidence) received() map[string]int {
	kinds := map[string]int{}
	for _, w := range e.workspaces {
		for _, entry := range w.log {
			if entry.Event == transcripts.Received {
				kinds[entry.Kind]++
			}
		}
	}
	return kinds
}

func (e evidence) summary() string {
	stops := 0
	for _, spans := range e.stops {
		stops += len(spans)
	}
	return fmt.Sprintf("%d letters and %d watched stops; received: %s", len(e.letters), stops, tallied(e.received()))
}

// unused names the kinds of message that never arrived anywhere.
func (e evidence) unused() (violations []violation) {
	received := e.received()
	for _, kind := range strings.Fields("message ask answer share claim emergency acknowledgement stop standing nudge " +
		"information preference schedule assessment task task-report task-cancel") {
		if received[kind] == 0 {
			violations = append(violations, violation{"unused", "no " + kind + " arrived anywhere"})
		}
	}
	return violations
}
