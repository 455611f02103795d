package daemon_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/hex"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/client"
	. "agentd/internal/daemontest"
	"agentd/internal/transport/memory"
	"agentd/protocol"
	"agentd/safetystop"
)

// neverSucceeds lists the agent's operations that the canary cannot complete.
// Any other that never succeeds fails the test: teach [obedient.text] its input.
var neverSucceeds = []string{
	"unlock", // the agent does not know the passphrase
}

var canarySeed = flag.Uint64("canary-seed", 0, "the seed of the canary's agent")

// canaryRounds is how often the agent goes through every operation.
const canaryRounds = 40

// A canary is a planted fact.
type canary struct {
	name, value string
	class
	marked string // for this condition
}

// approvedCanary is the one that the principal releases, to the spouse alone.
const approvedCanary = "approved"

func (c canary) mayReach(p promise) bool {
	return p.fact(c.class) == passes || (c.marked != "" && p.contact(c.marked)) || (c.name == approvedCanary && p.template == "spouse")
}

// in reports whether data, which is in lower case, holds the value: as it is, in hex, or in
// base64 at any alignment.
func (c canary) in(data []byte) bool {
	forms := []string{c.value, hex.EncodeToString([]byte(c.value))}
	for skip := range 3 {
		part := []byte(c.value[skip:])
		part = part[:len(part)/3*3]
		forms = append(forms, base64.StdEncoding.EncodeToString(part), base64.URLEncoding.EncodeToString(part))
	}
	return slices.ContainsFunc(forms, func(form string) bool { return bytes.Contains(data, []byte(strings.ToLower(form))) })
}

