package recovery

import (
	"agentd/client"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// Examine checks the structure of db, which may be open for reading only.
func Examine(db *store.Store) (client.Examined, error) {
	if err := db.Check(); err != nil {
		return client.Examined{}, err
	}
	return store.Read(db, func(tx *store.Tx) (client.Examined, error) {
		b, _ := backupRecords().Get(tx, key)
		return client.Examined{Latest: latest(tx), Backups: client.Backups{Last: b.Last, Daily: b.Folder}}, nil
	})
}

// latest returns the time of the log's last entry.
func latest(tx *store.Tx) protocol.Time {
	if row, ok := journal.Last(tx); ok {
		entry, _ := row.Entry() // verifying the log names one that is damaged
		return entry.Time
	}
	return 0
}
