package service

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"agentd/internal/edge/config"
)

var awkward = Service{
	Binary: "/opt/my apps/agentd",
	Home:   `/home/a b/100% "$HOME" <&>\`,
	Env:    []string{"PATH=/my bin:/bin"},
}

func TestSystemdQuotes(t *testing.T) {
	unit := systemd{Service: awkward}.unit()
	for _, want := range []string{
		`ExecStart="/opt/my apps/agentd" "run" "--home" "/home/a b/100%% \"$$HOME\" <&>\\"`,
		`Environment="PATH=/my bin:/bin"`,
	} {
		if !strings.Contains(unit, want+"\n") {
			t.Errorf("no line %s in:\n%s", want, unit)
		}
	}
}

func TestPackagedUnitIsCurrent(t *testing.T) {
	got, err := os.ReadFile("../../../packaging/agentd.service")
	if want := (systemd{Service: Service{Binary: "/usr/bin/agentd"}}).unit(); err != nil || string(got) != want {
		t.Errorf("packaging/agentd.service (%v) should be:\n%s", err, want)
	}
}

func TestLaunchdQuotes(t *testing.T) {
	var plist struct {
		Arguments []string `xml:"dict>array>string"`
	}
	err := xml.Unmarshal([]byte(launchd{Service: awkward}.plist()), &plist)
	if err != nil || !slices.Equal(plist.Arguments, awkward.command()) {
		t.Errorf("the arguments are %q (%v)", plist.Arguments, err)
	}
}

func TestWindowsQuotes(t *testing.T) {
	s := Service{Binary: `C:\Program Files\agentd.exe`, Home: `D:\a b\`, Hub: true, Args: []string{`x\"y`}}
	want := `"C:\Program Files\agentd.exe" "hub" "run" "--home" "D:\a b\\" "x\\\"y"`
	plan := scm{s}.Install()
	if !slices.ContainsFunc(plan, func(step Step) bool { return slices.Contains(step.Run, want) }) {
		t.Errorf("no step has %s: %v", want, plan)
	}
}

func TestEachWorkspaceHasItsOwnName(t *testing.T) {
	names := map[string]bool{}
	for _, s := range []Service{{Home: "/a"}, {Home: "/b"}, {Home: "/a", Hub: true}} {
		names[s.Name()] = true
	}
	if len(names) != 3 {
		t.Errorf("the names are %v", names)
	}
}

// A daemon that was kept off the network must not come back on it when it is isolated.
func TestInstalledArgsAreReadBack(t *testing.T) {
	s := awkward
	s.Args = []string{"--no-p2p", "--nats", `nats://a b/"100%$x"`}
	file := filepath.Join(t.TempDir(), "service")
	for _, m := range []Manager{systemd{Service: s, file: file}, launchd{Service: s, file: file}} {
		writes := slices.DeleteFunc(m.Install(), func(step Step) bool { return step.Write == "" })
		if _, err := writes.Apply(t.Context()); err != nil {
			t.Fatal(err)
		}
		if got := m.InstalledArgs(t.Context()); !slices.Equal(got, s.Args) {
			t.Errorf("%T gives %q", m, got)
		}
	}
}

// These two systems are not at hand, so this holds their plans to what the wall needs of them.
func TestWallsOnMacOSAndWindows(t *testing.T) {
	const sid = "S-1-5-21-1004336348-1177238915-682003330-1001"
	for goos, c := range map[string]struct {
		user string
		want []string
	}{
		"darwin": {config.UserID(), []string{
			`dscl \. -create /Users/_agentd\S+ UniqueID 4\d\d`, `chown -R _agentd\S+ .*workspace .*shared`,
			`chmod \+a user:\S+ allow list,search \S+shared`, `<key>UserName</key><string>_agentd`,
			`(?s)<key>UserName</key><string>nobody.*SockPathOwner</key><integer>4\d\d<.*<integer>384<`,
		}},
		"windows": {sid, []string{
			`(?m)workspace /inheritance:r /grant:r \S+544\S+ \S+18\S+ NT SERVICE.agentd-isolated-\w{12}:\S+M$`,
			`(?m)shared /inheritance:r .* \*` + sid + `:\S+RX$`, `obj= NT SERVICE.agentd-isolated-`,
		}},
	} {
		wall := config.Wall(filepath.Join("/walls", c.user))
		m, err := ForWall(goos, wall, "/bin/agentd", nil)
		if err != nil {
			t.Fatal(err)
		}
		var text string
		for _, step := range slices.Concat(m.Account(), m.Fence(wall), m.Install()) {
			text += strings.Join(step.Run, " ") + step.Content + "\n"
			if step.Content != "" && xml.Unmarshal([]byte(step.Content), new(struct{})) != nil {
				t.Errorf("%s is not XML", step.Write)
			}
		}
		for _, want := range c.want {
			if !regexp.MustCompile(want).MatchString(text) {
				t.Errorf("on %s there is no %s in:\n%s", goos, want, text)
			}
		}
	}
}
