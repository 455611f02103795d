package wall

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"agentd/internal/edge/config"
	"agentd/internal/edge/service"
	"agentd/internal/edge/store"
	"agentd/protocol"
)

// Files returns the files that w's settings name, which move with it. It fails if an isolated daemon would refuse one.
func Files(w config.Workspace) (names []string, err error) {
	var settings config.Settings // as written, with no path resolved
	if err := config.ReadTOML(w.Settings(), &settings); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return w.LoginFiles(settings.NATS)
}

// hold keeps any daemon out of the workspace that o moves.
func hold(o Order) (io.Closer, error) {
	file, err := openOwned(o.From.Store(), o.Wall.User())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	db, err := store.OpenReadOnly(o.From.Store())
	if errors.Is(err, store.ErrLocked) {
		return nil, protocol.EndDaemon.After(fmt.Errorf("a daemon is still using %s", o.From))
	} else if err != nil {
		return nil, err
	}
	return db, nil
}

// stage copies o's workspace into a wall that does not stand yet.
func stage(ctx context.Context, m service.WallManager, o Order, staged config.Wall) error {
	if err := os.RemoveAll(string(staged)); err != nil { // from a try that was interrupted
		return err
	}
	workspace, shared := staged.Workspace(), staged.Shared()
	for _, dir := range []struct {
		path string
		mode fs.FileMode
	}{{string(staged), 0o755}, {string(workspace), 0o700}, {string(shared), 0o700}, {shared.Events(), 0o755}} {
		if err := os.Mkdir(dir.path, dir.mode); err != nil {
			return err
		}
	}
	if _, err := m.Fence(staged).Apply(ctx); err != nil { // before there is anything to read
		return err
	}
	moves, err := plan(o, staged)
	if err != nil {
		return err
	}
	for _, move := range moves {
		if err := move.copy(o.Wall.User()); err != nil {
			return err
		}
	}
	if err := shared.OfferStopRequest(); err != nil {
		return err
	}
	if err := config.WriteFile(workspace.OldKeysNote(), nil); err != nil {
		return err
	}
	return config.WriteShared(staged.OriginNote(), []byte(o.From))
}

// A move is one file that is copied behind the wall.
type move struct {
	from, to string
	// needed is set if the workspace must have it, and shared if the person may read it.
	needed, shared bool
}

func plan(o Order, staged config.Wall) ([]move, error) {
	from, workspace, shared := o.From, staged.Workspace(), staged.Shared()
	moves := []move{
		{from: from.AgentKey(), to: workspace.AgentKey(), needed: true},
		{from: from.PrincipalKey(), to: workspace.PrincipalKey(), needed: true},
		{from: from.Store(), to: workspace.Store(), needed: true},
		{from: from.Settings(), to: workspace.Settings()},
		{from: from.StopMark(), to: workspace.StopMark()},
		{from: from.StopMark(), to: shared.StopMark(), shared: true},
		{from: from.Roles(), to: shared.Roles(), shared: true},
		{from: from.Layers(), to: shared.Layers(), shared: true},
	}
	for _, name := range o.Files {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%s is not in the workspace", name)
		}
		moves = append(
			moves,
			move{from: filepath.Join(string(from), name), to: filepath.Join(string(workspace), name), needed: true},
		)
	}
	for _, event := range events(from) {
		moves = append(moves, move{from: event, to: filepath.Join(shared.Events(), filepath.Base(event)), shared: true})
	}
	return moves, nil
}

// events returns the files of w's agreed times.
func events(w config.Workspace) (paths []string) {
	names, _ := fs.Glob(os.DirFS(w.Events()), "*.ics") // the pattern is valid
	for _, name := range names {
		paths = append(paths, filepath.Join(w.Events(), name))
	}
	return paths
}

func (m move) copy(owner string) error {
	in, err := openOwned(m.from, owner)
	if errors.Is(err, fs.ErrNotExist) && !m.needed {
		return nil
	} else if err != nil {
		return err
	}
	defer in.Close()
	if err := os.MkdirAll(filepath.Dir(m.to), 0o700); err != nil {
		return err
	}
	if err := copyFile(m.to, in); err != nil || !m.shared {
		return err
	}
	return os.Chmod(m.to, 0o644)
}

func copyFile(path string, in io.Reader) error {
	return config.WriteStream(path, func(out io.Writer) error {
		_, err := io.Copy(out, in)
		return err
	})
}

// LeftBehind reports whether the workspace that wall was built from still has a key or its store.
func LeftBehind(wall config.Wall) bool {
	origin := wall.Origin()
	return origin != "" &&
		slices.ContainsFunc([]string{origin.AgentKey(), origin.PrincipalKey(), origin.Store()}, func(path string) bool {
			_, err := os.Lstat(path)
			return err == nil
		})
}

// Clear removes, as the person, the workspace that wall was built from. It may
// be repeated, and leaves alone what is not the workspace's or has changed since.
func Clear(wall config.Wall) error {
	origin := wall.Origin()
	moved, err := os.Stat(wall.OriginNote())
	if err != nil {
		return err
	}
	if store, err := os.Stat(origin.Store()); err == nil && store.ModTime().After(moved.ModTime()) {
		return fmt.Errorf("%s has been written since it was copied, so it is left there; "+
			"end any daemon that uses it, and move that directory away or delete it", origin.Store())
	}
	named, _ := Files(origin) // they were checked before the move
	paths := events(origin)
	for _, name := range named {
		paths = append(paths, filepath.Join(string(origin), name))
	}
	for _, path := range append(paths, origin.Files()...) {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	_ = os.Remove(origin.Events()) // each stays if it holds something else
	_ = os.Remove(string(origin))
	return nil
}
