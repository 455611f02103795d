package daemon

import (
	"bytes"
	"log/slog"

	"agentd/identity"
	"agentd/internal/edge/config"
	"agentd/internal/edge/store"
	"agentd/internal/feature/mirror"
	"agentd/internal/feature/scheduling"
	"agentd/internal/feature/wakes"
	"agentd/internal/state/tickets"
	"agentd/internal/state/vault"
)

// liveSecrets has a function for each bounded set of secrets that are still in use. The log's
// digests cover its ciphertext, so it stays under the key of its time, as do cases and tasks.
var liveSecrets = []func(*store.Tx, *identity.Agent){
	vault.Reencrypt, tickets.Reencrypt, scheduling.Reencrypt, mirror.Reencrypt, wakes.Reencrypt,
}

// reencrypted names, by its signing key, the last set of keys that the live secrets were put under.
var reencrypted, lastKeys = store.Table{Name: "reencrypted"}, []byte("keys")

// openStore opens the store of w. After a change of keys it first puts the live secrets under the
// new one. If that fails, as on a full disk, the earlier keys still open them, and the next start tries again.
func openStore(w config.Workspace, self *identity.Agent, log *slog.Logger) (*store.Store, error) {
	db, err := store.Open(w.Store())
	if err != nil || !hasNewKeys(db, self) {
		return db, err
	}
	if err := reencrypt(db, self); err != nil {
		log.Warn("cannot encrypt the stored secrets under the new key", "error", err)
		return db, nil
	}
	// Opening it again rewrites the file, whose free pages still hold them under the old key.
	if err := db.Close(); err != nil {
		return nil, err
	}
	return store.Open(w.Store())
}

func hasNewKeys(db *store.Store, self *identity.Agent) bool {
	if len(self.StorageKey) == 1 {
		return false
	}
	signer := self.Card.Signer()
	done, err := store.Read(db, func(tx *store.Tx) (bool, error) {
		return bytes.Equal(tx.Get(reencrypted, lastKeys), signer[:]), nil
	})
	return err == nil && !done // damage is for the daemon's start to report
}

func reencrypt(db *store.Store, self *identity.Agent) error {
	return db.Update(func(tx *store.Tx) error {
		for _, secrets := range liveSecrets {
			secrets(tx, self)
		}
		signer := self.Card.Signer()
		tx.Put(reencrypted, lastKeys, signer[:])
		tx.ScrubLater()
		return nil
	})
}
