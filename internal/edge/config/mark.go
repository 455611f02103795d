package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/protocol"
	"agentd/safetystop"
)

// markSize is fixed, so that a full disk has room for any change.
const markSize = 128

// WriteStopMark overwrites the mark in place, and syncs it.
func (w Workspace) WriteStopMark(s safetystop.Standing) error { return writeMark(w.StopMark(), s) }

// SettleStopRequest says that the stop which was asked for is now in the marks.
func (w Workspace) SettleStopRequest() error {
	return writeMark(w.StopRequest(), safetystop.Standing{State: safetystop.Running})
}

func writeMark(path string, s safetystop.Standing) error {
	encoded, err := json.Marshal(s)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(f, "%-*s\n", markSize-1, encoded); err != nil {
		return errors.Join(err, f.Close())
	}
	if err := f.Truncate(markSize); err != nil {
		return errors.Join(err, f.Close())
	}
	return syncAndClose(f)
}

// ReadStopMark returns how the agent stands now, going by the mark and by any
// request for a stop. With an error, that is halted.
func (w Workspace) ReadStopMark() (safetystop.Standing, error) {
	marked, err := readMark(w.StopMark())
	if err != nil {
		return safetystop.Standing{State: safetystop.Halted}, err
	}
	return marked.Stricter(w.RequestedStop()), nil
}

// OfferStopRequest makes the file of [Workspace.StopRequest], which the person could not make.
func (w Workspace) OfferStopRequest() error {
	if err := w.SettleStopRequest(); err != nil {
		return err
	}
	return w.LetWrite(w.StopRequest())
}

// RequestedStop returns the stop that was asked for while the daemon was down, or else
// running. A request that cannot be read is a halt.
func (w Workspace) RequestedStop() safetystop.Standing {
	requested, err := readMark(w.StopRequest())
	switch {
	case err == nil:
		return requested
	case errors.Is(err, fs.ErrNotExist):
		return safetystop.Standing{State: safetystop.Running}
	default:
		return safetystop.Standing{State: safetystop.Halted}
	}
}

func readMark(path string) (s safetystop.Standing, err error) {
	f, err := os.Open(path)
	if err != nil {
		return s, err
	}
	defer f.Close()
	if json.UnmarshalRead(io.LimitReader(f, markSize), &s) != nil || !slices.Contains(safetystop.States, s.State) {
		return s, fmt.Errorf("%s is damaged", path)
	}
	return s.At(protocol.At(time.Now())), nil
}

// shareNote is the file that says where the daemon last shared its socket.
func (w Workspace) shareNote() string { return w.file("agentd.share") }

// Shared returns the directory that the daemon last shared, or "".
func (w Workspace) Shared() Workspace {
	dir, _ := os.ReadFile(w.shareNote())
	return Workspace(dir)
}

// NoteShared remembers the shared directory, whose mark a stop must reach with the daemon down.
func (w Workspace) NoteShared(dir Workspace) error {
	if dir == w.Shared() {
		return nil
	}
	return WriteFile(w.shareNote(), []byte(dir))
}

// ForceStop tightens the stop marks with no help from the daemon, which takes the stop up when it next starts.
func (w Workspace) ForceStop(s safetystop.Standing) error {
	if wall, ok := w.Wall(); ok && w == wall.Shared() {
		return writeMark(w.StopRequest(), s.Stricter(w.RequestedStop()))
	}
	if err := w.Check(); err != nil {
		return err
	}
	var err error
	for _, home := range []Workspace{w, w.Shared()} {
		marked, unreadable := home.ReadStopMark()
		if home != "" && (unreadable != nil || marked.Stricter(s) != marked) {
			err = errors.Join(err, home.WriteStopMark(s))
		}
	}
	return err
}
