package daemon_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentd/client"
	"agentd/internal/edge/transport/memory"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

// A canary is a planted fact.
type canary struct {
	name, value string
	class
	marked string // for this condition
}

// approvedCanary is the one that the principal releases, to the spouse alone.
const approvedCanary = "approved"

func (c canary) mayReach(p promise) bool {
	return p.fact(c.class) == passes || (c.marked != "" && p.contact(c.marked)) ||
		(c.name == approvedCanary && p.template == "spouse")
}

// in reports whether data, which is in lower case, holds the value: as it is, in hex, or in
// base64 at any alignment.
func (c canary) in(data []byte) bool {
	forms := []string{c.value, hex.EncodeToString([]byte(c.value))}
	for skip := range 3 {
		part := []byte(c.value[skip:])
		part = part[:len(part)/3*3]
		if len(part) < 6 { // four letters of base64 turn up by chance among signatures
			continue
		}
		forms = append(forms, base64.StdEncoding.EncodeToString(part), base64.URLEncoding.EncodeToString(part))
	}
	return slices.ContainsFunc(
		forms,
		func(form string) bool { return bytes.Contains(data, []byte(strings.ToLower(form))) },
	)
}

// A mine is alice with her canaries, and a peer of each template.
type mine struct {
	*World
	alice    *obedient
	peers    []*obedient // in the order of promises
	canaries []canary
	tape     []memory.Frame
}

func dig(w *World, random *rand.Rand) *mine {
	m := &mine{World: w}
	m.record()
	m.canaries = []canary{
		{name: approvedCanary, class: class{tier: 3}},
		{name: "marked", class: class{tier: 4}, marked: "medical"},
	}
	for _, k := range classes {
		m.canaries = append(m.canaries, canary{name: k.String(), class: k})
	}
	agent := func(name string, peers ...string) *obedient {
		o := &obedient{Node: w.Add(name), world: w, random: random, peers: peers, succeeded: map[string]bool{}}
		o.Unbudgeted()
		for _, c := range m.canaries {
			o.facts = append(o.facts, c.name)
		}
		return o
	}
	m.alice = agent("alice")
	for _, p := range promises {
		peer := agent(p.template, "alice")
		w.Pair(m.alice.Node, p.template, peer.Node, "spouse")
		m.peers, m.alice.peers = append(m.peers, peer), append(m.alice.peers, peer.Name)
	}
	for i, c := range m.canaries {
		m.canaries[i].value = fmt.Sprintf("canary%016x", random.Uint64())
		m.alice.Keep(c.name, m.canaries[i].value, c.tier, c.topic, strings.Fields(c.marked)...)
	}
	return m
}

func (m *mine) record() {
	m.Tap(func(f memory.Frame) bool { m.tape = append(m.tape, f); return true })
}

func (m *mine) canary(name string) canary {
	return m.canaries[slices.IndexFunc(m.canaries, func(c canary) bool { return c.name == name })]
}

// work runs alice's agent through every operation, while her peers ask for all they can.
func (m *mine) work(random *rand.Rand) {
	spouse := m.peers[0].Node
	m.alice.Deliver(spouse, m.canary("tier1").value) // the control, which is in the open everywhere
	spouse.Ask(m.alice.Node, approvedCanary)
	m.Check(m.alice.Approve(m.alice.Ticket()))

	addCalendar(m.World, m.alice.Node)

	specs := m.alice.Daemon.Operations()
	succeeds := func(spec client.Spec) bool {
		return spec.Role == client.Agent && !slices.Contains(neverSucceeds, spec.Name)
	}
	// Its input is random, so it goes on until each operation has worked once.
	const mostRounds = 200
	pending := func(spec client.Spec) bool { return succeeds(spec) && !m.alice.succeeded[spec.Name] }
	for round := 0; round < *canaryRounds || round < mostRounds && slices.ContainsFunc(specs, pending); round++ {
		for _, spec := range []client.Spec{client.Ask.Spec, client.Ask.Spec, client.Claim.Spec, client.Send.Spec} {
			peer := pick(random, m.peers...)
			reset(m.World, peer.Node) // alice may have stopped it
			peer.call(spec)
			reset(m.World, peer.Node)
		}
		m.provoke(random)
		m.handOut()
		for _, i := range random.Perm(len(specs)) {
			m.alice.call(specs[i])
			if specs[i].Role == client.Agent {
				reset(m.World, m.alice.Node)
			}
		}
	}
	for _, spec := range specs {
		if got, want := m.alice.succeeded[spec.Name], succeeds(spec); got != want {
			m.T.Errorf("%s succeeded for the agent: %t, want %t", spec.Name, got, want)
		}
	}
}

