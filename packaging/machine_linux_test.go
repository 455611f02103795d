package packaging

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

var image = flag.String("machine", "", "the image to boot, as printed by packaging/machine")

// patience bounds every wait. Only a test that is failing waits this long.
const patience = 5 * time.Minute

// A machine is a booted copy of the image, whose only network is its own loopback.
type machine struct {
	root    *user
	dir     string   // holds what the machine has written to its disk, and its console
	cgroups []string // one in each hierarchy that systemd uses
	nspawn  *exec.Cmd
	init    int // the id of its first process, as the host sees it
}

// boot starts a machine on which this tree's .deb is installed.
func boot(t *testing.T) *machine {
	t.Helper()
	m := bootBare(t)
	m.install(t, thisDeb(t))
	return m
}

// bootBare starts a machine without agentd. It is thrown away when the test ends.
func bootBare(t *testing.T) *machine {
	t.Helper()
	if *image == "" {
		t.Skip("needs -machine")
	}
	if _, err := os.Stat(filepath.Join(*image, "opt/runtimes")); err != nil || !filepath.IsAbs(*image) {
		t.Fatalf("-machine %s is not a path that packaging/machine printed", *image)
	}
	dir, err := os.MkdirTemp("", "agentd-machine-")
	must(t, err)
	m := &machine{dir: dir}
	m.root = &user{machine: m, name: "root", home: "/root"}
	t.Cleanup(func() { m.discard(t) })
	for _, part := range []string{"upper", "work", "root"} {
		must(t, os.Mkdir(filepath.Join(dir, part), 0o755))
	}
	m.makeCgroups(t)
	m.powerOn(t)
	return m
}

// makeCgroups keeps the machine's services apart from those of others that run at the same time.
func (m *machine) makeCgroups(t *testing.T) {
	t.Helper()
	for _, hierarchy := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/unified", "/sys/fs/cgroup/systemd"} {
		if _, err := os.Stat(filepath.Join(hierarchy, "cgroup.procs")); err != nil {
			continue
		}
		cgroup := filepath.Join(hierarchy, filepath.Base(m.dir))
		must(t, os.Mkdir(cgroup, 0o755))
		m.cgroups = append(m.cgroups, cgroup)
	}
}

// launch runs in a mount namespace of its own, so that its mounts end with it.
const launch = `
image=$1; shift
for cgroup; do echo $$ >"$cgroup/cgroup.procs"; done
mount -t tmpfs tmpfs /run
mount -t overlay overlay -o "lowerdir=$image,upperdir=upper,workdir=work" root
exec systemd-nspawn --boot --directory root --machine machine --private-network --register=no --keep-unit \
	--console=read-only --resolv-conf=off --timezone=off --link-journal=no
`

func (m *machine) powerOn(t *testing.T) {
	t.Helper()
	console, err := os.Create(filepath.Join(m.dir, "console"))
	must(t, err)
	defer console.Close()

	nspawn := exec.Command("sh", append([]string{"-ec", launch, "sh", *image}, m.cgroups...)...)
	nspawn.Dir, nspawn.Stdout, nspawn.Stderr = m.dir, console, console
	nspawn.Env = []string{"PATH=" + systemPath}
	nspawn.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGTERM}
	must(t, nspawn.Start())
	m.nspawn = nspawn

	eventually(t, "the machine's first process", func() bool {
		ids, _ := os.ReadFile(filepath.Join(m.cgroups[0], "payload/init.scope/cgroup.procs"))
		first, _, _ := strings.Cut(string(ids), "\n")
		m.init, _ = strconv.Atoi(first)
		return m.init != 0 && m.isInit()
	})
	eventually(t, "the machine to boot", func() bool {
		state, _ := m.enter(t.Context(), "systemctl", "is-system-running", "--wait").Output()
		return slices.Contains([]string{"running\n", "degraded\n"}, string(state))
	})

	// The kernel lets a sandbox mount /proc only where one is mounted with nothing
	// covered, as on a real computer. The container's own has parts covered.
	m.root.run(t, "mkdir -p -m 700 /run/uncovered /run/uncovered/proc && mount -t proc proc /run/uncovered/proc")
}

// isInit tells the first process from a child of it that has yet to move to its own cgroup.
func (m *machine) isInit() bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", m.init))
	return strings.Contains(string(status), fmt.Sprintf("\t%d\t1\n", m.init))
}

// reboot shuts the machine down in order and starts it on the same disk.
// Afterwards nobody is logged in, and what listen returned is on a network that is gone.
func (m *machine) reboot(t *testing.T) {
	t.Helper()
	must(t, m.nspawn.Process.Signal(syscall.SIGTERM))
	err := m.nspawn.Wait()
	m.nspawn, m.init = nil, 0
	must(t, err)
	m.powerOn(t)
}

func (m *machine) discard(t *testing.T) {
	if t.Failed() {
		m.showLogs(t)
	}
	if m.nspawn != nil {
		// The kernel ends all of a machine's processes with its first, and nspawn then exits.
		if m.init != 0 {
			_ = syscall.Kill(m.init, syscall.SIGKILL)
		} else {
			_ = m.nspawn.Process.Signal(syscall.SIGTERM)
		}
		_ = m.nspawn.Wait()
	}
	for _, cgroup := range m.cgroups {
		eventually(t, cgroup+" to empty", func() bool { return removeCgroup(cgroup) == nil })
	}
	must(t, os.RemoveAll(m.dir))
}

// removeCgroup removes directories only, deepest first: a cgroup's files go with it.
func removeCgroup(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		if err := removeCgroup(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return os.Remove(dir)
}

// path returns the name by which the test reaches a file of the running machine.
// A link on the way to an absolute path would lead out of the machine.
func (m *machine) path(name string) string { return fmt.Sprintf("/proc/%d/root%s", m.init, name) }

// listen opens a port on the machine's loopback, which the test itself serves.
func (m *machine) listen(t *testing.T) net.Listener {
	t.Helper()
	runtime.LockOSThread()
	ours, err := os.Open("/proc/thread-self/ns/net")
	must(t, err)
	defer ours.Close()
	theirs, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", m.init))
	must(t, err)
	defer theirs.Close()

	must(t, unix.Setns(int(theirs.Fd()), unix.CLONE_NEWNET))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, unix.Setns(int(ours.Fd()), unix.CLONE_NEWNET))
	runtime.UnlockOSThread()
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// eventually waits until done reports true.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
