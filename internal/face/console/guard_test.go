package console_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/safetystop"
)

const door = "Your passphrase"

func TestALoginTakesBothOfItsSecrets(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice := w.Add("alice")
		v := logIn(w, alice)
		v.hides(v.get("vault"), door)
		Equal(
			w,
			"the cookie",
			[]any{v.cookie.Path, v.cookie.HttpOnly, v.cookie.SameSite},
			[]any{v.path, true, http.SameSiteStrictMode},
		)

		for _, partial := range []visitor{
			{w, v.console, v.path, nil},
			{w, v.console, v.path, &http.Cookie{Name: v.cookie.Name, Value: "wrong"}},
			{w, v.console, "/s/WRONG/", v.cookie},
			{w, v.console, "/s/" + v.cookie.Value + "/", v.cookie},
		} {
			v.shows(partial.get("vault"), door)
			v.shows(partial.post("set-budget", "mode", "off"), door)
		}
		Equal(w, "the budget", alice.Status().Budget.Mode, safetystop.Default)
		v.hides(v.follow(v.do(http.MethodGet, "vault", nil, "Cookie", v.cookie.Name+"=from-another-port")), door)

		v.shows(v.post("/", "passphrase", "a wrong one"), door, `id="problem"`)
		v.shows(v.post("/", "passphrase", strings.Repeat("x", 2<<20)), "That is too large")
		v.post("log-out")
		v.shows(v.get("vault"), door)
	})
}

func TestOnlyAPersonKeepsALoginAlive(t *testing.T) {
	Run(t, 1, func(w *World) {
		v := logIn(w, w.Add("alice"))
		refresh := func(headers ...string) string {
			w.Settle(20 * time.Minute)
			return v.follow(v.do(http.MethodGet, "tickets", nil, append(headers, "Console-After", "now")...))
		}
		v.hides(refresh("Console-Active", "yes"), door)
		v.hides(refresh(), door)
		v.shows(refresh(), door)
	})
}

func TestOtherSitesAreRefused(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice := w.Add("alice")
		v := logIn(w, alice)
		for _, header := range [][]string{
			{"Origin", "https://example.org"}, {"Origin", "http://127.0.0.1:4653"}, {"Origin", "null"},
			{"Sec-Fetch-Site", "same-site"}, {"Sec-Fetch-Site", "cross-site"},
		} {
			for _, action := range []string{"/", "/halt", "halt", "set-budget", "log-out"} {
				Equal(
					w,
					action+" with "+header[1],
					v.do(http.MethodPost, action, form("mode", "off"), header...).Code,
					http.StatusForbidden,
				)
			}
			Equal(w, "a page with "+header[1], v.do(http.MethodGet, "vault", nil, header...).Code, http.StatusForbidden)
		}
		Equal(
			w,
			"a link to the door",
			v.do(http.MethodGet, "/", nil, "Sec-Fetch-Site", "cross-site").Code,
			http.StatusOK,
		)
		v.get("halt")
		Equal(w, "the state", alice.Status().State, safetystop.Running)

		for _, page := range []string{"/", "vault", "/static/console.js", "/s/WRONG/vault"} {
			h := v.do(http.MethodGet, page, nil).Header()
			v.shows(
				h.Get("Content-Security-Policy"),
				"default-src 'none'",
				"frame-ancestors 'none'",
				"form-action 'self'",
			)
			Equal(
				w,
				"the headers of "+page,
				h.Get("Cache-Control")+" "+h.Get("Referrer-Policy"),
				"no-store same-origin",
			)
		}
	})
}

func TestHaltTakesNoLoginAndResumeClearsOnlyWhatWasShown(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		stranger := visit(w, alice)
		for _, action := range []string{"/halt", "/s/ENDED/halt"} {
			stranger.shows(stranger.post(action), door, "Halted")
			Do(alice, client.Resume, client.ResumeRequest{})
		}

		bob.Stop()
		alice.Send(bob, "on second thoughts")
		v := logIn(w, alice)
		page := v.post("halt")
		v.shows(page, "on second thoughts", "Drop 1 message")
		v.hides(page, `id="stopped"`)
		Do(alice, client.Pause, client.PauseRequest{})
		page = v.submit(page, "resume", "drop", "all")
		v.shows(page, "nothing was done", "paused until", "Drop 1 message")
		v.shows(v.submit(page, "resume", "drop", "all"), "running again", "You dropped 1 waiting message")
	})
}

func TestAPeersTextStaysInert(t *testing.T) {
	const hostile = "<script>x()</script><a href=\"https://example.org\">@everyone</a> \u202egnp.exe\u2066\x1b[31m\r\u200b"
	Run(t, 1, func(w *World) {
		alice, bob := w.Add("alice"), w.Add(`<img src="x">`)
		w.Pair(alice, "spouse", bob, "spouse")
		alice.Keep("passport", "X4471902", 3, "", "medical")
		bob.Deliver(alice, hostile)
		index := len(alice.Entries()) - 1
		Do(bob, client.Ask, client.AskRequest{Peer: "alice", Name: "passport", Purpose: hostile, Wait: Patience})
		ticket := alice.Ticket()
		Do(
			bob,
			client.Claim,
			client.EmergencyRequest{Peer: "alice", Condition: "medical", Reason: hostile, Wait: Patience},
		)

		v := logIn(w, alice)
		markup := []string{"<script>", "<img src=\"x", `href="https:`, "\u202e", "\u2066", "\x1b", "\r", "\u200b"}
		for _, name := range []string{"conversations", "log", "entry?index=" + strconv.Itoa(index), "ticket?id=" + ticket.String(), "emergencies"} {
			page := v.get(name)
			v.shows(page, "&lt;script&gt;x()", "[U+202E]gnp.exe[U+2066][U+001B]")
			v.hides(page, markup...)
		}
		v.hides(v.get("conversations")+v.get("log")+v.get("emergencies"), "X4471902")
		for _, name := range []string{"tickets", "peers", "peer?id=" + bob.ID().String(), "vault", "safety", "log?search=%22%3E%3Cscript%3E%ff"} {
			v.hides(v.get(name), markup...)
		}
	})
}
