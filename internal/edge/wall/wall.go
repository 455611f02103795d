// Package wall puts a workspace under an OS user of its own, where the person's
// agent cannot read it.
//
// The person's process has [Elevate] start a second one with an administrator's
// rights, which calls [Raise] or [Lower]. A wall is built apart and appears by
// one rename, so whenever that is interrupted the workspace is whole on one
// side of it. The person's process then calls [Clear] on what was left behind.
package wall

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/rogpeppe/go-internal/lockedfile"

	"agentd/internal/edge/config"
	"agentd/internal/edge/service"
)

// An Order says what to raise.
type Order struct {
	Wall config.Wall
	// From is the workspace to move, and Files are the other files in it that its
	// settings name. With none, a wall that stands or was kept is brought up to date.
	From  config.Workspace
	Files []string
	// Flags are for `agentd run`. If they are nil, they stay as they were.
	Flags []string
}

// A Hook puts in the machine's pre-tool hook, which runs binary, or takes it out.
type Hook func(ctx context.Context, binary string, remove bool) error

// A record is how a wall's daemon is started.
type record struct {
	Binary string   `json:"binary"`
	Flags  []string `json:"flags"`
	// Finished is set once the services and the hook are in place.
	Finished bool `json:"finished"`
}

func recordFile(wall config.Wall) string { return filepath.Join(string(wall), "service.json") }

func readRecord(wall config.Wall) (r record) {
	text, _ := os.ReadFile(recordFile(wall))
	_ = json.Unmarshal(text, &r) // a wall that is being built has none yet
	return r
}

func (r record) write(wall config.Wall) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return config.WriteShared(recordFile(wall), text)
}

// Binary returns the program that wall's daemon runs.
func Binary(wall config.Wall) string { return readRecord(wall).Binary }

// IsFinished reports whether the last [Raise] of wall got to its end.
func IsFinished(wall config.Wall) bool { return readRecord(wall).Finished }

// Manager returns the manager of wall's daemon, as it is installed.
func Manager(wall config.Wall) (service.WallManager, error) {
	r := readRecord(wall)
	return service.ForWall(runtime.GOOS, wall, r.Binary, r.Flags)
}

// Kept returns where wall's workspace waits after [Lower], as closed to the person as before.
func Kept(wall config.Wall) config.Wall { return wall + ".kept" }

// All returns every user's wall.
func All() (walls []config.Wall) {
	entries, _ := os.ReadDir(config.Walls()) // there is no directory before the first
	for _, entry := range entries {
		if entry.IsDir() && !strings.Contains(entry.Name(), ".") {
			walls = append(walls, config.WallOf(entry.Name()))
		}
	}
	return walls
}

// begin readies an administrator's process, and waits for any other to finish.
func begin() (end func(), err error) {
	if !service.Elevated() {
		return nil, errors.New("this takes an administrator's rights")
	}
	if err := distrustEnvironment(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(config.Walls(), 0o755); err != nil {
		return nil, err
	}
	// The file is made private first, or any user could hold the lock for ever.
	lock, err := lockedfile.OpenFile(filepath.Join(config.Walls(), ".lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// Raise builds a wall, or mends or upgrades one, and starts its daemon. It may be repeated.
func Raise(ctx context.Context, o Order, hook Hook) error {
	end, err := begin()
	if err != nil {
		return err
	}
	defer end()
	r := readRecord(o.Wall)
	if !o.Wall.Stands() && o.From == "" {
		r = readRecord(Kept(o.Wall))
	}
	r.Finished = false
	if o.Flags != nil {
		r.Flags = o.Flags
	}
	if r.Binary, err = installBinary(); err != nil {
		return err
	}
	m, err := service.ForWall(runtime.GOOS, o.Wall, r.Binary, r.Flags)
	if err != nil {
		return err
	}
	if _, err := m.Account().Apply(ctx); err != nil {
		return err
	}
	if !o.Wall.Stands() {
		if err := build(ctx, m, o, r); err != nil {
			return err
		}
	}
	if err := r.write(o.Wall); err != nil {
		return err
	}
	if _, err := m.Install().Apply(ctx); err != nil {
		return err
	}
	if err := hook(ctx, r.Binary, false); err != nil {
		return err
	}
	r.Finished = true
	return r.write(o.Wall)
}

// build makes o's wall appear, out of the person's workspace or the one that was kept.
func build(ctx context.Context, m service.WallManager, o Order, r record) error {
	source := Kept(o.Wall)
	if o.From != "" {
		source = o.Wall + ".new"
		defer os.RemoveAll(string(source))
		lock, err := hold(o)
		if err != nil {
			return err
		}
		defer lock.Close() // only once the wall stands, so that no daemon writes to what has been copied
		if err := stage(ctx, m, o, source); err != nil {
			return err
		}
	}
	if !source.Stands() {
		return errors.New("there is no workspace to isolate")
	}
	if _, err := m.Fence(source).Apply(ctx); err != nil {
		return err
	}
	if err := r.write(source); err != nil {
		return err
	}
	return rename(source, o.Wall)
}

func rename(from, to config.Wall) error {
	if err := os.Rename(string(from), string(to)); err != nil {
		return err
	}
	return config.SyncDir(config.Walls())
}

// Lower ends wall's services, and keeps its workspace for a later [Raise]. The
// machine's hook goes with the last wall. It may be repeated.
func Lower(ctx context.Context, wall config.Wall, hook Hook) error {
	end, err := begin()
	if err != nil {
		return err
	}
	defer end()
	if !wall.Stands() {
		return nil
	}
	m, err := Manager(wall)
	if err != nil {
		return err
	}
	if _, err := m.Uninstall().Apply(ctx); err != nil {
		return err
	}
	others := slices.DeleteFunc(All(), func(other config.Wall) bool { return other == wall })
	if len(others) == 0 {
		err = hook(ctx, Binary(wall), true)
	} else {
		err = hook(ctx, Binary(others[0]), false) // this wall's program may be about to go
	}
	if err != nil {
		return err
	}
	if err := keep(wall); err != nil {
		return err
	}
	if len(others) == 0 {
		removeBinary()
	}
	return nil
}

// keep never writes over a workspace that was kept before.
func keep(wall config.Wall) error {
	earlier := Kept(wall) + config.Wall(fmt.Sprint("-", time.Now().Unix()))
	if err := rename(Kept(wall), earlier); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return rename(wall, Kept(wall))
}
