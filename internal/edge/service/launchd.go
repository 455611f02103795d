package service

import (
	"context"
	"encoding/xml"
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
		return launchDaemon(s), nil
	}
	home, err := os.UserHomeDir()
	return launchd{
		s,
		filepath.Join(home, "Library", "LaunchAgents", s.Name()+".plist"),
		fmt.Sprint("gui/", os.Getuid()),
	}, err
}

func launchDaemon(s Service) launchd {
	return launchd{s, "/Library/LaunchDaemons/" + s.Name() + ".plist", "system"}
}

func (m launchd) Check(ctx context.Context) error {
	if err := run(ctx, "launchctl", "print", m.domain); err != nil {
		return fmt.Errorf("%w, since launchd has nobody logged in at the screen as you (%w)", ErrNoManager, err)
	}
	return nil
}

func (m launchd) Installed(context.Context) bool { return exists(m.file) }

func (m launchd) InstalledArgs(context.Context) []string {
	var plist struct {
		Arguments []string `xml:"dict>array>string"`
	}
	text, _ := os.ReadFile(m.file)
	_ = xml.Unmarshal(text, &plist) // with no file there are none
	return argsIn(plist.Arguments)
}

func (m launchd) Install() Plan {
	return Plan{m.unload(), {Write: m.file, Content: m.plist()}, must("launchctl", "bootstrap", m.domain, m.file)}
}

func (m launchd) Start() Plan { return Plan{must("launchctl", "kickstart", m.domain+"/"+m.Name())} }

func (m launchd) Uninstall() Plan { return Plan{m.unload(), {Remove: m.file}} }

// unload fails if the service is not loaded, which is as good.
func (m launchd) unload() Step { return try("launchctl", "bootout", m.domain+"/"+m.Name()) }

func (m launchd) Logs() string { return m.Log() }

func (m launchd) plist() string {
	var arguments, settings strings.Builder
	for _, word := range m.command() {
		arguments.WriteString("\t\t" + plistString(word) + "\n")
	}
	if len(m.Env) > 0 {
		settings.WriteString("\t<key>EnvironmentVariables</key><dict>")
		for _, variable := range m.Env {
			name, value, _ := strings.Cut(variable, "=")
			settings.WriteString("<key>" + name + "</key>" + plistString(value))
		}
		settings.WriteString("</dict>\n")
	}
	if m.User != "" {
		settings.WriteString("\t<key>UserName</key>" + plistString(m.User) + "\n")
	}
	return plistFile(fmt.Sprintf(`	<key>Label</key>%s
	<key>ProgramArguments</key>
	<array>
%s	</array>
%s	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>StandardErrorPath</key>%s
`, plistString(m.Name()), &arguments, &settings, plistString(m.Log())))
}

func plistString(s string) string { return "<string>" + html.EscapeString(s) + "</string>" }

func plistFile(members string) string {
	return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
` + members + `</dict>
</plist>
`
}
