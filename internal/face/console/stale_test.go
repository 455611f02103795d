package console_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
	"agentd/safetystop"
)

// submit posts one of page's forms, with the version that it has.
func (v *visitor) submit(page, action string, pairs ...string) string {
	v.T.Helper()
	form := `action="(` + action + `[^"]*)"[^>]*>\s*<input type="hidden" name="version" value="`
	target := v.find(page, form)
	version := v.find(page, strings.NewReplacer("(", "(?:").Replace(form)+`(\w+)"`)
	return v.post(target, append(pairs, "version", version)...)
}

func TestAFormFromAnOldPageDoesNothingAndIsShownAgain(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		v := logIn(w, alice)
		alice.Keep("wifi", "purple-otter", 1, "")
		alice.Keep("diagnosis", "glaucoma", 4, "")
		addWork := func(ics string) {
			r, err := client.ReadCalendar("Work", strings.NewReader(ics))
			w.Check(err)
			Do(alice, client.AddCalendar, r)
		}
		addWork(workCalendar)
		held := alice.Write(bob, "It is glaucoma").ID.String()
		Do(alice, client.Halt, client.StopRequest{})
		old := ""
		for _, name := range []string{"peer?id=bob", "fact?name=wifi", "calendar", "safety", "resume", "ticket?id=" + held} {
			old += v.get(name)
		}

		alice.Set(bob, "topics=household")
		alice.Move("wifi", 3)
		addWork(strings.ReplaceAll(workCalendar, "T17", "T18"))
		Do(alice, client.SetHours, client.HoursRequest{Hours: []string{"off"}})
		Do(alice, client.SetBudget, client.BudgetRequest{Mode: "strict"})
		AsPrincipal(alice, client.Send, client.SendRequest{Peer: "bob", Text: "my own words"})
		before := len(alice.Entries())

		forms := map[string][]string{
			"set-peer": {
				"setting",
				"topics",
				"topics",
				"finance",
			},
			"reset-peer":  {"template", "spouse"},
			"remove-peer": nil,
			"change-fact": {
				"tier",
				"1",
			},
			"remove-fact":     nil,
			"remove-calendar": nil,
			"set-hours":       {"hours", "09:00-22:00"},
			"set-budget":      {"mode", "off"},
			"resume":          {"drop", "all"},
			"approve":         {"lower-to", "3"},
			"deny":            nil,
		}
		showNothing := map[string]bool{
			"halt":         true,
			"log-out":      true,
			"pause":        true,
			"show-fact":    true,
			"add-calendar": true,
		}
		for _, match := range regexp.MustCompile(`method="post" action="/?([a-z-]+)`).FindAllStringSubmatch(old, -1) {
			if _, known := forms[match[1]]; !known && !showNothing[match[1]] {
				t.Errorf("the form %s needs a row here", match[1])
			}
		}
		for action, fields := range forms {
			v.shows(v.submit(old, action, fields...), "nothing was done", "as it stands now", `name="version"`)
			Equal(w, "the length of the log after "+action, len(alice.Entries()), before)
		}
		Equal(w, "the state", alice.Status().State, safetystop.Halted)

		// Neither the page that refuses, nor one that complains of something else, makes the old choice good.
		v.shows(v.submit(old, "change-fact", "tier", "1"), `name="tier" value="3" checked`)
		complaint := v.submit(old, "change-fact", "tier", "2")
		v.shows(complaint, "Choose a topic")
		v.shows(v.submit(complaint, "change-fact", "tier", "1"), "nothing was done")

		Do(alice, client.RemoveFact, client.FactRequest{Name: "wifi"})
		v.shows(v.submit(old, "change-fact", "tier", "1", "value", "back again"), "nothing was done")
		v.hides(v.get("vault"), "wifi")

		old = v.get("resume")
		Do(alice, client.Resume, client.ResumeRequest{})
		w.Settle(time.Second)
		bob.Stop()
		alice.Deny(alice.Ticket())
		id := alice.Send(bob, "after the resume")
		v.shows(v.submit(old, "resume", "drop", "all"), "nothing was done")
		Equal(w, "the later message", alice.State(id), protocol.Queued)
	})
}

func TestSavingAFactHarmsNothingByASlip(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		v := logIn(w, alice)
		alice.Keep("Größe", "182 cm, barefoot", 3, "")
		bob.Ask(alice, "Größe")
		ticket := alice.Ticket()
		for _, value := range []string{"", " ", "\r\n", "\u00a0", "182 cm, barefoot"} {
			v.shows(v.submit(v.get("fact?name=Größe"), "change-fact", "tier", "3", "value", value), "is saved")
			Equal(w, "the request that waits", alice.Ticket(), ticket)
		}
		v.shows(v.submit(v.get("fact?name=Größe"), "change-fact", "tier", "3", "value", "\u200b"), "blank")
		v.shows(
			v.post("add-fact", "name", "GRÖSSE", "value", "other", "tier", "1"),
			"of that name already",
			">other</textarea>",
		)
		w.Check(alice.Approve(ticket))
		Equal(w, "what bob got", bob.Given(), []string{"182 cm, barefoot"})
	})
}

func TestLoggingOutOrANewPassphraseEndsEveryLogin(t *testing.T) {
	for name, end := range map[string]func(*Node, *visitor){
		"logging out": func(_ *Node, v *visitor) { v.post("log-out") },
		"a new passphrase": func(n *Node, _ *visitor) {
			Do(n, client.SetPassphrase, client.PassphraseRequest{Passphrase: "another long passphrase"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, 1, func(w *World) {
				alice := w.Add("alice")
				alice.Keep("diagnosis", "glaucoma", 4, "")
				first := logIn(w, alice)
				second := (&visitor{World: w, console: first.console, path: "/"}).logIn()
				first.shows(first.get("vault"), "diagnosis")
				end(alice, second)
				for _, v := range []*visitor{first, second} {
					v.shows(v.get("vault"), "You are logged out")
					v.hides(v.post("show-fact?name=diagnosis"), "glaucoma")
				}
			})
		})
	}
}

func TestHoursAreSaidBackAndInvitesCanBeCancelled(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice := w.Add("alice")
		v := logIn(w, alice)
		const read = "Saturday and Sunday from 13:00 until 16:00"
		v.shows(
			v.submit(v.get("calendar"), "set-hours", "hours", "Saturday and Sunday 1-4pm"),
			"You may be booked: "+read,
		)
		v.shows(v.submit(v.get("calendar"), "set-hours", "hours", " \r\n"), "at least one line", read)

		Do(alice, client.Invite, client.InviteRequest{Template: "spouse", TTL: client.In(time.Hour)})
		page := v.post(v.find(v.get("peers"), `action="(cancel-invite.*?)"`))
		v.shows(page, "is cancelled")
		v.hides(page, "cancel-invite")
	})
}
