// Package companion does, as the person, what a daemon under another OS user
// cannot or must not: it runs wakes, puts backups in the person's folders, and
// reads the runtimes' settings. It holds no authority beyond the agent's.
package companion

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"agentd/client"
	"agentd/internal/edge/backup"
	"agentd/internal/edge/child"
	"agentd/internal/edge/config"
)

// An Inspector says what can be seen of the runtimes now.
type Inspector func(context.Context) (client.Inspection, error)

// redial is how soon the companion looks for a daemon that is away.
const redial = 250 * time.Millisecond

// Run does the chores of home's daemon until ctx ends or home is gone. It fails
// if the daemon has another version, so that its service starts the new program.
func Run(ctx context.Context, home config.Workspace, inspect Inspector) error {
	daemon := client.NewRedialer(string(home))
	defer daemon.Close()
	for home.IsShared() {
		if conn, err := daemon.Conn(ctx); err == nil {
			status, err := client.GetStatus.Call(ctx, conn, client.None{})
			if err == nil && status.Version != config.Version() {
				return fmt.Errorf("the daemon is now at version %s, and this is %s", status.Version, config.Version())
			}
			Serve(ctx, conn, inspect)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(redial):
		}
	}
	return nil
}

// Serve does each chore that comes on conn, side by side, until conn or ctx ends.
func Serve(ctx context.Context, conn *client.Conn, inspect Inspector) {
	var working sync.WaitGroup
	defer working.Wait()
	for {
		chore, err := client.TakeChore.Call(ctx, conn, client.None{})
		if err != nil {
			return
		}
		working.Go(func() { see(ctx, conn, chore, inspect) })
	}
}

// see does chore and reports on it, but breaks off once the daemon has withdrawn it or gone.
func see(ctx context.Context, conn *client.Conn, chore client.Chore, inspect Inspector) {
	wanted, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	watching.Go(func() {
		defer cancel()
		_, _ = client.WatchChore.Call(wanted, conn, client.ChoreResult{ID: chore.ID}) // however it ends
	})
	result, err := do(wanted, conn, chore, inspect)
	result.ID = chore.ID
	if err != nil {
		result.Failure = strings.ToValidUTF8(err.Error(), "?")
	}
	_, _ = client.FinishChore.Call(ctx, conn, result) // a daemon that has gone tries again by itself
}

func do(
	ctx context.Context,
	conn *client.Conn,
	chore client.Chore,
	inspect Inspector,
) (r client.ChoreResult, err error) {
	switch {
	case chore.Run != nil:
		r.Output, err = child.Run(ctx, child.Program(*chore.Run))
	case chore.Inspect:
		r.Inspection, err = inspect(ctx)
	case chore.Copy != nil:
		err = backup.KeepDaily(chore.Copy.Folder, chore.Copy.Agent, func(out io.Writer) error {
			return conn.CopyBackup(ctx, out, chore.Copy.Backup)
		})
	default:
		err = errors.New("this companion is too old for that; restart it")
	}
	return r, err
}
