package packaging

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	// As with most ways of installing Node.js, a person's shell finds the runtimes and a service does not.
	userPath = "/opt/runtimes/node_modules/.bin:/opt/node/bin:/usr/local/bin:/usr/bin:/bin"
	// password is every user's, for sudo.
	password = "open sesame"
)

// A user runs commands on a machine. Each is a bash script, started in their
// home in a login session of its own, with nothing of the test's environment.
type user struct {
	machine    *machine
	name, home string
	id         int
	env        []string // NAME=VALUE, for every later command
}

// addUser makes an account with no administrator rights, and logs it in.
func (m *machine) addUser(t *testing.T, name string) *user {
	t.Helper()
	return m.addAccount(t, name, "users")
}

// addSudoer makes an account that may use sudo with its password, and logs it in.
func (m *machine) addSudoer(t *testing.T, name string) *user {
	t.Helper()
	return m.addAccount(t, name, "users,sudo")
}

func (m *machine) addAccount(t *testing.T, name, groups string) *user {
	t.Helper()
	m.root.run(t, "useradd --create-home --shell /bin/bash --groups "+groups+" "+name)
	m.root.run(t, "echo "+quote(name+":"+password)+" | chpasswd")
	id, err := strconv.Atoi(m.root.run(t, "id -u "+name))
	must(t, err)
	u := &user{machine: m, name: name, home: "/home/" + name, id: id}
	u.logIn(t)
	return u
}

// logIn keeps a session open until the machine stops, and with it the user's own services.
func (u *user) logIn(t *testing.T) {
	t.Helper()
	u.start(t, "sleep infinity")
	u.await(t, "systemctl --user is-active default.target")
}

// An outcome is how a command ended.
type outcome struct {
	stdout, stderr string
	code           int
}

func (o outcome) String() string { return fmt.Sprintf("exit %d\n%s%s", o.code, o.stdout, o.stderr) }

// spawn starts a script, and gives its outcome once it ends. If it takes too long, its code is -1.
func (u *user) spawn(t *testing.T, script string) chan outcome {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	var stdout, stderr bytes.Buffer
	cmd := u.command(ctx, script, "--wait", "--pipe")
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = time.Second // what the script leaves running may hold its output open
	t.Cleanup(cancel)
	must(t, cmd.Start())

	ended := make(chan outcome, 1)
	go func() {
		_ = cmd.Wait() // the code says how it ended
		ended <- outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	}()
	return ended
}

// try runs a script, which may fail.
func (u *user) try(t *testing.T, script string) outcome {
	t.Helper()
	got := <-u.spawn(t, script)
	if got.code < 0 {
		t.Fatalf("%s: %s: it did not end: %s", u.name, script, got)
	}
	return got
}

// run runs a script that must succeed, and returns its standard output, trimmed.
func (u *user) run(t *testing.T, script string) string {
	t.Helper()
	got := u.try(t, script)
	if got.code != 0 {
		t.Fatalf("%s: %s: %s", u.name, script, got)
	}
	return strings.TrimSpace(got.stdout)
}

// decode runs a script that prints JSON, whatever its exit status.
func decode[T any](t *testing.T, u *user, script string) (value T) {
	t.Helper()
	got := u.try(t, script)
	if err := json.Unmarshal([]byte(got.stdout), &value); err != nil {
		t.Fatalf("%s: %s: %v: %s", u.name, script, err, got)
	}
	return value
}

// await runs a script until it succeeds.
func (u *user) await(t *testing.T, script string) {
	t.Helper()
	eventually(t, u.name+": "+script, func() bool { return u.try(t, script).code == 0 })
}

// start leaves a script running until the machine stops. Its output goes to the journal.
func (u *user) start(t *testing.T, script string) {
	t.Helper()
	if output, err := u.command(t.Context(), script).CombinedOutput(); err != nil {
		t.Fatalf("%s: %s: %v\n%s", u.name, script, err, output)
	}
}

// write makes a file of the user's, and its directory. A relative name is in their home.
func (u *user) write(t *testing.T, name, content string) {
	t.Helper()
	script := fmt.Sprintf("mkdir -p %s && cat >%s", quote(filepath.Dir(name)), quote(name))
	cmd := u.command(t.Context(), script, "--wait", "--pipe")
	cmd.Stdin = strings.NewReader(content)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: writing %s: %v\n%s", u.name, name, err, output)
	}
}

// command has the machine's systemd start the script, so that it is confined like all else there.
func (u *user) command(ctx context.Context, script string, options ...string) *exec.Cmd {
	args := []string{
		"systemd-run", "--quiet", "--collect", "--uid", u.name, "--working-directory", u.home,
		"--property=UnsetEnvironment=INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID",
		"--property=IgnoreSIGPIPE=no", "--setenv=LANG=C.UTF-8",
	}
	if u.id != 0 {
		args = append(args, "--property=PAMName=login", "--setenv=PATH="+userPath)
	}
	for _, variable := range u.env {
		args = append(args, "--setenv="+variable)
	}
	args = append(args, options...)
	literal := strings.ReplaceAll(script, "$", "$$") // or systemd would expand it
	return u.machine.enter(ctx, append(args, "bash", "-c", literal)...)
}

// enter runs a program as root in the machine's namespaces.
func (m *machine) enter(ctx context.Context, args ...string) *exec.Cmd {
	nsenter := []string{"--target", strconv.Itoa(m.init), "--all", "--root", "--wd"}
	cmd := exec.CommandContext(ctx, "nsenter", append(nsenter, args...)...)
	cmd.Env = []string{"PATH=" + systemPath}
	return cmd
}

// showLogs logs what the machine's programs said, or its console if it never came up.
func (m *machine) showLogs(t *testing.T) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	journal, err := m.enter(ctx, "journalctl", "--no-pager", "--no-hostname", "--lines=2000").Output()
	if err != nil {
		console, _ := os.ReadFile(filepath.Join(m.dir, "console"))
		t.Logf("the machine's console:\n%s", console)
		return
	}
	var lines []string
	for line := range strings.Lines(string(journal)) {
		if !sessionNoise.MatchString(line) {
			lines = append(lines, line)
		}
	}
	t.Logf("the machine's journal:\n%s", strings.Join(lines[max(0, len(lines)-80):], ""))
}

// sessionNoise matches what is logged for every command that a test runs.
var sessionNoise = regexp.MustCompile(`run-u\d+\.service|session-\w+\.scope|systemd-logind|pam_\w+\(login:`)

// quote makes one word of the shell out of any text.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
