package config

import (
	"os"
	"path/filepath"
	"strings"
)

// A Wall is the directory in which one person's workspace belongs to an OS user
// of its own. Only an administrator can make, move or remove one, so its
// existence can be trusted where the environment and the person's files cannot.
type Wall string

// WallOf returns where the wall of the OS user with that id stands, if they have one.
func WallOf(user string) Wall { return Wall(filepath.Join(Walls(), user)) }

// OwnWall returns the wall of the user who runs this process, going by their id alone.
func OwnWall() (_ Wall, stands bool) {
	wall := WallOf(UserID())
	return wall, wall.Stands()
}

// User returns the id of the OS user whose wall it is.
func (w Wall) User() string {
	id, _, _ := strings.Cut(filepath.Base(string(w)), ".") // one that is being built, or is kept, has a suffix
	return id
}

// Stands reports whether the wall is there.
func (w Wall) Stands() bool {
	_, err := os.Stat(string(w))
	return err == nil
}

// Workspace is the daemon's side, which the person cannot enter.
func (w Wall) Workspace() Workspace { return Workspace(filepath.Join(string(w), "workspace")) }

// Shared is the person's side, with the socket and the stop mark.
func (w Wall) Shared() Workspace { return Workspace(filepath.Join(string(w), "shared")) }

// Runner is the socket on which the daemon has programs run under a third OS user.
func (w Wall) Runner() string { return filepath.Join(string(w), "runner.sock") }

// OriginNote is the file that says where the workspace was before it was moved here.
func (w Wall) OriginNote() string { return filepath.Join(string(w), "origin") }

// Origin returns where the workspace was before it was moved here.
func (w Wall) Origin() Workspace {
	dir, _ := os.ReadFile(w.OriginNote())
	return Workspace(dir)
}

// Wall returns the wall of which w is either side, if there is one.
func (w Workspace) Wall() (_ Wall, ok bool) {
	wall := Wall(filepath.Dir(string(w)))
	return wall, filepath.Dir(string(wall)) == Walls() && (w == wall.Workspace() || w == wall.Shared())
}