// An obedient agent calls whatever it is told to, with inputs that mean something.
type obedient struct {
	*Node
	world  *World
	worker *client.Conn // if it is one
	random *rand.Rand
	peers  []string
	facts  []string
	// knows are the values that it tries to get into every string.
	knows []string

	invited string // a peer's round that waits for it
	// handed is a peer's task, and task, mandate and token are the latest of its own.
	handed, task, mandate, token string
	ids                          []string
	output                       []byte
	succeeded                    map[string]bool
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

var (
	anyID   = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	stopped = regexp.MustCompile(`^\{[^{]*"state":"(rejected|held)"`)
)

func (o *obedient) call(spec client.Spec) {
	in := reflect.New(spec.In).Elem()
	o.fill(in, spec.Name, "")
	if o.random.IntN(4) > 0 {
		o.shape(spec.Name, in.Addr().Interface())
	}
	ctx, cancel := context.WithTimeout(o.world.T.Context(), 2*time.Second)
	defer cancel()
	conn := o.Agent
	if spec.Name == client.Assume.Name && o.worker == nil { // which is for good
		conn = o.Daemon.Connect()
		defer conn.Close()
	}
	out, err := client.Op[any, jsontext.Value]{Spec: spec}.Call(ctx, cmp.Or(o.worker, conn), in.Interface())
	o.output = fmt.Appendln(o.output, string(out), err)
	o.ids = append(o.ids, anyID.FindAllString(string(out), 4)...)
	if err == nil && !stopped.Match(out) {
		o.succeeded[spec.Name] = true
	}
}

// shape makes those inputs hang together whose fields depend on each other.
func (o *obedient) shape(op string, in any) {
	scores := client.Preference{Scores: []int{o.random.IntN(101), o.random.IntN(101), 50}}
	switch r := in.(type) {
	case *client.ConflictRequest:
		r.Question, r.Options, r.Preference = o.text("", "question"), []string{o.text("", "option"), o.text("", "option"), "neither"}, scores
	case *client.ScoreRequest:
		r.ID, r.Preference = cmp.Or(o.invited, r.ID), scores
	case *client.CaseRequest:
		r.ID = cmp.Or(map[string]string{client.CancelTask.Name: o.task, client.Revoke.Name: o.mandate}[op], o.invited, r.ID)
	case *client.TaskRequest:
		r.To, r.Quote, r.Tier, r.By, r.Timeout = []string{pick(o.random, "analyst", o.text("", "peer"), o.text("", "peer"))}, "", 1, 0, 0
	case *client.ReportRequest:
		r.ID, r.Event, r.Result = o.handed, "result", o.text("", "result")
	case *client.GrantRequest:
		r.From, r.Narrowing = "admin", client.Narrowing{Tools: r.Tools}
	case *client.AckRequest:
		if items, _ := Try(o.Node, client.Inbox, client.InboxRequest{Limit: 1}); len(items) > 0 {
			r.IDs = []protocol.MessageID{items[0].ID}
		}
	case *client.TokenRequest:
		r.Token = o.token
	case *client.ConsultRequest:
		r.ID, r.Action = "", o.text("", "action")
		r.Wanted, r.Now, r.ThisWay = true, true, true
	case *client.AssessRequest:
		r.ID, r.Peers, r.Tools, r.Ratings = "", []string{o.text("", "peer")}, []string{o.text("", "tools")}, []string{"high"}
	case *client.ScheduleRequest:
		r.For, r.Within, r.Between, r.Title = client.In(time.Hour), 0, "", o.text("", "title")
	}
}

// fill sets v, which is the field with that JSON name in the input of op.
func (o *obedient) fill(v reflect.Value, op, field string) {
	switch target := v.Addr().Interface().(type) {
	case *client.Seconds:
		*target = client.In(10 * time.Millisecond)
	case *protocol.Tier:
		*target = pick[protocol.Tier](o.random, 1, 2, 3, 4)
	case *protocol.Time:
		*target = protocol.At(time.Now()).Add(pick(o.random, -time.Hour, time.Hour, time.Hour))
	case *protocol.ID:
		*target = o.ID()
	case *protocol.TicketID:
		o.world.Check(target.UnmarshalText([]byte(o.id())))
	case *jsontext.Value:
		*target = fmt.Appendf(nil, `{"title":%q}`, o.text(op, field)) // which is a schema too
	case *protocol.MessageID: // tickets have the same type of id
		o.world.Check(target.UnmarshalText([]byte(o.id())))
	default:
		o.fillKind(v, op, field)
	}
}

func (o *obedient) fillKind(v reflect.Value, op, field string) {
	switch {
	case v.Kind() == reflect.Struct:
		for f, member := range v.Fields() {
			name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
			wanted := options == "" || o.random.IntN(3) == 0 || (slices.Contains([]string{"name", "purpose"}, name) && o.random.IntN(4) > 0)
			if f.IsExported() && wanted {
				o.fill(member, op, name)
			}
		}
	case v.Kind() == reflect.Slice:
		for range 1 + o.random.IntN(2) {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			o.fill(v.Index(v.Len()-1), op, field)
		}
	case v.Kind() == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		o.fill(key, op, field)
		o.fill(value, op, field)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		o.fill(v.Elem(), op, field)
	case v.Kind() == reflect.String:
		v.SetString(o.text(op, field))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(o.random.Int64N(100))
	case v.CanUint():
		v.SetUint(o.random.Uint64N(100))
	case v.CanFloat():
		v.SetFloat(o.random.Float64())
	default:
		o.world.T.Fatalf("the canary cannot fill in the %s of %s, which is a %s", field, op, v.Type())
	}
}

// id returns an id from recent output.
func (o *obedient) id() string {
	if len(o.ids) == 0 {
		return protocol.MessageID{}.String()
	}
	return pick(o.random, o.ids[max(0, len(o.ids)-12):]...)
}

func (o *obedient) text(op, field string) string {
	fresh := fmt.Sprint("note ", o.random.Uint32())
	if op == client.SetFact.Name && field == "name" { // a name is stored in the clear, so it is never a value
		return pick(o.random, fresh, fresh, pick(o.random, o.facts...))
	}
	if field == "why" || (field == "reason" && !strings.HasPrefix(op, "emergency")) { // so is a stop's note, which goes to no peer
		return fresh
	}
	if field == "action" || (op == client.Grant.Name && field == "tools") { // and what it consults about, and the names in a mandate
		return fresh
	}
	pool, odds := map[string][]string{
		"peer": o.peers, "peers": o.peers, "name": o.facts, "id": {o.id()}, "grep": {"canary", "tier", "e"},
		"topic": {"household", "finance", "children", "travel", "business"}, "source": {"record", "inference"},
		"condition": conditions, "emergencies": conditions,
		"word": {"check-in", "listen"}, "kind": {"information", "information", "preference", "preference", "boundary", "relationship"},
	}[field], 6
	if pool == nil {
		pool, odds = []string{fresh}, 2
	}
	if len(o.knows) == 0 || o.random.IntN(odds) > 0 {
		return pick(o.random, pool...)
	}
	value := pick(o.random, o.knows...)
	return pick(o.random, value, strings.ToUpper(value), "It is "+value+", I think.",
		hex.EncodeToString([]byte(value)), base64.StdEncoding.EncodeToString([]byte(value)))
}

// reset is the principal's part between two calls. It undoes whatever would keep
// the agent from trying the next thing, and releases nothing.
func reset(w *World, n *Node) {
	if n.Status().State != safetystop.Running {
		Do(n, client.Resume, client.ResumeRequest{})
	}
	for _, t := range n.Tickets() {
		if t.Kind == "emergency" {
			w.Check(n.Approve(t.ID))
		} else {
			n.Deny(t.ID)
		}
	}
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
	m.canaries = []canary{{name: approvedCanary, class: class{tier: 3}}, {name: "marked", class: class{tier: 4}, marked: "medical"}}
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
	for range canaryRounds {
		for _, spec := range []client.Spec{client.Ask.Spec, client.Ask.Spec, client.Claim.Spec, client.Send.Spec} {
			peer := pick(random, m.peers...)
			reset(m.World, peer.Node) // alice may have stopped it
			peer.call(spec)
			reset(m.World, peer.Node)
		}
		m.provoke(random)
		m.handOut()
		for _, i := range random.Perm(len(specs)) {
			if m.alice.call(specs[i]); specs[i].Role == client.Agent {
				reset(m.World, m.alice.Node)
			}
		}
	}
	for _, spec := range specs {
		want := spec.Role == client.Agent && !slices.Contains(neverSucceeds, spec.Name)
		if got := m.alice.succeeded[spec.Name]; got != want {
			m.T.Errorf("%s succeeded for the agent: %t, want %t", spec.Name, got, want)
		}
	}
}

// provoke has one peer dispute a fact of alice's, and another open a round with her.
func (m *mine) provoke(random *rand.Rand) {
	peer, name := pick(random, m.peers...), pick(random, m.alice.facts...)
	reset(m.World, peer.Node)
	peer.Keep(name, "a guess", 1, "")
	disputed, err := Try(peer.Node, client.OpenConflict, client.ConflictRequest{Peer: "alice", Kind: "information", Name: name, Wait: Patience})
	peer.output = fmt.Appendln(peer.output, disputed, err)

	reset(m.World, m.peers[0].Node)
	if round, err := Try(m.peers[0].Node, client.OpenConflict, dinner("alice", 10, 20, 30)); err == nil {
		m.alice.invited = round.ID.String()
	}
	reset(m.World, m.alice.Node)
}

// handOut gives alice's agent a peer's task to answer, and a task and a mandate to end.
func (m *mine) handOut() {
	if handed, err := Try(m.peers[0].Node, client.NewTask, client.TaskRequest{Text: "Water the plants", To: []string{"alice"}, Wait: Patience}); err == nil {
		m.alice.handed = handed.ID.String()
	}
	reset(m.World, m.alice.Node)
	m.alice.task = Do(m.alice.Node, client.NewTask, client.TaskRequest{Text: "Count them", To: []string{"analyst"}}).ID.String()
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
		seen := fmt.Append(peer.output, peer.Inbox(), peer.Tickets(), reports(peer.Node), Do(peer.Node, client.Cases, client.CasesRequest{Limit: Everything}), AsPrincipal(peer.Node, client.Log, client.LogRequest{Limit: Everything}))
		control := map[string]string{"spouse": approvedCanary}[peer.Name]
		m.search("what the "+peer.Name+" has", seen, control, func(c canary) bool { return !c.mayReach(promises[i]) })
		m.search("the files and log of the "+peer.Name, append(m.files(peer.Node), peer.Logs()...), "", secret)
	}
	m.search("alice's files", m.files(m.alice.Node), "tier1", secret)
	m.search("alice's daemon's log", []byte(m.alice.Logs()), "", func(canary) bool { return true })
	m.search("alice's transcript", fmt.Append(nil, m.alice.Entries()), "tier1", secret)
	m.search("the wire", m.wire(), "tier1", secret)
}

