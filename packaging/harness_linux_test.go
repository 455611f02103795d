package packaging

import (
	"strings"
	"testing"
)

// The other tests prove nothing unless the machine is what they take it for.
func TestTheMachineIsAnOrdinaryComputerWithNoNetwork(t *testing.T) {
	t.Parallel()
	m := boot(t)
	alice, bob := m.addSudoer(t, "alice"), m.addUser(t, "bob")

	if got := bob.run(t, "ls /sys/class/net"); got != "lo" {
		t.Errorf("the network interfaces are %q", got)
	}
	if got := bob.try(t, `x='$1 100%'; echo "${x}"; exit 7`); got.code != 7 || got.stdout != "$1 100%\n" {
		t.Errorf("a script was not run as written: %s", got)
	}
	bob.run(t, "bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev agentd version")

	for u, want := range map[*user]int{alice: 0, bob: 1} {
		term := u.terminal(t, "sudo touch /etc/by-"+u.name)
		term.answerHidden(t, "password for "+u.name, password)
		if got := term.wait(t); got != want || strings.Contains(term.text(), password) {
			t.Errorf("sudo gave %s exit %d, want %d", u.name, got, want)
		}
	}

	m.reboot(t)
	if got := m.root.run(t, "ls /etc/by-*; loginctl list-sessions --no-legend"); got != "/etc/by-alice" {
		t.Errorf("after a reboot, the files and sessions are %q", got)
	}
}
