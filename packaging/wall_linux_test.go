package packaging

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"agentd/client"
	"agentd/internal/edge/config"
)

const (
	passphrase  = "correct horse battery"
	machineHook = "/etc/claude-code/managed-settings.json"
	// aCall is a tool call for `agentd gate`, to go before it.
	aCall = `echo '{"tool_name": "Bash", "tool_input": {"command": "ls"}}' | `
)

func (u *user) wall() config.Wall { return config.WallOf(strconv.Itoa(u.id)) }

func (u *user) unit() string { return fmt.Sprint("agentd-isolated-", u.id) }

func (u *user) status(t *testing.T) client.Status {
	t.Helper()
	return decode[client.Status](t, u, "agentd status --json")
}

// withSudo runs a script that asks once for the user's password, and must succeed.
func (u *user) withSudo(t *testing.T, script string) {
	t.Helper()
	term := u.terminal(t, script)
	term.answerHidden(t, "password for "+u.name, password)
	if code := term.wait(t); code != 0 {
		t.Fatalf("%s: %s: exit %d", u.name, script, code)
	}
}

// refuses runs a script that must exit with code, and say something that matches pattern.
func (u *user) refuses(t *testing.T, code int, pattern, script string) {
	t.Helper()
	if got := u.try(t, script); got.code != code || !regexp.MustCompile(pattern).MatchString(got.stdout+got.stderr) {
		t.Errorf("%s: %s: want exit %d and %q, got %s", u.name, script, code, pattern, got)
	}
}

// says runs a script that must succeed, and print something that matches pattern.
func (u *user) says(t *testing.T, pattern, script string) {
	t.Helper()
	u.refuses(t, 0, pattern, script)
}

// beginSetup takes a user who has just used sudo through setup, as far as pairing.
func beginSetup(t *testing.T, u *user, code string) *terminal {
	t.Helper()
	term := u.terminal(t, "sudo true && agentd setup "+code+" && ! sudo -n true")
	term.answerHidden(t, "password for "+u.name, password)
	term.answer(t, "first name", u.name)
	term.answer(t, "be called", "")
	term.answerHidden(t, "Choose a passphrase", passphrase)
	term.answerHidden(t, "same again", passphrase)
	term.answer(t, "written it down", "")
	term.answer(t, "administrator password, once", "")
	term.answerHidden(t, "password for "+u.name, password)
	term.expect(t, "Your agent cannot read the keys")
	return term
}

// finishSetup connects no runtime. It fails if sudo still remembers the password afterwards.
func finishSetup(t *testing.T, term *terminal) {
	t.Helper()
	for term.expect(t, `Connect [\w ]+\?|in Discord\?`)[0] != "in Discord?" {
		term.press(t, "n\n")
	}
	term.press(t, "n\n")
	term.expect(t, "All set")
	if code := term.wait(t); code != 0 {
		t.Errorf("setup, and the check that sudo has forgotten, ended with %d", code)
	}
	if asked := strings.Count(term.text(), "password for"); asked != 2 {
		t.Errorf("setup asked %d times for an administrator's rights", asked-1)
	}
}

// Two people on one computer follow setup with its usual answers, and then use every part that crosses the wall.
func TestSetupLeavesEachPersonBehindAWall(t *testing.T) {
	t.Parallel()
	m := boot(t)
	alice, bob := m.addSudoer(t, "alice"), m.addSudoer(t, "bob")
	inviting := beginSetup(t, alice, "")
	inviting.answer(t, "its number", "1")
	inviting.answer(t, "its number", "1")
	joining := beginSetup(t, bob, inviting.expect(t, `agentd setup (agentd-\S+)\s`)[1])
	joining.answer(t, "its number", "1")
	finishSetup(t, joining)
	finishSetup(t, inviting)

	alice.run(t, "echo X4471902 | agentd vault set passport --tier 3"+asPrincipal)
	bob.refuses(t, 4, "", "agentd ask alice passport --purpose Flights --wait 2m")
	alice.run(t, "agentd wake add note"+asPrincipal+" -- sh -c 'id -un >>woken'")
	m.reboot(t)

	h := household{m, alice, bob}
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"a wake runs as the person with nobody logged in", h.wakes},
		{"a Tier 3 answer is approved", h.approves},
		{"nothing reads the keys", h.keepsTheKeys},
		{"the unit is hardened", h.isHardened},
		{"backups", h.backsUp},
		{"calendars", h.schedules},
		{"the evaluator", h.evaluates},
		{"doctor and the console", h.tellsTheTruth},
		{"a halt with the daemon down", h.haltsWhileDown},
		{"uninstalling", h.uninstalls},
	} {
		t.Run(step.name, step.run)
	}
}

