// Package console is the principal's face in a browser.
//
// Pages are rendered here, and every form works without the script, which only
// keeps a page fresh. A [page] reads and an [action] writes, both on the
// connection that their login unlocked. Without a login there is only the
// agent's name, its state and the halt button.
package console

import (
	"context"
	"embed"
	"net/http"
	"sync"

	"agentd/client"
)

//go:embed static templates
var files embed.FS

// A Console is the HTTP handler of one daemon. It leaves the Host header to
// package web, through which it must be served.
type Console struct {
	http.Handler
	// agent is never unlocked, and is all that a visitor without a login reaches.
	agent    *client.Conn
	logins   *logins
	verifier *verifier
	close    func()
}

// New returns a console. Each call of connect must make a new connection.
func New(connect func() *client.Conn) *Console {
	ctx, cancel := context.WithCancel(context.Background())
	c := &Console{agent: connect(), logins: &logins{connect: connect, open: map[string]*login{}}}
	c.verifier = &verifier{ctx: ctx, conn: c.agent}
	c.close = sync.OnceFunc(func() {
		cancel()
		c.logins.close()
		_ = c.agent.Close()
	})

	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", c.door)
	mux.HandleFunc("POST /{$}", c.logIn)
	mux.HandleFunc("GET /static/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "static/"+r.PathValue("file"))
	})
	// The button must work on a page whose login has ended, too.
	mux.HandleFunc("POST /halt", c.halt)
	mux.HandleFunc("POST "+inside+"halt", c.halt)
	mux.HandleFunc("POST "+inside+"log-out", c.logOut)
	for _, p := range pages {
		mux.HandleFunc("GET "+inside+p.name, c.loggedIn(p.serve))
	}
	for _, a := range actions {
		mux.HandleFunc("POST "+inside+a.name, c.loggedIn(a.serve))
	}
	mux.HandleFunc("GET "+inside, c.loggedIn(func(v *visit) { v.redirect(v.login.path() + conversationsPage.name) }))
	c.Handler = guard(mux)
	return c
}

// Close ends every login.
func (c *Console) Close() { c.close() }

var pages = []*page{
	conversationsPage, ticketsPage, ticketPage, peersPage, peerPage, vaultPage, factPage, calendarPage,
	emergenciesPage, logPage, entryPage, safetyPage, resumePage, importPage, framePage,
}

var actions = []action{
	{"send", conversationsPage, send},
	{"approve", ticketPage, approve},
	{"deny", ticketPage, deny},
	{"invite", peersPage, invite},
	{"cancel-invite", peersPage, cancelInvite},
	{"join", peersPage, join},
	{"set-peer", peerPage, setPeer},
	{"reset-peer", peerPage, resetPeer},
	{"remove-peer", peerPage, removePeer},
	{"add-fact", vaultPage, addFact},
	{"show-fact", factPage, showFact},
	{"change-fact", factPage, changeFact},
	{"remove-fact", factPage, removeFact},
	{"grant-fact", factPage, grantFact},
	{"revoke-fact", factPage, revokeFact},
	{"read-import", importPage, readImport},
	{"confirm-import", importPage, confirmImport},
	{"cancel-import", importPage, cancelImport},
	{"export-facts", importPage, exportFacts},
	{"add-calendar", calendarPage, addCalendar},
	{"remove-calendar", calendarPage, removeCalendar},
	{"set-hours", calendarPage, setHours},
	{"download", calendarPage, download},
	{"verify", logPage, verify},
	{"pause", safetyPage, pause},
	{"set-budget", safetyPage, setBudget},
	{"resume", resumePage, resume},
}

// Routes names every page and action that takes a login, so that a test of what
// the console gives away misses none.
func Routes() (names []string) {
	for _, p := range pages {
		names = append(names, p.name)
	}
	for _, a := range actions {
		names = append(names, a.name)
	}
	return names
}
