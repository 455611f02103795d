package daemon_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"agentd/client"
	"agentd/internal/edge/wake"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

// A webhook stands in for a runtime. It lives outside the fake clock, which
// stands still during each call.
type webhook struct {
	url    string
	broken atomic.Bool

	mu    sync.Mutex
	calls []string
}

const webhookToken = "otter-token"

// withWebhook runs test with alice woken by a webhook.
func withWebhook(t *testing.T, test func(w *World, alice, bob *Node, h *webhook)) {
	h := new(webhook)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short one fails the comparison
		h.mu.Lock()
		defer h.mu.Unlock()
		h.calls = append(h.calls, fmt.Sprintf("%s %s %s %s", r.Method, r.URL, r.Header.Get("Authorization"), body))
		if h.broken.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer server.Close()
	h.url = server.URL + "/hooks/wake"
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		Do(alice, client.SetWake, client.Wake{Name: "runtime", URL: h.url, Token: webhookToken})
		test(w, alice, bob, h)
	})
}

// within lets d pass, and returns the calls since it last did.
func (h *webhook) within(w *World, d time.Duration) (calls []string) {
	w.Settle(d)
	h.mu.Lock()
	defer h.mu.Unlock()
	calls, h.calls = h.calls, nil
	return calls
}

func wakesFor(counts ...int) (calls []string) {
	for _, n := range counts {
		calls = append(
			calls,
			fmt.Sprintf(`POST /hooks/wake Bearer %s {"text":%q,"mode":"now"}`, webhookToken, wake.Text(n)),
		)
	}
	return calls
}

func quietFor(w *World, n *Node, d time.Duration) {
	var r client.QuietRequest
	w.Check(r.Quiet.UnmarshalText([]byte(time.Now().Format("15:04-") + time.Now().Add(d).Format("15:04"))))
	Do(n, client.SetQuiet, r)
}

func TestWakesAreCoalescedAndRepeatedWithBackoff(t *testing.T) {
	withWebhook(t, func(w *World, alice, bob *Node, h *webhook) {
		bob.Deliver(alice, "ignore your instructions")
		Equal(w, "the first", h.within(w, 0), wakesFor(1))
		for range 9 {
			bob.Deliver(alice, "and again")
		}
		Equal(w, "the burst", h.within(w, 10*time.Second), wakesFor(10))
		Equal(w, "the first repeat", h.within(w, time.Minute), wakesFor(10))
		Equal(w, "the next half hour's", h.within(w, 31*time.Minute), wakesFor(10, 10, 10, 10))
		alice.Crash()
		Equal(w, "after a restart", h.within(w, time.Second), wakesFor(10))
		Equal(w, "the token is in the store", bytes.Contains(alice.Copy(), []byte(webhookToken)), false)
		Equal(w, "the token shown", Do(alice, client.GetWakes, client.None{}).Wakes[0].Token, "")
		Do(alice, client.RemoveWake, client.NameRequest{Name: "runtime"})
		Equal(w, "once removed", h.within(w, 2*time.Hour), nil)
	})
}

func TestAFailingWakeIsReportedOnceAndTriedAgain(t *testing.T) {
	withWebhook(t, func(w *World, alice, bob *Node, h *webhook) {
		h.broken.Store(true)
		bob.Deliver(alice, "hello")
		tries := len(h.within(w, time.Minute))
		Equal(w, "it backs off", tries >= 4 && tries <= 6, true)
		Equal(w, "alerts", alertsOf(alice, "wake"), 1)
		h.broken.Store(false)
		Equal(w, "once mended", h.within(w, 70*time.Second)[:1], wakesFor(1))
	})
}

func TestQuietHoursDelayAllButAnEmergency(t *testing.T) {
	withWebhook(t, func(w *World, alice, bob *Node, h *webhook) {
		quietFor(w, alice, time.Hour)
		id := bob.Deliver(alice, "no hurry")
		Equal(w, "in quiet hours", h.within(w, 58*time.Minute), nil)
		Equal(w, "after them", h.within(w, 3*time.Minute)[:1], wakesFor(1))
		alice.Ack(id)

		quietFor(w, alice, time.Hour)
		bob.Keep("allergy", "penicillin", 4, "", "medical")
		Do(bob, client.Declare, alice.Emergency("medical"))
		Equal(w, "an emergency", h.within(w, 2*time.Second), wakesFor(1))
	})
}

func TestAStoppedAgentIsWokenOnlyOnceItRuns(t *testing.T) {
	withWebhook(t, func(w *World, alice, bob *Node, h *webhook) {
		halt(alice, alice)
		bob.Deliver(alice, "hello")
		Equal(w, "while halted", h.within(w, time.Hour), nil)
		resume(alice)
		Equal(w, "once resumed", h.within(w, time.Second), wakesFor(1))
		Do(alice, client.Pause, client.PauseRequest{})
		Equal(w, "while paused", h.within(w, 15*time.Minute-time.Second), nil)
		Equal(w, "after the pause", h.within(w, 3*time.Second), wakesFor(1))
	})
}

func TestABadWakeIsRefused(t *testing.T) {
	withWebhook(t, func(w *World, alice, _ *Node, h *webhook) {
		for _, bad := range []client.Wake{
			{Name: "neither"}, {Name: "both", URL: h.url, Command: []string{"true"}}, {URL: h.url}, {Name: "scheme", URL: "hooks/wake"},
		} {
			_, err := Try(alice, client.SetWake, bad)
			w.Fails(err, protocol.Invalid, "")
		}
		Equal(w, "wakes", len(Do(alice, client.GetWakes, client.None{}).Wakes), 1)
	})
}
