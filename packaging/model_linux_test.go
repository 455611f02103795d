package packaging

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A model stands in for a language model. The test speaks for it, one reply at
// a time. A request that the test is not waiting for is told that all is done.
type model struct {
	url     string // with no path
	dialect dialect

	mu      sync.Mutex
	waiting []*expectation
	last    string // the last request that nobody waited for
}

// A dialect is one vendor's API.
type dialect interface {
	// parse reads a request, all but its body and replies.
	parse(r *http.Request, body []byte) (request, error)
	// reply writes the model's next step: a call with that id or, if call is nil, the end of its turn.
	reply(w http.ResponseWriter, r request, id string, call *toolCall)
}

// A request is a runtime asking for the model's next step.
type request struct {
	path, body string
	// hasTools tells a step of the agent from a side question, such as for a title.
	hasTools bool
	// results are what the tools have returned so far, by the id of the call.
	results map[string]string

	replies chan step
}

type step struct {
	id   string
	call *toolCall
}

// A toolCall is what the model asks a runtime to do.
type toolCall struct {
	namespace, name string
	args            object
}

// An object is JSON whose shape is the runtime's or the vendor's to choose.
type object = map[string]any

func (c toolCall) String() string { return c.name + " " + encode(c.args) }

// An expectation claims the first request that it matches.
type expectation struct {
	what    string
	matches func(request) bool
	arrived chan request
}

// serveModel starts a model on the machine's loopback.
func serveModel(t *testing.T, m *machine, d dialect) *model {
	t.Helper()
	listener := m.listen(t)
	scripted := &model{url: "http://" + listener.Addr().String(), dialect: d}
	server := &http.Server{Handler: scripted}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return scripted
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	asked, err := m.dialect.parse(r, body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	asked.path, asked.body, asked.replies = r.URL.Path, string(body), make(chan step, 1)
	if !m.offer(asked) {
		asked.replies <- step{}
	}
	select {
	case next := <-asked.replies:
		m.dialect.reply(w, asked, next.id, next.call)
	case <-r.Context().Done():
	}
}

// offer gives a request to whoever expects it, and reports whether anyone did.
func (m *model) offer(r request) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	i := slices.IndexFunc(m.waiting, func(e *expectation) bool { return r.hasTools && e.matches(r) })
	if i < 0 {
		m.last = r.body
		return false
	}
	m.waiting[i].arrived <- r
	m.waiting = slices.Delete(m.waiting, i, i+1)
	return true
}

// expect must come before whatever causes the request.
func (m *model) expect(what string, matches func(request) bool) *expectation {
	m.mu.Lock()
	defer m.mu.Unlock()
	e := &expectation{what, matches, make(chan request, 1)}
	m.waiting = append(m.waiting, e)
	return e
}

// expectText expects a request that has text anywhere in it.
func (m *model) expectText(text string) *expectation {
	return m.expect("a request with "+text, func(r request) bool { return strings.Contains(r.body, text) })
}

// A turn is a runtime waiting for its model, which the test answers.
type turn struct {
	model   *model
	request request
	// exited gives the outcome of the runtime's program, if the test started one for this turn.
	exited chan outcome
}

// join waits for an expected request, and takes up its turn.
func (m *model) join(t *testing.T, e *expectation) *turn {
	t.Helper()
	joined := &turn{model: m}
	joined.await(t, e)
	return joined
}

func (tn *turn) await(t *testing.T, e *expectation) {
	t.Helper()
	select {
	case tn.request = <-e.arrived:
	case got := <-tn.exited:
		t.Fatalf("the runtime ended before %s: %s", e.what, got)
	case <-time.After(patience):
		tn.model.mu.Lock()
		defer tn.model.mu.Unlock()
		last := tn.model.last
		t.Fatalf("gave up waiting for %s; the last other request ended in: %s", e.what, last[max(0, len(last)-2000):])
	}
}

// call has the runtime make a tool call, and returns what the model is then told of it.
func (tn *turn) call(t *testing.T, c toolCall) string {
	t.Helper()
	return tn.issue(c)(t)
}

// issue starts a call, and returns the function that waits for its result.
func (tn *turn) issue(c toolCall) func(*testing.T) string {
	id := "call" + rand.Text()
	next := tn.model.expect("the result of "+c.String(), func(r request) bool {
		_, answered := r.results[id]
		return answered
	})
	tn.request.replies <- step{id, &c}
	return func(t *testing.T) string {
		t.Helper()
		tn.await(t, next)
		t.Logf("%s\n→ %.400s", c, tn.request.results[id])
		return tn.request.results[id]
	}
}

// end finishes the turn, and waits for the runtime's program if the test started one.
func (tn *turn) end(t *testing.T) {
	t.Helper()
	tn.request.replies <- step{}
	if tn.exited == nil {
		return
	}
	if got := <-tn.exited; got.code != 0 {
		t.Errorf("the runtime failed: %s", got)
	}
}

// sendEvent writes a server-sent event, named for its type if it has one.
func sendEvent(w http.ResponseWriter, event object) {
	w.Header().Set("Content-Type", "text/event-stream")
	if name, ok := event["type"]; ok {
		fmt.Fprintf(w, "event: %s\n", name)
	}
	fmt.Fprintf(w, "data: %s\n\n", encode(event))
}

func encode(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // the tests encode only plain data
	}
	return string(encoded)
}

// plainText returns a result that is either a string or a list of blocks with text.
func plainText(content json.RawMessage) string {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return text
	}
	var blocks []struct{ Text string }
	if json.Unmarshal(content, &blocks) != nil {
		return string(content)
	}
	for _, block := range blocks {
		text += block.Text + "\n"
	}
	return text
}
