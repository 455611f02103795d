package console_test

import (
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing/synctest"

	"agentd/internal/face/console"
	. "agentd/internal/testkit/daemontest"
)

const origin = "http://127.0.0.1:4652"

// A visitor is a browser without a script, which calls the console's handler.
type visitor struct {
	*World
	console *console.Console
	// path and cookie are the two secrets of its login.
	path   string
	cookie *http.Cookie
}

func visit(w *World, n *Node) *visitor {
	c := console.New(n.Daemon.Connect)
	w.T.Cleanup(c.Close)
	return &visitor{World: w, console: c, path: "/"}
}

func logIn(w *World, n *Node) *visitor {
	w.T.Helper()
	return visit(w, n).logIn()
}

func (v *visitor) logIn() *visitor {
	w := v.World
	w.T.Helper()
	answer := v.do(http.MethodPost, "", form("passphrase", Passphrase))
	Equal(w, "the status of a login", answer.Code, http.StatusSeeOther)
	v.path = strings.TrimSuffix(answer.Header().Get("Location"), "conversations")
	var err error
	v.cookie, err = http.ParseSetCookie(answer.Header().Get("Set-Cookie"))
	w.Check(err)
	return v
}

func form(pairs ...string) io.Reader {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		values.Add(pairs[i], pairs[i+1])
	}
	return strings.NewReader(values.Encode())
}

// do makes one request, with headers as pairs.
func (v *visitor) do(method, page string, body io.Reader, headers ...string) *httptest.ResponseRecorder {
	if !strings.HasPrefix(page, "/") {
		page = v.path + page
	}
	r := httptest.NewRequestWithContext(v.T.Context(), method, origin+page, body)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	if v.cookie != nil {
		r.AddCookie(v.cookie)
	}
	answer := httptest.NewRecorder()
	v.console.ServeHTTP(answer, r)
	return answer
}

// follow returns the page at which an answer ends.
func (v *visitor) follow(answer *httptest.ResponseRecorder) string {
	v.T.Helper()
	if answer.Code == http.StatusSeeOther {
		return v.get(answer.Header().Get("Location"))
	} else if answer.Code != http.StatusOK && answer.Code != http.StatusUnprocessableEntity {
		v.T.Fatalf("the console answered %d: %s", answer.Code, answer.Body)
	}
	return answer.Body.String()
}

func (v *visitor) get(page string) string {
	v.T.Helper()
	synctest.Wait()
	return v.follow(v.do(http.MethodGet, page, nil))
}

func (v *visitor) post(action string, pairs ...string) string {
	v.T.Helper()
	return v.follow(v.do(http.MethodPost, action, form(pairs...), "Origin", origin))
}

func (v *visitor) shows(page string, texts ...string) {
	v.T.Helper()
	for _, text := range texts {
		if !strings.Contains(page, text) {
			v.T.Fatalf("the page lacks %q:\n%s", text, page)
		}
	}
}

func (v *visitor) hides(page string, texts ...string) {
	v.T.Helper()
	for _, text := range texts {
		if strings.Contains(page, text) {
			v.T.Fatalf("the page has %q:\n%s", text, page)
		}
	}
}

// find returns what the group in pattern matches.
func (v *visitor) find(page, pattern string) string {
	v.T.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(page)
	if match == nil {
		v.T.Fatalf("the page lacks %s:\n%s", pattern, page)
	}
	return html.UnescapeString(match[1])
}
