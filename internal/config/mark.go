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
