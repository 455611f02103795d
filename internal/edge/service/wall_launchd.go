package service

import (
	"errors"
	"fmt"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"agentd/internal/edge/config"
)

// launchdWall adds to the daemon's job a socket, on which each connection starts a runner as nobody.
type launchdWall struct{ launchd }

// accountID returns the id that the daemon's user has or is to get, from the range for hidden users.
func (m launchdWall) accountID() (string, error) {
	const first, last = 499, 400
	if account, err := user.Lookup(m.User); err == nil {
		return account.Uid, nil
	}
	for id := first; id >= last; id-- {
		if _, err := user.LookupId(strconv.Itoa(id)); errors.Is(err, user.UnknownUserIdError(id)) {
			return strconv.Itoa(id), nil
		}
	}
	return "", fmt.Errorf("every user id from %d to %d is taken", last, first)
}

func (m launchdWall) Account() (plan Plan) {
	const nobody = "-2"
	id, err := m.accountID()
	if err != nil {
		return failing(err)
	}
	for _, property := range [][]string{
		{"UniqueID", id}, {"PrimaryGroupID", nobody}, {"UserShell", "/usr/bin/false"},
		{"NFSHomeDirectory", "/var/empty"}, {"Password", "*"}, {"IsHidden", "1"},
	} {
		plan = append(plan, must(append([]string{"dscl", ".", "-create", "/Users/" + m.User}, property...)...))
	}
	return plan
}

func (m launchdWall) Fence(wall config.Wall) Plan {
	workspace, shared := string(wall.Workspace()), string(wall.Shared())
	person, err := user.LookupId(m.wall.User())
	if err != nil {
		return failing(err)
	}
	return Plan{
		must("chown", "-R", m.User, workspace, shared),
		must("chmod", "-N", workspace, shared),
		must("chmod", "+a", "user:"+person.Username+" allow list,search", shared),
	}
}

func (m launchdWall) runner() (label, file string) {
	label = m.Name() + "-runner"
	return label, filepath.Join(filepath.Dir(m.file), label+".plist")
}

func (m launchdWall) Install() Plan {
	id, err := m.accountID()
	if err != nil {
		return failing(err)
	}
	label, file := m.runner()
	return slices.Concat(Plan{
		try("launchctl", "bootout", m.domain+"/"+label),
		{Write: file, Content: m.runnerPlist(id)},
		must("launchctl", "bootstrap", m.domain, file),
	}, m.launchd.Install())
}

func (m launchdWall) Uninstall() Plan {
	label, file := m.runner()
	return append(m.launchd.Uninstall(), try("launchctl", "bootout", m.domain+"/"+label), Step{Remove: file})
}

func (m launchdWall) runnerPlist(ownerID string) string {
	label, _ := m.runner()
	return plistFile(fmt.Sprintf(`	<key>Label</key>%s
	<key>ProgramArguments</key><array>%s<string>service</string><string>runner</string></array>
	<key>UserName</key><string>nobody</string>
	<key>inetdCompatibility</key><dict><key>Wait</key><false/></dict>
	<key>StandardErrorPath</key><string>/dev/null</string>
	<key>Sockets</key><dict><key>Listener</key><dict>
		<key>SockPathName</key>%s
		<key>SockPathOwner</key><integer>%s</integer>
		<key>SockPathMode</key><integer>%d</integer>
	</dict></dict>
`, plistString(label), plistString(m.Binary), plistString(m.wall.Runner()), ownerID, 0o600))
}
