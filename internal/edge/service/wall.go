package service

import (
	"crypto/sha256"
	"fmt"

	"agentd/internal/edge/config"
)

// A WallManager is an operating system's way to run one person's daemon under an
// OS user of its own. Applying its plans takes an administrator's rights.
type WallManager interface {
	Manager
	// Account makes that OS user, unless it exists.
	Account() Plan
	// Fence gives both directories of a wall, with all that is in them, to that
	// user, and lets only the person into the shared one. It may be repeated.
	Fence(config.Wall) Plan
}

// ForWall returns the manager of wall's daemon on the system that GOOS calls goos.
func ForWall(goos string, wall config.Wall, binary string, args []string) (WallManager, error) {
	s := Service{Binary: binary, Home: string(wall.Workspace()), Args: args, wall: wall}
	switch goos {
	case "linux":
		s.User = "agentd-" + wall.User()
		return systemdWall{systemWide(s)}, nil
	case "darwin":
		s.User = "_agentd" + wall.User()
		return launchdWall{launchDaemon(s)}, nil
	case "windows":
		return scmWall{scm{s}}, nil
	default:
		return nil, fmt.Errorf("%w: agentd knows none for %s", ErrNoManager, goos)
	}
}

// shortID returns the id of wall's user or, for the long ones of Windows, a digest of it.
func shortID(wall config.Wall) string {
	const longestNumber = 10
	if id := wall.User(); len(id) <= longestNumber {
		return id
	}
	sum := sha256.Sum256([]byte(wall.User()))
	return fmt.Sprintf("%x", sum[:6])
}
