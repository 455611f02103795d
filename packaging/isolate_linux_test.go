package packaging

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"agentd/client"
	"agentd/identity"
)

// released is the commit of the last release, whose workspaces must move and whose daemons must still be peers.
const released = "501de59"

func releasedDeb(t *testing.T) deb {
	t.Helper()
	checkout := t.TempDir()
	unpack := exec.Command("sh", "-c", `git -C .. archive "$0" | tar -x -C "$1"`, released, checkout)
	if output, err := unpack.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	built, err := buildDeb(checkout, "VERSION=0.0.0-0", "GOFLAGS=-buildvcs=false")
	must(t, err)
	return built
}

// settle gives u a workspace, with a service of their own.
func settle(t *testing.T, u *user) {
	t.Helper()
	u.run(t, "agentd init --principal $USER --agent $USER-agent"+asPrincipal)
	u.run(t, "agentd service install -- --listen /ip4/127.0.0.1/tcp/0")
}

// cardIn returns the card in the text of an agent.key.
func cardIn(t *testing.T, keyFile string) identity.Card {
	t.Helper()
	var file struct {
		Card identity.Document `json:"card"`
	}
	must(t, json.Unmarshal([]byte(keyFile), &file))
	card, err := identity.OpenCard(file.Card)
	must(t, err)
	return card
}

func TestAReleasedWorkspaceIsMovedWhole(t *testing.T) {
	t.Parallel()
	m := bootBare(t)
	m.install(t, releasedDeb(t))
	alice, bob := m.addSudoer(t, "alice"), m.addUser(t, "bob")
	bob.run(t, "mkdir bin && cp /usr/bin/agentd bin") // he stays with that version
	bob.env = []string{"PATH=/home/bob/bin:/usr/bin"}
	settle(t, alice)
	settle(t, bob)
	invite := decode[client.Invitation](t, bob, "agentd invite --as spouse --json"+asPrincipal)
	for _, script := range []string{
		"agentd join --as spouse " + invite.Code + asPrincipal,
		"echo X4471902 | agentd vault set passport --tier 3" + asPrincipal,
		"echo glaucoma | agentd vault set diagnosis",
		"agentd role set analyst --credits 7" + asPrincipal,
		"agentd wake add note" + asPrincipal + " -- sh -c 'id -un >>woken'",
		"agentd evaluator set" + asPrincipal + " -- sh -c 'id -un >judged; echo allow'",
		"agentd send bob Before --wait 1m",
		"echo mine >.config/agentd/notes.txt; cp .config/agentd/agent.key stolen.key",
	} {
		alice.run(t, script)
	}
	bob.run(t, "agentd send alice Unread --wait 1m")
	bob.refuses(t, 4, "", "agentd ask alice passport --purpose Flights --wait 2m")
	const survey = "agentd vault list; agentd tickets; agentd inbox; agentd role; agentd wake; agentd log --grep Before; " +
		"agentd vault get diagnosis --as-principal" + asPrincipal + "; agentd status --json | grep -o '\"addresses[^]]*'"

	m.install(t, thisDeb(t))
	before := alice.run(t, survey)
	alice.withSudo(t, "rm woken judged; agentd isolate"+asPrincipal)
	if after := alice.run(t, survey); after != before {
		t.Errorf("before the move:\n%s\nafter it:\n%s", before, after)
	}
	left := alice.run(t, "ls -A .config/agentd; ls .config/systemd/user")
	if left != "notes.txt\nagentd-companion.service\ndefault.target.wants" {
		t.Errorf("these are left: %s", left)
	}
	m.root.run(t, "grep -q later "+alice.wall().Workspace().AgentKey()+" && ! grep -q later /home/alice/stolen.key")
	stolen := cardIn(t, alice.run(t, "cat stolen.key"))
	current := cardIn(t, m.root.run(t, "cat "+alice.wall().Workspace().AgentKey()))
	if current.Agent != stolen.Agent || current.Signer() == stolen.Signer() {
		t.Errorf("%s signed with %s, and is now %s and signs with %s",
			stolen.Agent, stolen.Signer(), current.Agent, current.Signer())
	}
	alice.says(t, "can read the keys(?s:.*)before the move", "cp stolen.key .config/agentd/agent.key && agentd status")
	alice.run(t, "agentd isolate")
	alice.says(t, "cannot read the keys", "agentd audit verify && agentd status --home .config/agentd")
	alice.await(t, "grep -x alice woken")
	alice.run(t, "agentd send bob After --wait 2m && grep -x alice judged")
	alice.run(
		t,
		"agentd approve "+decode[[]client.Ticket](t, alice, "agentd tickets --json")[0].ID.String()+asPrincipal,
	)
	bob.await(t, "agentd inbox | grep X4471902")
	bob.says(t, `"acknowledged":true`, "agentd halt alice --json --wait 1m")
}

