package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/internal/edge/hub"
	"agentd/internal/testkit/discordtest"
)

// A newcomer has a home directory, which is also all of PATH.
type newcomer struct {
	*testing.T
	dir, home string

	// Of the latest run of setup:
	cmd      *exec.Cmd
	keyboard *os.File
	screen   string // a file
	seen     int
}

func newNewcomer(t *testing.T) *newcomer {
	dir := filepath.Join(t.TempDir(), "my home")
	n := &newcomer{T: t, dir: dir, home: filepath.Join(dir, ".config", "agentd")}
	w := config.Workspace(n.home)
	must(t, os.MkdirAll(n.home, 0o700))
	must(t, os.WriteFile(w.Settings(), fmt.Appendf(nil, "listen = ['/ip4/%s/tcp/0']", loopback()), 0o600))
	t.Cleanup(func() {
		text, _ := os.ReadFile(w.PID()) // there is none unless setup started a daemon
		if pid, _ := strconv.Atoi(string(text)); pid > 0 {
			must(t, syscall.Kill(pid, syscall.SIGTERM))
			awaitStates(t, "Z", string(text))
		}
	})
	return n
}

func (n *newcomer) setup(args ...string) {
	keyboard, terminal := openPseudoTerminal(n.T)
	cmd := exec.CommandContext(n.Context(), "agentd", append([]string{"setup"}, args...)...)
	cmd.Env = []string{"HOME=" + n.dir, "PATH=" + n.dir, "GORACE=" + os.Getenv("GORACE")}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	screen, err := os.CreateTemp(n.dir, "screen")
	must(n.T, err)
	must(n.T, cmd.Start())
	must(n.T, terminal.Close())
	go func() {
		defer screen.Close()
		_, _ = io.Copy(screen, keyboard) // until the terminal hangs up
	}()
	n.cmd, n.keyboard, n.screen, n.seen = cmd, keyboard, screen.Name(), 0
}

// see waits for pattern after what has been seen, and returns the match.
func (n *newcomer) see(pattern string) (match string) {
	n.Helper()
	must(n.T, poll(func() error {
		text, _ := os.ReadFile(n.screen)
		at := regexp.MustCompile(pattern).FindIndex(text[n.seen:])
		if at == nil {
			return fmt.Errorf("no %q at the end of:\n%s", pattern, text)
		}
		match, n.seen = string(text[n.seen:][at[0]:at[1]]), n.seen+at[1]
		return nil
	}))
	return match
}

// answer takes questions and their answers in turn.
func (n *newcomer) answer(dialogue ...string) {
	n.Helper()
	for i := 0; i < len(dialogue); i += 2 {
		n.see(dialogue[i])
		fmt.Fprintln(n.keyboard, dialogue[i+1])
	}
}

func (n *newcomer) introduce(name string) {
	n.Helper()
	n.answer(
		"first name",
		name,
		"be called",
		"",
		"Choose a passphrase",
		passphrase,
		"same again",
		passphrase,
		"written it down",
		"",
	)
}

func (n *newcomer) finish() {
	n.Helper()
	n.answer(`in Discord\?`, "")
	n.see("All set")
	must(n.T, n.cmd.Wait())
}