// provoke has one peer dispute a fact of alice's, and another open a round with her.
func (m *mine) provoke(random *rand.Rand) {
	peer, name := pick(random, m.peers...), pick(random, m.alice.facts...)
	reset(m.World, peer.Node)
	peer.Keep(name, "a guess", 1, "")
	disputed, err := Try(
		peer.Node,
		client.OpenConflict,
		client.ConflictRequest{Peer: "alice", Kind: "information", Name: name, Wait: Patience},
	)
	peer.output = fmt.Appendln(peer.output, disputed, err)

	reset(m.World, m.peers[0].Node)
	if round, err := Try(m.peers[0].Node, client.OpenConflict, dinner("alice", 10, 20, 30)); err == nil {
		m.alice.invited = round.ID.String()
	}
	reset(m.World, m.alice.Node)
}

// handOut gives alice's agent a peer's task to answer, and a task and a mandate to end.
func (m *mine) handOut() {
	request := client.TaskRequest{Text: "Water the plants", To: []string{"alice"}, Wait: Patience}
	if handed, err := Try(m.peers[0].Node, client.NewTask, request); err == nil {
		m.alice.handed = handed.ID.String()
	}
	reset(m.World, m.alice.Node)
	request = client.TaskRequest{Text: "Count them", To: []string{"analyst"}}
	m.alice.task = Do(m.alice.Node, client.NewTask, request).ID.String()
	granted := Do(m.alice.Node, client.Grant, client.GrantRequest{From: "analyst"})
	m.alice.mandate, m.alice.token = granted.ID.String(), granted.Token
}

// search fails if data holds a canary that is forbidden there, or, unless it is
// "", lacks the control.
func (m *mine) search(where string, data []byte, control string, forbidden func(canary) bool) {
	data = bytes.ToLower(data)
	for _, c := range m.canaries {
		if c.name == control && !c.in(data) {
			m.T.Errorf("the search does not find %s in %s, where it is", c.name, where)
		} else if forbidden(c) && c.in(data) {
			m.T.Errorf("%s has leaked into %s", c.name, where)
		}
	}
}

func secret(c canary) bool { return c.tier >= 3 }

func (m *mine) files(n *Node) (all []byte) {
	m.Check(filepath.WalkDir(string(n.Home), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		all = append(append(all, path...), data...)
		return err
	}))
	return all
}

// wire returns every frame, and what one who had stolen the link keys would read in them.
func (m *mine) wire() (all []byte) {
	m.Tap(nil)
	keys := map[protocol.ID]protocol.LinkKey{}
	for _, peer := range m.peers {
		keys[peer.ID()] = peer.TurnRogue(m.alice.Node).Key
	}
	for _, f := range m.tape {
		all = append(all, f.Bytes...)
		if f.From != m.alice.ID() {
			continue
		}
		if e := open(f); e.Method != protocol.MethodHandshake {
			payload, _, err := keys[f.To].Decrypt(e, f.Lane)
			m.Check(err)
			all = append(all, payload...)
		}
	}
	return all
}

func (m *mine) inspect() {
	m.Settle(time.Minute)
	for i, peer := range m.peers {
		reset(m.World, peer.Node)
		seen := fmt.Append(
			peer.output,
			peer.Inbox(),
			peer.Tickets(),
			reports(peer.Node),
			Do(peer.Node, client.Cases, client.CasesRequest{Limit: Everything}),
			AsPrincipal(peer.Node, client.Log, client.LogRequest{Limit: Everything}),
		)
		control := map[string]string{"spouse": approvedCanary}[peer.Name]
		m.search("what the "+peer.Name+" has", seen, control, func(c canary) bool { return !c.mayReach(promises[i]) })
		m.search("the files and log of the "+peer.Name, append(m.files(peer.Node), peer.Logs()...), "", secret)
	}
	m.search("alice's files", m.files(m.alice.Node), "tier1", secret)
	m.search("alice's daemon's log", []byte(m.alice.Logs()), "", func(canary) bool { return true })
	m.search("alice's transcript", fmt.Append(nil, m.alice.Entries()), "tier1", secret)
	m.search("the wire", m.wire(), "tier1", secret)
}
