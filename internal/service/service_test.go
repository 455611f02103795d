package service

import (
	"encoding/xml"
	"os"
	"slices"
	"strings"
	"testing"
)

var awkward = Service{Binary: "/opt/my apps/agentd", Home: `/home/a b/100% "$HOME" <&>\`, Env: []string{"PATH=/my bin:/bin"}}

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
	got, err := os.ReadFile("../../packaging/agentd.service")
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
