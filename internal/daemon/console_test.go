package daemon_test

import (
	"net/http"
	"strings"
	"testing"

	"agentd/client"
	"agentd/internal/daemon"
	"agentd/internal/edge/transport/memory"
	"agentd/internal/edge/web"
	. "agentd/internal/testkit/daemontest"
)

// This runs on the real clock, since it takes real ports.
func TestTheConsolesPort(t *testing.T) {
	w := &World{Network: memory.NewNetwork(1), T: t}
	alice := w.Add("alice")
	restart := func(address string) client.Console {
		alice.Stop()
		d, err := daemon.Start(alice.Home, daemon.Options{Console: address})
		w.Check(err)
		alice.Daemon, alice.Agent = d, d.Connect()
		return Do(alice, client.GetStatus, client.None{}).Console
	}
	first := restart("127.0.0.1:0")
	Equal(w, "the console after a restart", restart("127.0.0.1:0"), first)
	for host, want := range map[string]int{"": http.StatusOK, "localhost:8080": http.StatusOK, "rebound.example.org": http.StatusForbidden} {
		r, err := http.NewRequest(http.MethodGet, first.URL, nil)
		w.Check(err)
		r.Host, r.Close = host, true
		answer, err := http.DefaultClient.Do(r)
		w.Check(err)
		w.Check(answer.Body.Close())
		Equal(w, "the status for the host "+host, answer.StatusCode, want)
	}
	Equal(w, "a console that is off", restart(""), client.Console{})

	address := strings.Trim(strings.TrimPrefix(first.URL, "http:"), "/")
	taken, err := web.Listen(t.Context(), address)
	w.Check(err)
	defer taken.Close()
	if fixed := restart(address); fixed.URL != "" || fixed.Problem == "" {
		t.Errorf("with its fixed port taken, the console is %+v", fixed)
	}
	if moved := restart("127.0.0.1:0"); moved.URL == "" || moved == first {
		t.Errorf("with its remembered port taken, the console is %+v", moved)
	}
}
