package daemon_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"agentd/client"
	"agentd/internal/face/console"
	. "agentd/internal/testkit/daemontest"
)

func TestTheConsoleServesNothingPrivateWithoutALogin(t *testing.T) {
	t.Parallel()
	Run(t, 3, func(w *World) {
		m := dig(w, rand.New(rand.NewPCG(3, *canarySeed)))
		alice, spouse := m.alice.Node, m.peers[0].Node
		open := m.canary("tier1").value
		alice.Deliver(spouse, open)
		Do(spouse, client.Ask, client.AskRequest{Peer: "alice", Name: approvedCanary, Purpose: open, Wait: Patience})
		ticket := alice.Ticket().String()
		Do(spouse, client.Claim, alice.Emergency("medical"))
		Do(alice, client.Pause, client.PauseRequest{StopRequest: client.StopRequest{Note: open}})

		c := console.New(alice.Daemon.Connect)
		defer c.Close()
		request := func(method, target, form, cookie string) *httptest.ResponseRecorder {
			r, answer := httptest.NewRequest(method, target, strings.NewReader(form)), httptest.NewRecorder()
			r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
			r.Header.Set("Cookie", cookie)
			c.ServeHTTP(answer, r)
			return answer
		}
		// The principal is logged in meanwhile, and a visitor may have either of her two secrets.
		login := request(http.MethodPost, "/", "passphrase="+url.QueryEscape(Passphrase), "").Header()
		inside := strings.TrimSuffix(login.Get("Location"), "conversations")
		cookie, _, _ := strings.Cut(login.Get("Set-Cookie"), ";")
		about := "?name=" + approvedCanary + "&id=" + ticket
		m.search(
			"the page of a ticket",
			request(http.MethodGet, inside+"ticket"+about, "", cookie).Body.Bytes(),
			approvedCanary,
			func(canary) bool { return false },
		)

		var served []byte
		for _, route := range append(console.Routes(), "", "halt", "log-out", "static/console.js", "static/console.css", "templates/layout.html") {
			for _, method := range []string{http.MethodGet, http.MethodPost} {
				for _, visitor := range [][2]string{{"/", ""}, {"/", cookie}, {inside, ""}, {"/s/GUESS/", cookie}} {
					answer := request(method, visitor[0]+route+about, "", visitor[1])
					served = fmt.Appendln(served, answer.Header(), answer.Body)
				}
			}
		}
		m.search("what the console serves without a login", served, "", func(canary) bool { return true })
		for _, private := range []string{spouse.Name, spouse.ID().String(), approvedCanary, ticket, alice.Card.PrincipalName} {
			if strings.Contains(string(served), private) {
				t.Errorf("the console shows %q without a login", private)
			}
		}
		Equal(w, "the open tickets", len(alice.Tickets()), 2)
	})
}
