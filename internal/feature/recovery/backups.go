package recovery

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"agentd/client"
	"agentd/internal/api"
	"agentd/internal/backup"
	"agentd/internal/config"
	"agentd/internal/journal"
	"agentd/internal/store"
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

// kept is how many daily backups stay in their folder.
const kept = 7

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
func (f *Recovery) write(ctx context.Context, path string) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	if _, err := journal.Verify(ctx, f.db, f.keys.Agent.Card); err != nil {
		return fmt.Errorf("the log does not verify, so a backup could not be restored; keep your earlier ones: %w", err)
	}
	locked, err := f.keys.Locked()
	if err != nil {
		return err
	}
	return config.WriteStream(path, func(out io.Writer) error { return backup.Write(out, f.home, locked, f.db) })
}

// backup writes only into the workspace. So an agent under another user can
// neither have the daemon write elsewhere, nor get a file to guess the passphrase on.
func (f *Recovery) backup(ctx context.Context, _ *api.Caller, _ client.None) (client.Backups, error) {
	if err := f.write(ctx, f.home.Backup()); err != nil {
		return client.Backups{}, err
	}
	err := f.change(func(_ *store.Tx, b *backups) { b.Last = protocol.At(time.Now()) })
	status, _ := f.status()
	status.File = f.home.Backup()
	return status, err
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
	prefix := "agentd-" + f.keys.Agent.ID().Short() + "-"
	if err := f.write(ctx, filepath.Join(folder, prefix+time.Now().Format(time.DateOnly)+".backup")); err != nil {
		return fmt.Errorf("cannot write a backup to %s: %w", folder, err)
	}
	ours, _ := fs.Glob(os.DirFS(folder), prefix+"????-??-??.backup") // in order of date
	for _, old := range ours[:max(0, len(ours)-kept)] {
		_ = os.Remove(filepath.Join(folder, old)) // it is tried again tomorrow
	}
	return f.change(func(_ *store.Tx, b *backups) { b.Last, b.Daily = protocol.At(time.Now()), protocol.At(time.Now()) })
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
