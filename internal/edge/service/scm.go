package service

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"agentd/protocol"
)

// scm is the Windows service control manager. The service gets an account of
// its own: as LocalSystem it would run the commands stored in a workspace that
// an ordinary user can write to.
type scm struct{ Service }

func newSCM(s Service) (Manager, error) {
	if s.User != "" {
		return nil, protocol.Invalid.Errorf("on Windows the service gets an account of its own, so name no user")
	}
	return scm{s}, nil
}

func (m scm) Check(context.Context) error {
	if !Elevated() {
		return fmt.Errorf(
			`%w, since Windows lets only a terminal opened with "Run as administrator" change services`,
			ErrNoManager,
		)
	}
	return nil
}

func (m scm) Installed(ctx context.Context) bool { return run(ctx, "sc.exe", "query", m.Name()) == nil }

// InstalledArgs is never asked here: such a service is uninstalled before its workspace is moved.
func (scm) InstalledArgs(context.Context) []string { return nil }

func (m scm) account() string { return `NT SERVICE\` + m.Name() }

func (m scm) Install() Plan {
	line, name := WindowsLine(m.command()), m.Name()
	return Plan{
		m.stop(),
		m.create(),
		must("sc.exe", "config", name, "binPath=", line, "start=", "auto", "obj=", m.account()),
		must("sc.exe", "description", name, m.description()),
		must("sc.exe", "failure", name, "reset=", "86400", "actions=", "restart/5000"),
		must("sc.exe", "failureflag", name, "1"),
		must("icacls.exe", m.Binary, "/grant", m.account()+":RX"),
		must("icacls.exe", m.Home, "/grant", m.account()+":(OI)(CI)M"),
		must("sc.exe", "start", name),
	}
}

func (m scm) Start() Plan { return Plan{must("sc.exe", "start", m.Name())} }

func (m scm) Uninstall() Plan {
	return Plan{
		m.stop(),
		try("icacls.exe", m.Binary, "/remove", m.account()),
		try("icacls.exe", m.Home, "/remove", m.account()),
		must("sc.exe", "delete", m.Name()),
	}
}

// create fails if the service exists, which is as good.
func (m scm) create() Step {
	return try("sc.exe", "create", m.Name(), "binPath=", WindowsLine(m.command()))
}

// stop waits until the service has stopped, which sc.exe would not.
func (m scm) stop() Step { return try("net.exe", "stop", m.Name()) }

func (m scm) Logs() string { return m.Log() }

// Backslashes are special only before a quote, which includes the closing one.
var backslashesAtQuote = regexp.MustCompile(`(\\*)("|$)`)

// WindowsLine returns words as one command line, which a program there splits into the same words.
func WindowsLine(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = `"` + strings.ReplaceAll(backslashesAtQuote.ReplaceAllString(word, "$1$1$2"), `"`, `\"`) + `"`
	}
	return strings.Join(quoted, " ")
}