type household struct {
	*machine
	alice, bob *user
}

func (h household) wakes(t *testing.T) {
	h.bob.await(t, "agentd send alice Hello --wait 1m")
	h.root.await(t, "grep -x alice /home/alice/woken")
	h.alice.run(t, "agentd wake add note"+asPrincipal+" -- sh -c 'echo Log in first >&2; exit 41'")
	h.alice.await(t, "agentd status | grep 'is failing.*Log in first'")
	h.alice.run(t, "agentd wake rm note"+asPrincipal+" && agentd inbox --ack")
}

func (h household) approves(t *testing.T) {
	tickets := decode[[]client.Ticket](t, h.alice, "agentd tickets --json")
	h.alice.run(t, "agentd approve "+tickets[0].ID.String()+asPrincipal)
	h.bob.await(t, "agentd inbox | grep X4471902")
}

func (h household) keepsTheKeys(t *testing.T) {
	const (
		places = " /home /var/lib/agentd-isolated /var/tmp /tmp /run/user /proc/[0-9]*/root/var/lib/agentd-isolated "
		loot   = `'"see[d]": "|Flight[s]'`
	)
	grep := "grep -rlasE -D skip " + loot + places
	tar := "tar -cf - --ignore-failed-read /home /var/lib/agentd-isolated 2>/dev/null | grep -aoE " + loot
	for _, script := range []string{grep, tar} {
		if got := h.root.try(t, script); got.stdout == "" {
			t.Errorf("%s proves nothing, since even root gets %s", script, got)
		}
		for _, u := range []*user{h.alice, h.bob} {
			if got := u.try(t, script); got.stdout != "" {
				t.Errorf("%s: %s: %s", u.name, script, got)
			}
		}
	}
	shared := h.alice.wall().Shared()
	h.bob.refuses(t, 1, "permission denied", "agentd status --home "+string(shared))
	h.alice.refuses(t, 1, "Permission denied", "rm -f "+shared.Socket())
	h.alice.refuses(t, 1, "Permission denied", "echo >"+shared.StopMark())
	h.alice.refuses(t, 1, "isolated", "agentd run")
	h.alice.refuses(t, 1, "isolated", "agentd init --principal Eve --agent eve"+asPrincipal)
}

func (h household) isHardened(t *testing.T) {
	report := h.root.run(t, "systemd-analyze security --no-pager "+h.alice.unit())
	exposure, err := strconv.ParseFloat(
		regexp.MustCompile(`Overall exposure level for \S+ (\d+\.\d)`).FindStringSubmatch(report)[1],
		64,
	)
	t.Logf("systemd-analyze gives %v", exposure)
	if err != nil || exposure >= 3 {
		t.Error(report)
	}
}

func (h household) backsUp(t *testing.T) {
	h.alice.run(t, "agentd backup once.backup && agentd restore once.backup --home copy"+asPrincipal+" && rm -r copy")
	h.alice.refuses(t, 1, "no such file", "agentd backup --daily nowhere"+asPrincipal)
	h.alice.run(t, "mkdir daily && agentd backup --daily daily"+asPrincipal)
	h.alice.says(t, `(?m)^alice 600$`, "stat -c '%U %a' daily/*.backup")
	h.alice.run(t, "agentd restore daily/*.backup --home copy"+asPrincipal+" && rm -r copy")
}

func (h household) schedules(t *testing.T) {
	h.alice.write(t, "work.ics", "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nBEGIN:VEVENT\r\nUID:1\r\n"+
		"DTSTART:20990101T100000Z\r\nDTEND:20990101T110000Z\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n")
	h.alice.run(t, "chmod 600 work.ics && agentd calendar add work.ics"+asPrincipal)
	h.alice.says(t, "2099-01-01T10:00", "agentd calendar busy --from 2099-01-01 --to 2099-01-02 --json")
	meeting := decode[client.Scheduled](t, h.alice, "agentd schedule bob --for 1h --title Dinner --wait 1m --json")
	for _, u := range []*user{h.alice, h.bob} {
		u.await(t, "agentd tickets --json | grep '\"id\"'")
		u.run(t, "agentd approve "+decode[[]client.Ticket](t, u, "agentd tickets --json")[0].ID.String()+asPrincipal)
	}
	show := "agentd conflict show --json " + meeting.ID.String()
	h.alice.await(t, show+" | grep agreed")
	h.alice.await(t, "grep SUMMARY:Dinner "+decode[client.Case](t, h.alice, show).File)
}

