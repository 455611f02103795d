package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"agentd/client"
	"agentd/internal/rule/calendar"
	"agentd/protocol"
)

const (
	// maxForm fits the longest text with every byte escaped.
	maxForm   = 4 * protocol.MaxText
	maxUpload = calendar.MaxSize + maxForm
)

// A visit is one request with a login. After its first error no more operations
// are performed, so that pages and actions read straight through.
type visit struct {
	w        http.ResponseWriter
	r        *http.Request
	login    *login
	verifier *verifier
	err      error
}

// call performs op as the principal.
func call[In, Out any](v *visit, op client.Op[In, Out], in In) (out Out) {
	if v.err == nil {
		out, v.err = op.Call(v.r.Context(), v.login.conn, in)
	}
	return out
}

// decide performs op on what the form's page showed, and nothing if that has changed.
func decide[In, Out any](v *visit, op client.Op[In, Out], in In) (out Out) {
	if v.err == nil {
		out, v.err = op.Decide(v.r.Context(), v.login.conn, client.Version(v.field("version")), in)
	}
	return out
}

func (v *visit) fail(err error) { v.err = cmp.Or(v.err, err) }

// require fails with a complaint about the form, unless ok.
func (v *visit) require(ok bool, complaint string) {
	if !ok {
		v.fail(protocol.Invalid.Errorf("%s", complaint))
	}
}

// query returns a part of the address, which says what a page or an action is about.
func (v *visit) query(name string) string { return strings.ToValidUTF8(v.r.URL.Query().Get(name), "?") }

// index returns a part of the address that is an index into the log, or else 0.
func (v *visit) index(name string) uint64 {
	n, _ := strconv.ParseUint(v.query(name), 10, 64)
	return n
}

// field returns what was typed, without the line ends that browsers add.
func (v *visit) field(name string) string {
	return strings.ReplaceAll(v.r.PostForm.Get(name), "\r\n", "\n")
}

// tier returns the tier in a field, or 0 if that is empty.
func (v *visit) tier(name string) protocol.Tier {
	n, err := strconv.ParseUint(cmp.Or(v.field(name), "0"), 10, 3)
	v.require(err == nil, "choose a tier from 1 to 4")
	return protocol.Tier(n)
}

func (v *visit) redirect(to string) { http.Redirect(v.w, v.r, to, http.StatusSeeOther) }

// parseForm keeps an upload in memory, since a calendar's titles belong in no file.
func parseForm(w http.ResponseWriter, r *http.Request, limit int64) error {
	r.Body = http.MaxBytesReader(w, r.Body, limit)
	err := r.ParseForm()
	if err == nil {
		err = r.ParseMultipartForm(limit)
	}
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return protocol.Invalid.Errorf("that is too large: the limit is %d MiB", max((limit-maxForm)>>20, 1))
	} else if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return protocol.Invalid.Errorf("the form could not be read; please try again")
	}
	return nil
}

// An outcome is what an action has to say. The page that follows shows it, once.
type outcome struct {
	to    *page
	about url.Values

	Notice string
	// Next is a step that the notice suggests, if any.
	Next *link
	// Secret is an invite or a fact's value, which must be in no address.
	Secret string
	Told   []client.Disclosure
}

// An action is what a form does.
type action struct {
	name string
	// on has the form, and is shown again with what was typed if the action fails.
	on *page
	// do returns an outcome with no page if it has answered by itself.
	do func(*visit) outcome
}

func (a action) serve(v *visit) {
	limit := int64(maxForm)
	switch a.on {
	case calendarPage:
		limit = maxUpload
	case importPage:
		limit = maxImport
	}
	v.fail(parseForm(v.w, v.r, limit))
	switch o := a.do(v); {
	case v.err != nil:
		problem := v.err
		v.err = nil
		if protocol.CodeOf(problem) == protocol.Stale {
			v.r.PostForm = nil // what was chosen on the old page must not be saved from the new one
			problem = fmt.Errorf("%w; here it is as it stands now", problem)
		}
		a.on.show(v, outcome{}, problem)
	case o.to != nil:
		v.login.swap(o)
		v.redirect(o.to.address(o.about))
	}
}
