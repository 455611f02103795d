package daemon_test

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
	"agentd/safetystop"
)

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
		r.Question = o.text("", "question")
		r.Options = []string{o.text("", "option"), o.text("", "option"), "neither"}
		r.Preference = scores
	case *client.ScoreRequest:
		r.ID, r.Preference = cmp.Or(o.invited, r.ID), scores
	case *client.CaseRequest:
		r.ID = cmp.Or(
			map[string]string{client.CancelTask.Name: o.task, client.Revoke.Name: o.mandate}[op],
			o.invited,
			r.ID,
		)
	case *client.TaskRequest:
		r.To, r.Quote, r.Tier, r.By, r.Timeout = []string{
			pick(o.random, "analyst", o.text("", "peer"), o.text("", "peer")),
		}, "", 1, 0, 0
	case *client.ReportRequest:
		r.ID, r.Event, r.Result = o.handed, "result", o.text("", "result")
	case *client.GrantRequest:
		r.From, r.Narrowing = "admin", client.Narrowing{Tools: r.Tools}
	case *client.DelegationRequest:
		r.Role = "analyst"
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
		r.ID, r.Peers, r.Tools, r.Ratings = "", []string{
			o.text("", "peer"),
		}, []string{
			o.text("", "tools"),
		}, []string{
			"high",
		}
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
			wanted := options == "" || o.random.IntN(3) == 0 ||
				(slices.Contains([]string{"name", "purpose"}, name) && o.random.IntN(4) > 0)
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
	if field == "why" ||
		(field == "reason" && !strings.HasPrefix(op, "emergency")) { // so is a stop's note, which goes to no peer
		return fresh
	}
	if field == "action" ||
		(op == client.Grant.Name && field == "tools") { // and what it consults about, and the names in a mandate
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
	for open := n.Tickets(); len(open) > 0; open = n.Tickets() { // to deny one may end others
		if t := open[0]; t.Kind == "emergency" {
			w.Check(n.Approve(t.ID))
		} else {
			n.Deny(t.ID)
		}
	}
}
