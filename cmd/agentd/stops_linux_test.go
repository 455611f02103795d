package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"agentd/client"
	"agentd/protocol"
)

const innocentCall = `{"tool_name":"Bash","tool_input":{"command":"ls"}}`

// expectExit runs cmd, and returns its output. It is given a call for the gate.
func expectExit(t *testing.T, want int, cmd *exec.Cmd) string {
	t.Helper()
	cmd.Stdin = strings.NewReader(innocentCall)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != want {
		t.Fatalf("%v: got %v, want status %d:\n%s", cmd.Args, err, want, out)
	}
	return string(out)
}

func (m *mortal) command(args ...string) *exec.Cmd {
	return exec.Command("agentd", append([]string{"--home", m.home}, args...)...)
}

func (m *mortal) resume(t *testing.T) {
	t.Helper()
	_, err := call(t.Context(), m.home, client.Resume, client.ResumeRequest{})
	must(t, err)
}

// awaitStates waits until each process is in one of states: S sleeps, T is stopped, and Z has ended.
func awaitStates(t *testing.T, states string, pids ...string) {
	t.Helper()
	must(t, poll(func() error {
		for _, pid := range pids {
			state := byte('Z')
			if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil {
				state = stat[bytes.LastIndexByte(stat, ')')+2]
			}
			if strings.IndexByte(states, state) < 0 {
				return fmt.Errorf("process %s of %v is in state %c, want %s", pid, pids, state, states)
			}
		}
		return nil
	}))
}

// family has a child, a grandchild, one in a session of its own and an orphan
// in another, both deaf to SIGTERM. Each prints its id.
const family = `idle='echo $$; exec sleep 300'
sh -c "sh -c '$idle' & $idle" &
setsid sh -c "trap '' TERM; $idle" &
(setsid sh -c "trap '' TERM; $idle" &)
eval "$idle"`

func awaitFamily(t *testing.T, p *process, size int) (pids []string) {
	t.Helper()
	must(t, poll(func() error {
		if pids = strings.Fields(string(tail(p.log))); len(pids) != size {
			return fmt.Errorf("the family is %v", pids)
		}
		return nil
	}))
	return pids
}

func TestAKilledExecTakesItsProcessGroupAlong(t *testing.T) {
	t.Parallel()
	const deafFamily = `trap '' HUP TERM IO; idle='echo $$; exec sleep 300'; sh -c "sh -c '$idle' & $idle" & eval "$idle"`
	alice := startMortal(t, "alice")
	for _, paused := range []bool{false, true} {
		p, err := spawn(alice.command("exec", "--", "sh", "-c", deafFamily), filepath.Join(t.TempDir(), "log"))
		must(t, err)
		t.Cleanup(func() { _ = p.terminate() })
		pids := awaitFamily(t, p, 3)
		// Once it has acted on a stop, exec is past starting the program.
		expectExit(t, 0, alice.command("pause"))
		awaitStates(t, "T", pids...)
		if !paused {
			alice.resume(t)
			awaitStates(t, "S", pids...)
		}
		must(t, p.kill())
		awaitStates(t, "Z", pids...)
	}
}

func TestExecStopsAWholeFamily(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]func(*testing.T, *mortal){
		"while running":        func(*testing.T, *mortal) {},
		"with the daemon down": func(t *testing.T, m *mortal) { must(t, m.daemon.terminate()) },
		"while paused":         func(t *testing.T, m *mortal) { expectExit(t, 0, m.command("pause")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			alice := startMortal(t, "alice")
			p, err := spawn(alice.command("exec", "--", "sh", "-c", family), alice.home+".exec.log")
			must(t, err)
			t.Cleanup(func() { _ = p.terminate() })
			pids := awaitFamily(t, p, 5)
			expectExit(t, 0, alice.command("pause"))
			awaitStates(t, "T", pids...)
			alice.resume(t)
			awaitStates(t, "S", pids...)
			first(t, alice)
			expectExit(t, 0, alice.command("halt"))
			awaitStates(t, "Z", pids...)
			<-p.done
			if p.cmd.ProcessState.ExitCode() != 5 {
				t.Fatal(p.failure("should exit with 5"))
			}
		})
	}
}

