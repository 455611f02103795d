package service

import (
	"context"
	"slices"

	"agentd/internal/edge/config"
)

// scmWall runs the daemon under the account that Windows gives each service. It has no runner.
type scmWall struct{ scm }

// Check passes whoever asks, since the plans are applied by a process that has been given the rights.
func (scmWall) Check(context.Context) error { return nil }

// Account makes the service, with which its account comes into being.
func (m scmWall) Account() Plan { return Plan{m.create()} }

func (m scmWall) Fence(wall config.Wall) Plan {
	const administrators, system = "*S-1-5-32-544", "*S-1-5-18" // by id, since their names are translated
	private := []string{
		"/inheritance:r", "/grant:r", administrators + ":(OI)(CI)F", system + ":(OI)(CI)F", m.account() + ":(OI)(CI)M",
	}
	return Plan{
		must(slices.Concat([]string{"icacls.exe", string(wall.Workspace())}, private)...),
		must(
			slices.Concat(
				[]string{"icacls.exe", string(wall.Shared())},
				private,
				[]string{"*" + m.wall.User() + ":(OI)(CI)RX"},
			)...),
	}
}

// Uninstall may be repeated, so a service that is gone already is no failure.
func (m scmWall) Uninstall() Plan { return Plan{m.stop(), try("sc.exe", "delete", m.Name())} }
