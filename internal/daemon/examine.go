package daemon

import (
	"errors"
	"fmt"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/internal/edge/store"
	"agentd/internal/feature/recovery"
	"agentd/internal/state/keyring"
)

// Examine checks the store of a workspace whose daemon is not running, and changes nothing in it.
func Examine(w config.Workspace) (client.Examined, error) {
	db, err := store.OpenReadOnly(w.Store())
	if errors.Is(err, store.ErrLocked) {
		return client.Examined{}, fmt.Errorf("%w: %w", ErrBusy, held(w))
	} else if err != nil {
		return client.Examined{}, err
	}
	examined, err := recovery.Examine(db)
	return examined, errors.Join(err, db.Close())
}

// CheckKeys returns an error unless both key files of w can be read, and belong together.
func CheckKeys(w config.Workspace) error {
	keys, err := keyring.Open(w)
	if err != nil {
		return err
	}
	_, err = keys.Locked()
	return err
}

// ErrBusy is how [Examine] tells a store that is in use from one that is damaged.
var ErrBusy = errors.New("nothing answers on the socket")
