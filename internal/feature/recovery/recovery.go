// Package recovery is getting back on one's feet: backups, new keys, and a
// workspace that has gone back in time.
package recovery

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/config"
	"agentd/internal/edge/notify"
	"agentd/internal/edge/store"
	"agentd/internal/state/alerts"
	"agentd/internal/state/brake"
	"agentd/internal/state/journal"
	"agentd/internal/state/keyring"
	"agentd/internal/state/peers"
	"agentd/protocol"
	"agentd/safetystop"
)

// Recovery is the feature.
type Recovery struct {
	home     config.Workspace
	keys     *keyring.Keyring
	db       *store.Store
	journal  *journal.Journal
	alerts   *alerts.Alerts
	peers    *peers.Table
	brake    *brake.Brake
	courier  *courier.Courier
	outbound *outbound.Outbound
	unlink   func(*store.Tx)

	backups *store.Records[backups]
	changed notify.Bell
	copyOut CopyOut

	staging sync.Mutex
	staged  uint64 // the id of the backup that lies in the workspace
}

// A CopyOut has a backup put in one of the person's folders. It is nil unless the daemon is isolated.
type CopyOut func(context.Context, client.BackupCopy) error

// Register adds the feature's operations. Unlink ends what the principal has delegated,
// and restart restarts the daemon once a call's context has ended.
func Register(
	p core.Parts,
	home config.Workspace,
	keys *keyring.Keyring,
	unlink func(*store.Tx),
	restart func(context.Context),
	copyOut CopyOut,
) *Recovery {
	f := &Recovery{
		home:     home,
		keys:     keys,
		db:       p.DB,
		journal:  p.Journal,
		alerts:   p.Alerts,
		peers:    p.Peers,
		brake:    p.Brake,
		courier:  p.Courier,
		outbound: p.Outbound,
		unlink:   unlink,
		backups:  backupRecords(),
		changed:  notify.NewBell(),
		copyOut:  copyOut,
	}
	p.Courier.OnRollback(func(tx *store.Tx, witness protocol.ID) {
		f.distrust(
			tx,
			fmt.Sprintf(
				"%s has witnessed entries that are missing from the log, so this workspace was cut or put back from a copy.",
				p.Peers.Name(tx, witness),
			),
		)
	})
	api.Handle(p.API, client.Backup, f.backup)
	api.Handle(p.API, client.ReadBackup, f.read)
	api.Handle(
		p.API,
		client.GetBackups,
		func(context.Context, *api.Caller, client.None) (client.Backups, error) { return f.status() },
	)
	api.Handle(
		p.API,
		client.Examine,
		func(context.Context, *api.Caller, client.None) (client.Examined, error) { return Examine(p.DB) },
	)
	api.Handle(p.API, client.SetDaily, f.setDaily)
	api.Handle(
		p.API,
		client.Rotate,
		func(ctx context.Context, caller *api.Caller, _ client.None) (client.Rotated, error) {
			rotated, err := f.rotate(caller.Principal(), caller.Principal().Rotate)
			if err == nil {
				restart(ctx)
			}
			return rotated, err
		},
	)
	return f
}

// distrust stops all that could rest on a decision which has since been taken back.
func (f *Recovery) distrust(tx *store.Tx, cause string) {
	note := cause + " Decisions made since may be missing: check your facts' tiers and your peers before you resume."
	f.brake.Engage(brake.Local(safetystop.Standing{State: safetystop.Halted}, safetystop.Unsafe, note))
	f.brake.Save(tx)
	f.outbound.VoidApprovals(tx)
	f.unlink(tx)
	f.alerts.Raise(tx, protocol.ID{}, alerts.Rollback, "Your agent is halted. %s", note)
}

// Restored finishes a restore, in a daemon that is off the network and must then be started again.
func (f *Recovery) Restored(principal *identity.Principal) error {
	err := f.db.Update(func(tx *store.Tx) error {
		b, _ := f.backups.Get(tx, key)
		b.Last = max(b.Last, latest(tx)) // a backup is noted only once it is written, so none holds its own note
		f.backups.Put(tx, key, b)
		f.journal.Record(
			tx,
			journal.Act{By: principal, Kind: "restore", Summary: "Restored this workspace from a backup."},
		)
		f.courier.NewGeneration(tx)
		f.distrust(tx, "This workspace was restored from a backup.")
		return nil
	})
	if err == nil {
		_, err = f.rotate(principal, principal.Restore)
	}
	return err
}

// A rekeying gives an agent new keys.
type rekeying func(*identity.Agent, identity.Seed, protocol.Time) (*identity.Agent, error)

func (f *Recovery) rotate(principal *identity.Principal, rekey rekeying) (client.Rotated, error) {
	current, err := keyring.Open(f.home) // which is newer than the daemon's own, if it has yet to restart
	if err != nil {
		return client.Rotated{}, err
	}
	agent, err := rekey(current.Agent, identity.NewSeed(), protocol.At(time.Now()))
	if err == nil {
		err = f.db.Update(func(tx *store.Tx) error {
			f.journal.Record(tx, journal.Act{By: principal, Kind: "rotate", Summary: "Replaced the agent's keys."})
			journal.KeepCard(tx, current.Agent)
			return nil
		})
	}
	if err != nil {
		return client.Rotated{}, err
	}
	if err := keyring.Replace(f.home, agent); err != nil {
		return client.Rotated{}, err
	}
	rotated := client.Rotated{AgentID: agent.ID(), SigningKey: agent.Card.Key, Serial: agent.Card.Serial}
	return rotated, os.RemoveAll(f.home.OldKeysNote())
}
