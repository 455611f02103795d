package recovery

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/backup"
	"agentd/internal/edge/config"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

type backups struct {
	Last protocol.Time `json:"last"`
	// Folder gets one each day, of which the last was at Daily.
	Folder string        `json:"folder"`
	Daily  protocol.Time `json:"daily"`
}

var key = []byte("backups")

func backupRecords() *store.Records[backups] { return store.NewRecords[backups]("backups") }

func (f *Recovery) stored() (backups, error) {
	return store.Read(f.db, func(tx *store.Tx) (backups, error) { b, _ := f.backups.Get(tx, key); return b, nil })
}

func (f *Recovery) status() (client.Backups, error) {
	b, err := f.stored()
	return client.Backups{Last: b.Last, Daily: b.Folder}, err
}

func (f *Recovery) change(fn func(*store.Tx, *backups)) error {
	return f.db.Update(func(tx *store.Tx) error {
		b, _ := f.backups.Get(tx, key)
		fn(tx, &b)
		f.backups.Put(tx, key, b)
		return nil
	})
}

// write refuses to make what a restore would refuse, which would also push the good daily backups out.
func (f *Recovery) write(ctx context.Context, out io.Writer) error {
	if _, err := journal.Verify(ctx, f.db, f.keys.Agent.Card); err != nil {
		return fmt.Errorf("the log does not verify, so a backup could not be restored; keep your earlier ones: %w", err)
	}
	locked, err := f.keys.Locked()
	if err != nil {
		return err
	}
	return backup.Write(out, f.home, locked, f.db)
}

// stage writes a backup into the workspace, in place of any that lies there, and returns its id.
func (f *Recovery) stage(ctx context.Context) (id uint64, err error) {
	f.staging.Lock()
	defer f.staging.Unlock()
	if err := config.WriteStream(f.home.Backup(), func(out io.Writer) error { return f.write(ctx, out) }); err != nil {
		return 0, err
	}
	f.staged++
	return f.staged, nil
}

// backup writes only into the workspace, so that no caller can have the daemon write elsewhere.
func (f *Recovery) backup(ctx context.Context, _ *api.Caller, _ client.None) (client.Backups, error) {
	id, err := f.stage(ctx)
	if err != nil {
		return client.Backups{}, err
	}
	err = f.change(func(_ *store.Tx, b *backups) { b.Last = protocol.At(time.Now()) })
	status, _ := f.status()
	status.File, status.ID = f.home.Backup(), id
	return status, err
}

// read is open to the agent's role only where the companion needs it, since
// whoever has a backup can guess at the passphrase without being slowed down by us.
func (f *Recovery) read(_ context.Context, caller *api.Caller, r client.BackupRequest) (client.BackupPage, error) {
	const pageSize = 1 << 20
	if f.copyOut == nil && caller.Principal() == nil {
		return client.BackupPage{}, protocol.Refused.Errorf(
			"only the daemon's own OS user, or the principal, can take a backup",
		)
	}
	f.staging.Lock()
	defer f.staging.Unlock()
	if r.ID != f.staged || r.ID == 0 {
		return client.BackupPage{}, errors.New("another backup was made meanwhile; try again")
	}
	file, err := os.Open(f.home.Backup())
	if err != nil {
		return client.BackupPage{}, err
	}
	data := make([]byte, pageSize)
	n, err := file.ReadAt(data, r.Offset)
	_ = file.Close() // it was only read
	if errors.Is(err, io.EOF) {
		return client.BackupPage{Data: data[:n], Last: true}, os.Remove(f.home.Backup())
	}
	return client.BackupPage{Data: data[:n]}, err
}

// setDaily makes the first one at once, so that a folder which will not do is refused now.
func (f *Recovery) setDaily(ctx context.Context, caller *api.Caller, r client.DailyRequest) (client.Backups, error) {
	summary := "Stopped the daily backups."
	if r.Folder != "" {
		if !filepath.IsAbs(r.Folder) {
			return client.Backups{}, protocol.Invalid.Errorf("name the folder by its whole path")
		}
		if err := f.daily(ctx, r.Folder); err != nil {
			return client.Backups{}, err
		}
		summary = "Set daily backups to " + r.Folder + "."
	}
	err := f.change(func(tx *store.Tx, b *backups) {
		b.Folder = r.Folder
		f.journal.Record(tx, journal.Act{By: caller.Principal(), Kind: "backups", Summary: summary})
		tx.OnCommit(f.changed.Ring)
	})
	status, _ := f.status()
	return status, err
}

func (f *Recovery) daily(ctx context.Context, folder string) error {
	if err := f.putIn(ctx, folder); err != nil {
		return err
	}
	return f.change(
		func(_ *store.Tx, b *backups) { b.Last, b.Daily = protocol.At(time.Now()), protocol.At(time.Now()) },
	)
}

// putIn leaves the folder to the companion if there is one: an isolated daemon opens no path of the person's.
func (f *Recovery) putIn(ctx context.Context, folder string) error {
	agent := f.keys.Agent.ID()
	if f.copyOut == nil {
		return backup.KeepDaily(folder, agent, func(out io.Writer) error { return f.write(ctx, out) })
	}
	id, err := f.stage(ctx)
	if err != nil {
		return err
	}
	return f.copyOut(ctx, client.BackupCopy{Backup: id, Agent: agent, Folder: folder})
}

// Run makes the daily backups, until ctx ends.
func (f *Recovery) Run(ctx context.Context) {
	for {
		var wake <-chan time.Time
		if b, _ := f.stored(); b.Folder != "" {
			wake = time.After(10 * time.Minute)
			if time.Since(b.Daily.Local()).Abs() >= 24*time.Hour {
				if err := f.daily(ctx, b.Folder); ctx.Err() == nil {
					f.report(err)
				}
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-f.changed:
		case <-wake:
		}
	}
}

func (f *Recovery) report(failure error) {
	_ = f.db.Update(func(tx *store.Tx) error { // it is tried again soon
		if failure == nil {
			f.alerts.Clear(tx, protocol.ID{}, "backup")
		} else {
			f.alerts.Raise(tx, protocol.ID{}, "backup", "The daily backup failed: %v.", failure)
		}
		return nil
	})
}
