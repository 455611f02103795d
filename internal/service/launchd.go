package service

import (
	"context"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
)

type launchd struct {
	Service
	file   string
	domain string
}

func newLaunchd(s Service) (Manager, error) {
	if s.User != "" {
		return launchd{s, "/Library/LaunchDaemons/" + s.Name() + ".plist", "system"}, nil
	}
	home, err := os.UserHomeDir()
	return launchd{s, filepath.Join(home, "Library", "LaunchAgents", s.Name()+".plist"), fmt.Sprint("gui/", os.Getuid())}, err
}

func (m launchd) Check(ctx context.Context) error {
	if err := run(ctx, "launchctl", "print", m.domain); err != nil {
		return fmt.Errorf("%w, since launchd has nobody logged in at the screen as you (%w)", ErrNoManager, err)
	}
	return nil
}

func (m launchd) Installed(context.Context) bool { return exists(m.file) }

func (m launchd) Install() Plan {
	return Plan{m.unload(), {Write: m.file, Content: m.plist()}, must("launchctl", "bootstrap", m.domain, m.file)}
}

func (m launchd) Uninstall() Plan { return Plan{m.unload(), {Remove: m.file}} }

// unload fails if the service is not loaded, which is as good.
func (m launchd) unload() Step { return try("launchctl", "bootout", m.domain+"/"+m.Name()) }

func (m launchd) Logs() string { return m.Log() }

func (m launchd) plist() string {
	text := func(s string) string { return "<string>" + html.EscapeString(s) + "</string>" }
	var arguments, settings strings.Builder
	for _, word := range m.command() {
		arguments.WriteString("\t\t" + text(word) + "\n")
	}
	if m.Path != "" {
		settings.WriteString("\t<key>EnvironmentVariables</key><dict><key>PATH</key>" + text(m.Path) + "</dict>\n")
	}
	if m.User != "" {
		settings.WriteString("\t<key>UserName</key>" + text(m.User) + "\n")
	}
	return fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key>%s
	<key>ProgramArguments</key>
	<array>
%s	</array>
%s	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>StandardErrorPath</key>%s
</dict>
</plist>
`, text(m.Name()), &arguments, &settings, text(m.Log()))
}
