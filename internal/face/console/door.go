package console

import (
	"cmp"
	"context"
	"net/http"

	"agentd/client"
)

// door is the login page.
func (c *Console) door(w http.ResponseWriter, r *http.Request) {
	var o outcome
	if r.URL.Query().Has("ended") {
		o.Notice = "You are logged out. That happens after half an hour away, when you log out anywhere or " +
			"change your passphrase, and when agentd restarts."
	}
	c.showDoor(w, r, o, nil)
}

// showDoor is all that is rendered without a login. It passes on only the name
// and the state, so that no template can show more.
func (c *Console) showDoor(w http.ResponseWriter, r *http.Request, o outcome, problem error) {
	s, err := client.GetStatus.Call(r.Context(), c.agent, client.None{})
	render(w, "login", view{
		Title: "Log in", Source: "/", Outcome: o, Problem: cmp.Or(problem, err),
		Status: client.Status{Agent: s.Agent, Standing: s.Standing},
	})
}

func (c *Console) logIn(w http.ResponseWriter, r *http.Request) {
	var l *login
	err := parseForm(w, r, maxForm)
	if err == nil {
		l, err = c.logins.begin(r.Context(), r.PostFormValue("passphrase"))
	}
	if err != nil {
		c.showDoor(w, r, outcome{}, err)
		return
	}
	l.setCookie(w, 0)
	http.Redirect(w, r, l.path()+conversationsPage.name, http.StatusSeeOther)
}

// logOut ends every login, since an earlier one is still in the browser's history.
func (c *Console) logOut(w http.ResponseWriter, r *http.Request) {
	if l := c.logins.find(r); l != nil {
		c.logins.endAll()
		l.setCookie(w, -1)
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

// halt takes no login, and nothing from the request. Closing the tab does not call it off.
func (c *Console) halt(w http.ResponseWriter, r *http.Request) {
	stopped, err := client.Halt.Call(
		context.WithoutCancel(r.Context()),
		c.agent,
		client.StopRequest{Note: "The halt button in the console was pressed."},
	)
	if err != nil {
		c.showDoor(w, r, outcome{}, err)
		return
	}
	next := "/"
	if l := c.logins.find(r); l != nil {
		next = l.path() + resumePage.name
		l.swap(outcome{to: resumePage, Notice: reach(stopped)})
	}
	http.Redirect(w, r, next, http.StatusSeeOther)
}

// loggedIn sends whoever has no login to the door.
func (c *Console) loggedIn(serve func(*visit)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		l := c.logins.find(r)
		if l == nil {
			http.Redirect(w, r, "/?ended", http.StatusSeeOther)
			return
		}
		v := &visit{w: w, r: r, login: l, verifier: c.verifier}
		if !v.refreshing() || r.Header.Get(activeHeader) != "" {
			l.touch()
		}
		serve(v)
	}
}
