package doctor

import (
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"

	"agentd/client"
	"agentd/internal/edge/child"
	"agentd/internal/edge/config"
)

// CheckFiles makes the checks that take the OS user of home's daemon. Unreadable is why its keys cannot be read.
func CheckFiles(home config.Workspace, unreadable error) []client.Check {
	named := func(name string, c Check) client.Check {
		c.Name = name
		return client.Check(c)
	}
	return []client.Check{
		named("settings", settings(home)), named("permissions", permissions(home)),
		named("keys", keys(unreadable)), named("disk", disk(home)),
	}
}

func settings(home config.Workspace) Check {
	if _, err := home.Load(); err != nil {
		return wrong("The daemon cannot start: %v.", err).mend("Correct that file, or remove it to have the defaults.")
	}
	return ok("The settings are valid.")
}

func permissions(home config.Workspace) Check {
	if runtime.GOOS == "windows" {
		return Check{State: client.CheckSkipped, Detail: "Windows has no permission bits."}
	}
	// Whoever can write to the directory can replace the socket, and be given the passphrase.
	forbidden := map[string]fs.FileMode{
		string(home): 0o022, home.Settings(): 0o022, home.StopMark(): 0o022,
		home.AgentKey(): 0o077, home.PrincipalKey(): 0o077, home.Store(): 0o077,
	}
	var open []string
	for _, path := range slices.Sorted(maps.Keys(forbidden)) {
		if info, err := os.Stat(path); err == nil && info.Mode()&forbidden[path] != 0 {
			open = append(open, path)
		}
	}
	if open != nil {
		return wrong("Other users can read or change the workspace.").
			mend("Run: chmod go= %s", child.ShellLine(open...))
	}
	return ok("No other OS user can read the keys or the store.")
}

func keys(unreadable error) Check {
	if unreadable != nil {
		return wrong("A key cannot be read: %v.", unreadable).mend(restore)
	}
	return ok("Both key files are readable, and belong together.")
}

const (
	// leastRoom is a few of the steps by which the store grows.
	leastRoom = 16 << 20
	// ampleRoom is on top of a second copy of the store, which an erasure or a backup takes.
	ampleRoom = 256 << 20
)

func disk(home config.Workspace) Check {
	free, err := freeSpace(string(home))
	if err != nil {
		return Check{State: client.CheckSkipped}.saying("The free space cannot be told: %v.", err)
	}
	var used uint64
	if info, err := os.Stat(home.Store()); err == nil {
		used = uint64(info.Size())
	}
	return room(free, used)
}

func room(free, used uint64) Check {
	const remedy = "Free some space on the disk that holds the workspace."
	switch {
	case free < leastRoom:
		return wrong("Only %d MiB are free. With none, no message is sent or taken.", free>>20).mend(remedy)
	case free < used+ampleRoom:
		return advice("Only %d MiB are free, and a backup or an erasure takes up to %d MiB.", free>>20, used>>20+1).
			mend(remedy)
	default:
		return ok("%d MiB are free, and the store takes %.1f MiB.", free>>20, float64(used)/(1<<20))
	}
}