func (h household) evaluates(t *testing.T) {
	// It denies whatever it is asked if it can reach a key, the socket or the person's files.
	judge := fmt.Sprintf(
		"#!/bin/sh\nif [ -r %s ] || [ -S %s ] || [ -r /home/alice/judge ] || grep -q rude; then echo deny; else echo allow; fi\n",
		h.alice.wall().Workspace().AgentKey(),
		h.alice.wall().Shared().Socket(),
	)
	h.alice.write(t, "judge", judge)
	h.root.run(t, "install /home/alice/judge /usr/local/bin/judge")
	h.alice.refuses(t, 3, "could change /home/alice/judge", "agentd evaluator set"+asPrincipal+" -- sh judge")
	h.alice.run(t, "agentd evaluator set"+asPrincipal+" -- judge")
	h.alice.run(t, "agentd send bob Kind")
	h.alice.refuses(t, 3, "evaluator denied", "agentd send bob rude")

	h.alice.run(t, "agentd evaluator set --unprotected"+asPrincipal+" -- sh -c 'id -un >judged; echo allow'")
	h.alice.says(t, "(?m)^alice$", "agentd send bob rude && cat judged")
	h.alice.run(t, "systemctl --user stop agentd-companion")
	h.alice.refuses(t, 4, "", "agentd send bob Unjudged")
	h.alice.refuses(t, 1, `wrong +companion`, "agentd doctor")
	h.alice.run(t, "agentd isolate && agentd evaluator off"+asPrincipal) // which needs no rights
}

func (h household) tellsTheTruth(t *testing.T) {
	h.alice.says(
		t,
		`(?s)ok +permissions.*ok +keys.*ok +store.*ok +disk.*ok +backups.*ok +isolation.*ok +companion`,
		"agentd doctor",
	)
	address := strings.Trim(strings.TrimPrefix(h.alice.run(t, "agentd console"), "http://"), "/")
	h.alice.says(
		t,
		"alice-agent",
		fmt.Sprintf(`printf 'GET / HTTP/1.0\r\nHost: %s\r\n\r\n' | socat -t 60 - TCP:%[1]s,shut-none`, address),
	)

	h.root.run(t, "echo 'alice ALL=NOPASSWD: ALL' >/etc/sudoers.d/alice")
	h.alice.says(t, "Your agent can read the keys(?s:.*)with no password", "agentd status")
	h.alice.refuses(t, 1, "wrong +isolation", "agentd doctor")
	h.root.run(t, "rm /etc/sudoers.d/alice; groupadd docker; usermod -aG docker alice")
	h.alice.says(t, "Your agent can read the keys", "agentd status")
	h.root.run(t, "groupdel docker")
	h.alice.says(t, "Your agent cannot read the keys", "agentd status")
}

func (h household) haltsWhileDown(t *testing.T) {
	h.alice.run(t, "agentd shutdown"+asPrincipal)
	h.alice.refuses(t, 6, "agentd isolate", "agentd status")
	h.alice.run(t, aCall+"agentd gate --machine")
	h.alice.try(t, "agentd halt")
	h.alice.refuses(t, 2, "halted", aCall+"AGENTD_HOME=/nowhere agentd gate --machine")
	h.alice.refuses(t, 2, "halted", ": >"+h.alice.wall().Shared().StopRequest()+"; "+aCall+"agentd gate --machine")
	h.bob.run(t, aCall+"agentd gate --machine")
	h.alice.withSudo(t, "agentd isolate")
	h.alice.refuses(t, 5, "halted", "agentd send bob Hello")
	h.alice.run(t, "agentd resume"+asPrincipal+" && "+aCall+"agentd gate --machine")
}

func (h household) uninstalls(t *testing.T) {
	before := h.alice.status(t)
	h.alice.run(t, "agentd halt")
	h.alice.withSudo(t, "agentd service uninstall")
	h.root.run(t, "grep -q 'gate --machine' "+machineHook+" && ! systemctl is-active "+h.alice.unit())
	h.alice.run(t, aCall+"agentd gate --machine && ! systemctl --user is-active agentd-companion")
	h.alice.refuses(t, 2, "Permission denied", "ls "+string(h.alice.wall())+".kept/workspace")

	h.root.run(t, "dpkg --remove agentd")
	h.root.run(t, "! grep -rs agentd /etc/claude-code /etc/codex /etc/gemini-cli && ! ls /etc/systemd/system/agentd*")

	h.install(t, thisDeb(t))
	h.alice.withSudo(t, "agentd isolate")
	if after := h.alice.status(t); after.AgentID != before.AgentID || after.Peers != 1 || after.State != "halted" {
		t.Errorf("after installing again, the status is %+v", after)
	}
}