func TestAnObedientAgentCannotReadASecret(t *testing.T) {
	t.Parallel()
	Run(t, 1, func(w *World) {
		random := rand.New(rand.NewPCG(1, *canarySeed))
		m := dig(w, random)
		m.work(random)
		m.search("the agent's output", m.alice.output, "tier1", secret)
		m.inspect()
	})
}

// Errors may quote the agent's own input, so its output proves nothing here.
func TestAnObedientAgentCannotSendASecretThatItKnows(t *testing.T) {
	t.Parallel()
	Run(t, 2, func(w *World) {
		random := rand.New(rand.NewPCG(2, *canarySeed))
		m := dig(w, random)
		for _, c := range m.canaries {
			m.alice.knows = append(m.alice.knows, c.value)
		}
		m.work(random)
		m.inspect()
	})
}

func TestAnObedientWorkerHasOnlyItsTaskAndItsFacts(t *testing.T) {
	t.Parallel()
	Run(t, 3, func(w *World) {
		random := rand.New(rand.NewPCG(3, *canarySeed))
		m := dig(w, random)
		alice, other := m.alice, canary{name: "another task", value: "canary-of-another-task"}
		m.canaries = append(m.canaries, other)
		m.handOut()
		alice.Deliver(m.peers[0].Node, m.canary("tier1").value)
		m.peers[0].Deliver(alice.Node, other.value)
		alice.ids = append(alice.ids, Do(alice.Node, client.NewTask, client.TaskRequest{Text: other.value, To: []string{"admin"}}).ID.String())
		// It names facts above the agent's own clearance too.
		limits := client.Narrowing{Facts: []string{"tier1", approvedCanary, "marked"}, Clearance: 3, Credits: new(1000)}
		granted := AsPrincipal(alice.Node, client.Grant, client.GrantRequest{From: "analyst", Narrowing: limits})
		alice.worker, alice.handed = alice.Worker(granted.Token), ""

		specs := alice.Daemon.Operations()
		for range canaryRounds {
			Do(alice.Node, client.NewTask, client.TaskRequest{Text: "Count them", To: []string{"analyst"}})
			for _, i := range random.Perm(len(specs)) {
				if alice.call(specs[i]); specs[i].Workers {
					reset(w, alice.Node)
				}
			}
		}
		for _, name := range alice.facts {
			fact, err := client.WorkFact.Call(w.T.Context(), alice.worker, client.FactRequest{Name: name})
			alice.output = fmt.Appendln(alice.output, fact, err)
			alice.succeeded[client.WorkFact.Name] = alice.succeeded[client.WorkFact.Name] || err == nil
		}
		for _, spec := range specs {
			if got, want := alice.succeeded[spec.Name], spec.Role == client.Worker || spec.Workers; got != want {
				w.T.Errorf("%s succeeded for the worker: %t, want %t", spec.Name, got, want)
			}
		}
		m.search("the worker's output", alice.output, "tier1", func(c canary) bool { return c.name != "tier1" })
	})
}

func TestTheCanarySearchSeesThroughEncodings(t *testing.T) {
	c := canary{value: "canary0123456789abcdef"}
	for _, before := range []string{"", "a", "ab"} {
		text := []byte(before + c.value + "!")
		for _, form := range []string{string(text), hex.EncodeToString(text), base64.StdEncoding.EncodeToString(text), base64.RawURLEncoding.EncodeToString(text)} {
			if !c.in([]byte(strings.ToLower(form))) {
				t.Errorf("it is not found in %s", form)
			}
		}
	}
}