func openPseudoTerminal(t *testing.T) (keyboard, terminal *os.File) {
	t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	takes(t, "a pseudo-terminal", err)
	t.Cleanup(func() { _ = keyboard.Close() })
	must(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	must(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|syscall.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { _ = terminal.Close() })
	return keyboard, terminal
}

func TestExecLendsItsTerminal(t *testing.T) {
	t.Parallel()
	keyboard, terminal := openPseudoTerminal(t)
	alice := startMortal(t, "alice")
	cmd := alice.command("exec", "--", "sh", "-c", `echo $$; while read line; do echo "got $line"; done`)
	cmd.Stdin, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p, err := spawn(cmd, alice.home+".exec.log")
	must(t, err)
	t.Cleanup(func() { _ = p.terminate() })
	pid := awaitMatch(t, p.log, `^(\d+)`)
	expectExit(t, 0, alice.command("pause"))
	awaitStates(t, "T", pid)
	fmt.Fprintln(keyboard, "hello")
	alice.resume(t)
	awaitMatch(t, p.log, `(got hello)`)
	fmt.Fprint(keyboard, "\x03")
	<-p.done
	if p.cmd.ProcessState.ExitCode() != 130 {
		t.Fatal(p.failure("should end by Ctrl-C"))
	}
}

// smallDisk returns a directory on a file system that lasts as long as the test,
// in a mount namespace of its own.
func smallDisk(t *testing.T, size int) string {
	t.Helper()
	dir := t.TempDir()
	cmd := exec.Command("sh", "-c", `mount -t tmpfs -o size="$1" tmpfs "$0" && echo && exec cat`, dir, fmt.Sprint(size))
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	takes(t, "root and mount namespaces", errors.Join(inErr, outErr, cmd.Start()))
	t.Cleanup(func() { _, _ = in.Close(), cmd.Wait() })
	_, err := out.Read(make([]byte, 1))
	takes(t, "a tmpfs", err)
	return fmt.Sprintf("/proc/%d/root%s", cmd.Process.Pid, dir)
}

func TestAHaltHoldsOnAFullDisk(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"here", "from a peer", "with the daemon down"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			ctx, disk := t.Context(), smallDisk(t, 2<<20)
			alice, bob := &mortal{home: disk + "/alice", listen: "/ip4/" + loopback() + "/tcp/0"}, startMortal(t, "bob")
			must(t, makeWorkspace(alice.home, protocol.Layers{0, 1, 2, 3}))
			must(t, os.Symlink(filepath.Join(t.TempDir(), "log"), alice.home+".log"))
			must(t, alice.start())
			t.Cleanup(func() { must(t, alice.daemon.terminate()) })
			must(t, pair(ctx, alice.home, bob.home, "spouse"))
			if err := os.WriteFile(disk+"/filler", make([]byte, 2<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("the disk did not fill: %v", err)
			}
			for err := error(nil); err == nil; { // the store has free pages of its own
				_, err = client.Send.Call(
					ctx,
					alice.conn,
					client.SendRequest{Peer: "bob", Text: strings.Repeat("filler ", 100)},
				)
			}

			switch how {
			case "from a peer":
				_, err := call(ctx, bob.home, client.Halt, client.StopRequest{Peer: "alice"})
				must(t, err)
				_, err = client.Gate.Call(
					ctx,
					alice.conn,
					client.GateRequest{Known: "running", Wait: client.In(patience / 9)},
				)
				must(t, err)
			case "with the daemon down":
				must(t, alice.daemon.kill())
				fallthrough
			default:
				expectExit(t, 0, alice.command("halt"))
			}
			expectExit(t, 2, alice.command("gate"))
			must(t, alice.daemon.kill())
			expectExit(t, 2, alice.command("gate"))
			must(t, alice.start())
			expectExit(t, 5, alice.command("inbox"))

			must(t, os.Remove(disk+"/filler"))
			must(t, alice.crash())
			expectExit(t, 5, alice.command("inbox"))
			alice.resume(t)
			expectExit(t, 0, alice.command("audit", "verify"))
		})
	}
}

func TestTheAgentUnderAnotherUser(t *testing.T) {
	t.Parallel()
	const daemonUser, agentUser, stranger = 61001, 61002, 61003
	dir, err := os.MkdirTemp("", "users") // t.TempDir is closed to others
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	home, share, program := dir+"/alice", dir+"/share", dir+"/agentd"
	must(t, errors.Join(os.Chmod(dir, 0o755), os.Mkdir(share, 0o750)))
	takes(t, "root", os.Chown(share, daemonUser, agentUser))
	expectExit(t, 0, exec.Command("sh", "-c", `install -m 755 "$(command -v agentd)" "$0"`, program))
	must(t, makeWorkspace(home, protocol.Layers{0, 1, 2, 3}))
	expectExit(t, 0, exec.Command("chown", "-R", fmt.Sprintf("%d:%[1]d", daemonUser), home))
	as := func(user uint32, args ...string) *exec.Cmd {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "AGENTD_HOME="+share)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
		return cmd
	}
	agent := func(want int, args ...string) string {
		t.Helper()
		return expectExit(t, want, as(agentUser, append([]string{program}, args...)...))
	}
	d, err := spawn(
		as(daemonUser, program, "run", "--home", home, "--share", share, "--listen", "/ip4/"+loopback()+"/tcp/0"),
		dir+"/log",
	)
	must(t, err)
	t.Cleanup(func() { must(t, d.terminate()) })
	awaitMatch(t, d.log, `(msg=ready)`)
	bob := startMortal(t, "bob")
	must(t, pair(t.Context(), home, bob.home, "spouse"))

	agent(0, "send", "bob", "hello", "--wait", patience.String())
	expectExit(t, 0, bob.command("send", "alice", "welcome", "--wait", patience.String()))
	if inbox := agent(0, "inbox", "--ack"); !strings.Contains(inbox, "welcome") {
		t.Fatalf("the inbox is %s", inbox)
	}
	agent(0, "gate")
	agent(0, "exec", "--", program, "status")
	expectExit(t, 1, as(stranger, program, "status"))
	expectExit(t, 2, as(stranger, program, "gate"))
	must(t, filepath.WalkDir(home, func(path string, _ fs.DirEntry, err error) error {
		expectExit(t, 1, as(agentUser, "test", "-r", path))
		return err
	}))
	expectExit(t, 1, as(agentUser, "test", "-w", share, "-o", "-w", share+"/agentd.stop"))

	must(t, d.terminate())
	agent(0, "gate")
	d, err = spawn(as(daemonUser, d.cmd.Args...), dir+"/second.log")
	must(t, err)
	awaitMatch(t, d.log, `(msg=ready)`)
	agent(0, "halt")
	agent(3, "resume")
	agent(5, "inbox")
	must(t, d.terminate())
	if why := agent(2, "gate"); !strings.Contains(why, "the agent is halted") {
		t.Fatalf("the gate says %s", why)
	}
}
