package console

import (
	"cmp"
	"net/url"
	"strconv"
	"time"

	"agentd/client"
)

// The script keeps a page fresh by asking for it again with these headers.
const (
	// afterHeader is the length of the log when the page was made, or "now".
	afterHeader = "Console-After"
	// activeHeader says that somebody has typed or scrolled since the last request.
	activeHeader = "Console-Active"
)

// refreshWait bounds the wait for a new entry, because receipts, presence and
// refills change a page without one.
const refreshWait = 3 * time.Second

// A page is a template of that name, and what fills it.
type page struct {
	name, title string
	// section is the page in the menu to which it belongs, if not itself.
	section string
	// still pages are never read again: what the principal decides on must not
	// change under their hand.
	still bool
	load  func(*visit) any
}

// framePage is the parts of a still page that do change.
var framePage = &page{name: "frame", load: func(v *visit) any { return v.verifier.state() }}

func (p *page) address(about url.Values) string {
	if len(about) == 0 {
		return p.name
	}
	return p.name + "?" + about.Encode()
}

func (v *visit) refreshing() bool { return v.r.Header.Get(afterHeader) != "" }

func (p *page) serve(v *visit) {
	var o outcome
	if !v.refreshing() {
		o = v.login.swap(outcome{})
	} else if after, err := strconv.ParseUint(v.r.Header.Get(afterHeader), 10, 64); err == nil {
		call(v, client.Log, client.LogRequest{From: &after, Limit: 1, Wait: client.In(refreshWait)})
	}
	if o.to != p {
		o = outcome{}
	}
	p.show(v, o, nil)
}

func (p *page) show(v *visit, o outcome, problem error) {
	shown := view{
		Title: p.title, Section: cmp.Or(p.section, p.name), LoggedIn: true, Source: p.address(v.r.URL.Query()),
		Outcome: o, Form: v.r.PostForm,
	}
	// The length of the log is read first, so that whatever this page misses ends the next wait.
	shown.After = strconv.FormatUint(call(v, client.Log, client.LogRequest{Limit: 1}).Next, 10)
	shown.Status = call(v, client.GetStatus, client.None{})
	shown.Data = p.load(v)
	if v.verifier.state().Running {
		shown.After = "now" // its end is not an entry
	}
	name := p.name
	if v.err != nil {
		name = "missing"
	}
	// A search is too slow to repeat, and old entries do not change.
	if p.still || v.err != nil || v.query("search") != "" || v.query("before") != "" {
		shown.Source = framePage.name
	}
	shown.Problem = cmp.Or(problem, v.err)
	render(v.w, name, shown)
}