func TestSetupLeadsToAnApprovedAnswer(t *testing.T) {
	t.Parallel()
	alice, bob := newNewcomer(t), newNewcomer(t)
	alice.setup()
	alice.answer(
		"first name",
		"",
		"must not be empty",
		"Alice",
		"be called",
		"",
		"Choose a passphrase",
		"short",
		"same again",
		"short",
		"at least 8",
		passphrase,
		"same again",
		passphrase,
		"written it down",
		"",
	)
	alice.see("running in the background(?s:.*)To end it: agentd shutdown")
	alice.answer("its number", "9", "its number", "1", "its number", "1")
	line := strings.TrimSpace(alice.see(`agentd setup agentd-\S+\s`))

	const register = `printf '{"mcpServers": {"agentd": {"command": "%s", "args": ["mcp", "--home", "%s"]}}}' "$9" "${12}" >~/.claude.json`
	for program, script := range map[string]string{"claude": register, "bwrap": "", "socat": ""} {
		must(t, os.WriteFile(filepath.Join(bob.dir, program), []byte("#!/bin/sh\n"+script), 0o700))
	}
	bob.setup()
	bob.introduce("Bob")
	bob.answer("its number", "2", "Paste the code", line[:60], "Paste the rest", line[60:], "its number", "1")
	number := bob.see(`\d{5}( \d{5})+`)
	bob.answer("Connect Claude Code", "perhaps", "y for yes", "Y")
	bob.see("Claude Code is connected")
	bob.finish()
	alice.see(number)
	alice.finish()
	alice.see(`Bob asks for it:\s+agentd ask alice-agent passport(?s:.*)Bob reads`)

	// A second run asks for nothing that it has had, not even for a used code.
	bob.setup(strings.Fields(line)[2])
	bob.see("(?s)(Done already.*){4}Step 5")
	bob.finish()

	ctx := t.Context()
	principal := func(args ...string) {
		file := filepath.Join(alice.dir, "passphrase")
		must(t, os.WriteFile(file, []byte(passphrase), 0o600))
		expectExit(
			t,
			0,
			exec.Command("agentd", append([]string{"--home", alice.home, "--passphrase-file", file}, args...)...),
		)
	}
	principal("vault", "set", "passport", "--tier", "3")
	expectExit(
		t,
		4,
		exec.Command(
			"agentd",
			"--home",
			bob.home,
			"ask",
			"alice-agent",
			"passport",
			"--purpose",
			"Flights",
			"--wait",
			patience.String(),
		),
	)
	tickets, err := call(ctx, alice.home, client.Tickets, client.None{})
	must(t, err)
	principal("approve", tickets[0].ID.String())
	inbox := expectExit(t, 0, exec.Command("agentd", "--home", bob.home, "inbox", "--wait", patience.String()))
	if !strings.Contains(inbox, innocentCall) {
		t.Errorf("the value is not in the inbox:\n%s", inbox)
	}
	principal("shutdown")
	expectExit(t, 6, exec.Command("agentd", "--home", alice.home, "status"))
}

func TestSetupGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	alice := newNewcomer(t)
	binary, err := exec.LookPath("agentd")
	must(t, err)
	systemctl := fmt.Sprintf("#!/bin/sh\ntrap '' HUP\nif [ $2 = restart ]; then %q run >/dev/null 2>&1 & fi\n", binary)
	must(t, os.WriteFile(filepath.Join(alice.dir, "systemctl"), []byte(systemctl), 0o700))
	alice.setup()
	alice.introduce("Alice")
	alice.answer("whenever this computer starts", "")
	alice.see("installed and running")
	alice.answer("its number", "\x04")
	alice.see("What is done is kept")
	if alice.cmd.Wait() == nil {
		t.Error("it ended well with no answer")
	}

	home := t.TempDir()
	p, err := spawn(
		exec.Command("agentd", "hub", "run", "--home", home, "--listen", loopback()+":0"),
		filepath.Join(alice.dir, "hub.log"),
	)
	must(t, err)
	t.Cleanup(func() { must(t, p.terminate()) })
	var invitation hub.Invitation
	must(t, poll(func() (err error) {
		invitation, err = hub.Call[hub.Invitation](t.Context(), hub.Home(home), hub.MethodInvite, hub.InviteRequest{})
		return err
	}))
	alice.setup(invitation.Code)
	alice.answer("Your passphrase", "not the right one", "wrong passphrase", passphrase)
	alice.see("joined the hub")
	alice.answer("its number", "1", "its number", "1")
	alice.see("Waiting for them")
	fmt.Fprint(alice.keyboard, "\x03")
	alice.finish()

	alice.setup(invitation.Code)
	alice.see("member of this hub")
	alice.answer("its number", "3")
	alice.finish()
}

