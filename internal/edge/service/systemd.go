package service

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type systemd struct {
	Service
	file  string
	scope string // systemctl's flag for the user's manager, or the system's
}

func newSystemd(s Service) (Manager, error) {
	if s.User != "" {
		return systemWide(s), nil
	}
	dir, err := os.UserConfigDir()
	return systemd{s, filepath.Join(dir, "systemd", "user", s.Name()+".service"), "--user"}, err
}

func systemWide(s Service) systemd {
	return systemd{s, "/etc/systemd/system/" + s.Name() + ".service", "--system"}
}

func (m systemd) systemctl(args ...string) []string {
	return slices.Concat([]string{"systemctl", m.scope}, args)
}

func (m systemd) Check(ctx context.Context) error {
	if err := run(ctx, m.systemctl("show", "--property=Version")...); err != nil {
		return fmt.Errorf("%w, since systemd does not answer (%w)", ErrNoManager, err)
	}
	return nil
}

func (m systemd) Installed(context.Context) bool { return exists(m.file) }

var (
	execStart  = regexp.MustCompile(`(?m)^ExecStart=.*`)
	quotedWord = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

func (m systemd) InstalledArgs(context.Context) []string {
	unit, _ := os.ReadFile(m.file) // with no unit there are none
	var command []string
	for _, quoted := range quotedWord.FindAllString(string(execStart.Find(unit)), -1) {
		word, _ := strconv.Unquote(quoted)
		command = append(command, strings.NewReplacer("%%", "%", "$$", "$").Replace(word))
	}
	return argsIn(command)
}

func (m systemd) Install() Plan {
	plan := Plan{
		{Write: m.file, Content: m.unit()},
		must(m.systemctl("daemon-reload")...),
		must(m.systemctl("enable", m.Name())...),
		must(m.systemctl("restart", m.Name())...),
	}
	if m.User != "" || m.Beside != "" { // whose user was made to linger with the wall
		return plan
	}
	linger := try("loginctl", "--no-ask-password", "enable-linger")
	linger.warning = "It runs only while you are logged in. To keep it running, also after a restart: sudo loginctl enable-linger $USER"
	return append(plan, linger)
}

func (m systemd) Start() Plan { return Plan{must(m.systemctl("start", m.Name())...)} }

// Uninstall leaves lingering on, since other services may rely on it.
func (m systemd) Uninstall() Plan {
	return Plan{
		must(m.systemctl("disable", "--now", m.Name())...),
		{Remove: m.file},
		must(m.systemctl("daemon-reload")...),
	}
}

func (m systemd) Logs() string { return "journalctl " + m.scope + " -u " + m.Name() }

func (m systemd) unit() string {
	words := m.command()
	for i, word := range words {
		if i > 0 { // variables are expanded in arguments, but not in the program's path
			word = strings.ReplaceAll(word, "$", "$$")
		}
		words[i] = quoteForSystemd(word)
	}
	settings, target := "", "default.target"
	for _, variable := range m.Env {
		settings += "Environment=" + quoteForSystemd(variable) + "\n"
	}
	if m.User != "" {
		settings, target = settings+"User="+m.User+"\n", "multi-user.target"
	}
	if m.wall != "" {
		settings += hardening + "MemoryDenyWriteExecute=yes\nSystemCallFilter=~@privileged\n"
		settings += "ReadWritePaths=" + string(m.wall.Workspace()) + " " + string(m.wall.Shared()) + "\n"
	}
	var condition string
	if m.Beside != "" { // an administrator who takes the wall away cannot reach this unit
		condition = "ConditionPathExists=" + string(m.Beside) + "\n"
	}
	return fmt.Sprintf(`[Unit]
Description=%s
%sStartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=%s
%sRestart=on-failure
RestartSec=5

[Install]
WantedBy=%s
`, m.description(), condition, strings.Join(words, " "), settings, target)
}

// quoteForSystemd relies on systemd reading C's escapes, as Go writes them.
func quoteForSystemd(word string) string { return strconv.Quote(strings.ReplaceAll(word, "%", "%%")) }