// From the archive, the program lies where the agent could change it. An upgrade by either way reaches the daemon and its companion.
func TestUpgradesReachAnIsolatedDaemon(t *testing.T) {
	t.Parallel()
	m := boot(t)
	next, err := buildDeb("..", "VERSION=9.9.9")
	must(t, err)
	alice, bob := m.addSudoer(t, "alice"), m.addSudoer(t, "bob")
	bob.run(t, "mkdir bin && cp /usr/bin/agentd bin")
	bob.env = []string{"PATH=/home/bob/bin:/usr/bin"}
	for _, u := range []*user{alice, bob} {
		settle(t, u)
		u.withSudo(t, "agentd isolate"+asPrincipal)
	}
	m.root.run(t, "! grep -r /home/bob /etc/systemd/system /etc/claude-code")

	m.install(t, next)
	bob.run(t, "cp /usr/bin/agentd bin")
	bob.await(t, "agentd doctor") // once his daemon has restarted, and its companion has found it
	bob.says(t, "advice +daemon +It runs another version", "agentd doctor")
	bob.withSudo(t, "agentd isolate")
	for _, u := range []*user{alice, bob} {
		eventually(t, u.name+"'s upgrade", func() bool {
			status := u.status(t)
			return status.Version == "v9.9.9" && status.Protection.Unseen == "" && len(status.Addresses) == 1
		})
	}
}

// Each try is killed, with its administrator's process, as soon as a step shows. The next one finishes.
func TestIsolateCanBeInterruptedAtAnyStep(t *testing.T) {
	t.Parallel()
	m := boot(t)
	m.root.run(t, "echo '%sudo ALL=NOPASSWD: ALL' >/etc/sudoers.d/all")
	for i, sign := range []string{
		"! -e $home/agentd.sock", "-e /etc/sysusers.d/$unit.conf", "-e $wall.new -o -e $wall",
		"-e $wall.new/workspace/agent.key -o -e $wall", "-e $wall",
		"-e /etc/systemd/system/$unit.service", "-e $wall/shared/agentd.sock", "! -e $home/agent.key",
		"-e $wall -a ! -e $wall/workspace/agentd.old-keys",
	} {
		u := m.addSudoer(t, fmt.Sprint("user", i))
		settle(t, u)
		u.run(t, "echo glaucoma | agentd vault set diagnosis")
		id := u.status(t).AgentID
		// Each sign, once it shows, stays: one that came and went could be missed.
		killed := m.root.spawn(t, fmt.Sprintf(`home=%s/.config/agentd wall=%s unit=%s
			until [ %s ] || [ -e %[1]s/finished ]; do :; done
			kill -KILL -- -$(cat %[1]s/group)`, u.home, u.wall(), u.unit(), sign))
		code := u.run(t, "set -m; agentd isolate"+asPrincipal+" & echo $! >group; wait $!; echo $? | tee finished")
		if code != "137" {
			t.Errorf("it was not killed at %s, but ended with %s", sign, code)
		}
		if got := <-killed; got.code != 0 {
			t.Fatal(got)
		}

		u.run(t, "agentd isolate"+asPrincipal)
		status := u.status(t)
		secret := u.run(t, "agentd audit verify >/dev/null && agentd vault get diagnosis --as-principal"+asPrincipal)
		if p := status.Protection; status.AgentID != id || secret != "glaucoma" || !p.Isolated || p.OldKeys ||
			len(status.Addresses) != 1 {
			t.Errorf("killed at %s: the fact is %q, and the status %+v", sign, secret, status)
		}
		u.run(
			t,
			"! test -e .config/agentd && ! test -e "+string(u.wall())+".new && ! systemctl --user is-enabled agentd",
		)
	}
}

func TestWithoutRightsNothingMoves(t *testing.T) {
	t.Parallel()
	m := boot(t)
	alice, bob := m.addSudoer(t, "alice"), m.addUser(t, "bob")
	settle(t, bob)
	term := bob.terminal(t, "agentd isolate"+asPrincipal)
	term.answerHidden(t, "password for bob", password)
	if code := term.wait(t); code == 0 || !strings.Contains(term.text(), "The workspace is where it was") {
		t.Errorf("with no rights, isolate ended with %d", code)
	}
	bob.await(t, "agentd status | grep 'Your agent can read the keys'")
	m.root.refuses(t, 3, "you are root", "agentd isolate")

	// A link that the agent has left must not make root copy what the person could not read.
	settle(t, alice)
	alice.run(
		t,
		`ln -s /etc/shadow .config/agentd/token; printf '[nats]\ntoken_file = "token"\n' >.config/agentd/agentd.toml`,
	)
	term = alice.terminal(t, "agentd isolate"+asPrincipal)
	term.answerHidden(t, "password for alice", password)
	if code := term.wait(t); code == 0 || !strings.Contains(term.text(), "not a plain file of user") {
		t.Errorf("with a link to another's file, isolate ended with %d", code)
	}
	alice.await(t, "agentd status && ! ls -d "+string(alice.wall())+"*")
	alice.run(t, `printf '[nats]\ntoken_file = "agent.key"\n' >.config/agentd/agentd.toml`)
	alice.refuses(t, 2, "no file to log in with", "agentd isolate"+asPrincipal)
	alice.run(t, `printf '[nats]\ntoken_file = "/dev/shm/token"\n' >.config/agentd/agentd.toml`)
	alice.refuses(t, 2, "reads only its own workspace", "agentd isolate"+asPrincipal)

	// Nor may its flags give the daemon's OS user another workspace.
	alice.run(
		t,
		`rm .config/agentd/agentd.toml; sed -i 's|^ExecStart=.*|& "--home" "/dev/shm"|' .config/systemd/user/agentd.service`,
	)
	alice.refuses(t, 2, "cannot run with these flags", "agentd isolate"+asPrincipal)
	m.root.refuses(
		t,
		2,
		"cannot run with these flags",
		fmt.Sprint("agentd service raise --flag=--home=/dev/shm ", alice.id),
	)
}