// standIn returns a stand-in for Discord on loopback, and setup's flag for it.
func standIn(t *testing.T) (discord *discordtest.Server, flag string) {
	discord = discordtest.New()
	server := httptest.NewServer(discord)
	t.Cleanup(func() {
		discord.Close()
		server.Close()
		if offences := discord.Offences(); offences != nil {
			t.Errorf("Discord forbids this: %q", offences)
		}
	})
	return discord, "--discord-endpoint=" + server.URL
}

func TestSetupConnectsAWebhook(t *testing.T) {
	t.Parallel()
	discord, endpoint := standIn(t)
	alice, bob := newNewcomer(t), startMortal(t, "bob")
	alice.setup(endpoint)
	alice.introduce("Alice")
	alice.answer("its number", "3", `in Discord\?`, "y", "its number", "1", "Paste it here", "")
	alice.see("Discord stays off(?s:.*)All set")
	must(t, alice.cmd.Wait())

	must(t, pair(t.Context(), alice.home, bob.home, "spouse"))
	address := strings.TrimPrefix(endpoint, "--discord-endpoint=") + discordtest.Webhook
	alice.setup(endpoint)
	alice.answer(
		"someone else",
		"n",
		`in Discord\?`,
		"y",
		"Your passphrase",
		passphrase,
		"its number",
		"1",
		"Paste it here",
		"#agents",
		`not a webhook's address.*\s+Paste it again`,
		address[:len(address)-1],
		`does not exist any more\s+Paste it again`,
		" "+address+" ",
		"Show Bob's agent",
		"sure",
		"y for yes",
		"y",
	)
	alice.see("The channel shows bob-agent(?s:.*)All set")
	must(t, alice.cmd.Wait())
	expectExit(t, 0, exec.Command("agentd", "--home", alice.home, "send", "bob", "Dinner at seven?"))
	must(t, poll(func() error {
		posts := discord.Messages(discordtest.Channel)
		if len(posts) != 2 || !strings.Contains(posts[1].Content, "Dinner at seven?") {
			return fmt.Errorf("the channel has %v", posts)
		}
		return nil
	}))

	alice.setup(endpoint)
	alice.answer("someone else", "n")
	alice.see("Done already: through a webhook(?s:.*)agentd discord peers(?s:.*)All set")
	must(t, alice.cmd.Wait())
}

func TestSetupConnectsABot(t *testing.T) {
	t.Parallel()
	const account = "11"
	discord, endpoint := standIn(t)
	discord.Fail(discordtest.Fault{Status: http.StatusForbidden})
	alice := newNewcomer(t)
	alice.setup(endpoint)
	alice.introduce("Alice")
	alice.answer(
		"its number",
		"3",
		`in Discord\?`,
		"y",
		"its number",
		"2",
		"Paste it here",
		"an.old.token",
		`does not accept the token\s+Paste it again`,
		discordtest.Token,
		"oauth2/authorize(?s:.*)in your server",
		"",
		"#agents in Home",
		"1",
		`may not post in the channel\s+Let the bot`,
		"",
		"#agents in Home",
		"1",
	)
	alice.see("shows no peer yet(?s:.*)Waiting")
	fmt.Fprint(alice.keyboard, "\x03")
	alice.see("agentd discord link(?s:.*)All set")
	must(t, alice.cmd.Wait())

	alice.setup(endpoint)
	alice.answer("its number", "3", "Tell it now", "", "Your passphrase", passphrase)
	code := alice.see(`[A-Z2-7]{5}-[A-Z2-7]{5}`)
	must(t, poll(func() error {
		reply, refused := discord.Command(account, "link", code) // until the bot listens, and the daemon has the code
		if d, err := call(t.Context(), alice.home, client.GetDiscord, client.None{}); d.Account != account {
			return fmt.Errorf("not linked (%w); the bot said %q (%w)", err, reply, refused)
		}
		return nil
	}))
	alice.see("account is linked(?s:.*)sent you a direct message(?s:.*)All set")
	must(t, alice.cmd.Wait())
	if direct := discord.Messages(discordtest.Direct(account)); len(direct) != 1 {
		t.Errorf("the direct messages are %v", direct)
	}
}
