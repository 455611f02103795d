package config

import (
	"errors"
	"fmt"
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
func (w Workspace) WriteStopMark(s safetystop.Standing) error {
	encoded, err := json.Marshal(s)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(w.StopMark(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(f, "%-*s\n", markSize-1, encoded)
	return errors.Join(err, f.Truncate(markSize), f.Sync(), f.Close())
}

// ReadStopMark returns how the agent stands now, going by the mark alone. With
// an error, that is halted.
func (w Workspace) ReadStopMark() (safetystop.Standing, error) {
	var s safetystop.Standing
	encoded, err := os.ReadFile(w.StopMark())
	if err == nil && (json.Unmarshal(encoded, &s) != nil || !slices.Contains(safetystop.States, s.State)) {
		err = fmt.Errorf("%s is damaged", w.StopMark())
	}
	if err != nil {
		return safetystop.Standing{State: safetystop.Halted}, err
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
	var err error
	for _, home := range []Workspace{w, w.Shared()} {
		if marked, unreadable := home.ReadStopMark(); home != "" && (unreadable != nil || (marked.State != safetystop.Halted && (s.State == safetystop.Halted || s.Until > marked.Until))) {
			err = errors.Join(err, home.WriteStopMark(s))
		}
	}
	return err
}
