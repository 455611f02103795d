package service

import (
	"fmt"
	"path/filepath"
	"slices"

	"agentd/internal/edge/config"
)

// hardening leaves a service its network, and takes away what it can of the rest of the machine.
const hardening = `UMask=0077
NoNewPrivileges=yes
CapabilityBoundingSet=
ProtectSystem=strict
ProtectHome=yes
PrivateTmp=yes
PrivateDevices=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
RemoveIPC=yes
LimitCORE=0
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM
`

// systemdWall adds to the daemon's unit a socket, on which each connection
// starts a runner under a user that lasts only as long as the runner does.
type systemdWall struct{ systemd }

func (m systemdWall) Account() Plan {
	// The line stays on disk, since a system whose users are made at each boot needs it again.
	file := "/etc/sysusers.d/" + m.Name() + ".conf"
	line := fmt.Sprintf("u %s - \"agentd of user %s\" %s\n", m.User, m.wall.User(), m.Home)
	return Plan{{Write: file, Content: line}, must("systemd-sysusers", file)}
}

func (m systemdWall) Fence(wall config.Wall) Plan {
	workspace, shared := string(wall.Workspace()), string(wall.Shared())
	return Plan{
		must("chown", "-R", m.User+":", workspace, shared),
		{do: func() error { return letEnter(shared, m.wall.User()) }},
	}
}

func (m systemdWall) runner(suffix string) (name, file string) {
	name = m.Name() + "-runner" + suffix
	return name, filepath.Join(filepath.Dir(m.file), name)
}

func (m systemdWall) Install() Plan {
	socket, socketFile := m.runner(".socket")
	_, runnerFile := m.runner("@.service")
	return slices.Concat(Plan{
		{Write: socketFile, Content: m.socketUnit()},
		{Write: runnerFile, Content: m.runnerUnit()},
		must(m.systemctl("daemon-reload")...),
		must(m.systemctl("enable", socket)...),
		must(m.systemctl("restart", socket)...),
	}, m.systemd.Install(), Plan{
		// The companion is a service of the person's own, and must run while they are logged out.
		try("loginctl", "enable-linger", m.wall.User()),
		try(m.systemctl("start", "user@"+m.wall.User()+".service")...),
	})
}

// Uninstall may be repeated, so a unit that is gone already is no failure.
func (m systemdWall) Uninstall() Plan {
	socket, socketFile := m.runner(".socket")
	_, runnerFile := m.runner("@.service")
	return Plan{
		try(m.systemctl("disable", "--now", m.Name())...),
		try(m.systemctl("disable", "--now", socket)...),
		{Remove: m.file}, {Remove: socketFile}, {Remove: runnerFile},
		try(m.systemctl("daemon-reload")...),
	}
}

func (m systemdWall) Logs() string { return "sudo " + m.systemd.Logs() }

func (m systemdWall) socketUnit() string {
	return fmt.Sprintf(`[Unit]
Description=agentd, the way to the programs that one daemon runs

[Socket]
ListenStream=%s
SocketUser=%s
SocketMode=0600
RemoveOnStop=yes
Accept=yes
TriggerLimitIntervalSec=0

[Install]
WantedBy=sockets.target
`, m.wall.Runner(), m.User)
}

func (m systemdWall) runnerUnit() string {
	return fmt.Sprintf(`[Unit]
Description=agentd, a program that a daemon runs
CollectMode=inactive-or-failed

[Service]
ExecStart=%s service runner
StandardInput=socket
StandardOutput=journal
DynamicUser=yes
%s`, quoteForSystemd(m.Binary), hardening)
}
