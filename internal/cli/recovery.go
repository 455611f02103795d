package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/daemon"
	"agentd/internal/edge/backup"
	"agentd/internal/edge/config"
	"agentd/protocol"
)

// restarting performs a principal's act after which the daemon restarts, and returns once it has.
func restarting[In, Out any](
	ctx context.Context,
	a *app,
	what string,
	op client.Op[In, Out],
	in In,
) (out Out, err error) {
	_, away := a.dial(ctx)
	passphrase, err := a.readPassphrase("Passphrase: ")
	if err != nil {
		return out, err
	}
	conn, err := a.unlockAnyhow(ctx, client.UnlockRequest{Passphrase: passphrase})
	if err != nil {
		return out, err
	}
	defer showProgress(what).end()
	before, _ := client.GetStatus.Call(ctx, conn, client.None{}) // if this fails, so does the next
	out, err = op.Call(ctx, conn, in)
	if err = errors.Join(err, a.hangUp()); err != nil {
		return out, err
	}
	if w, _ := a.workspace(); away != nil {
		return out, daemon.Refresh(w)
	}
	redialer := client.NewRedialer(a.home)
	defer redialer.Close()
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if conn, err := redialer.Conn(ctx); err == nil {
			status, err := client.GetStatus.Call(ctx, conn, client.None{})
			if err == nil && status.Started != before.Started {
				return out, nil
			}
		}
	}
	return out, protocol.NotRunning.Errorf("that is done, but the daemon has not come back; its log says why")
}

func (a *app) rotate() *cobra.Command {
	return &cobra.Command{
		Use:     "rotate",
		Short:   "Replace your agent's keys; peers follow, and then refuse the old ones",
		Example: examples("rotate"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			rotated, err := restarting(ctx, a, "Replacing the keys", client.Rotate, client.None{})
			if err != nil {
				return err
			}
			return a.out.result(rotated, func() {
				a.out.line(
					"The keys are replaced. The agent's id and safety numbers stay, and each peer follows when it is next reached.",
				)
			})
		}),
	}
}

func (a *app) backup() *cobra.Command {
	var daily string
	command := &cobra.Command{
		Use:     "backup FILE | --daily FOLDER|off",
		Short:   "Write a backup that only you can open",
		Long:    "Write a backup that only you can open, with the passphrase that you have now or your recovery code.\nMaking one takes neither; choosing a folder for daily ones takes the passphrase.",
		Example: examples("backup alice.backup", "backup --daily ~/Dropbox/agentd"),
		Args: func(_ *cobra.Command, args []string) error {
			if (len(args) == 1) == (daily != "") || len(args) > 1 {
				return errors.New("name one file, or else a folder with --daily")
			}
			return nil
		},
		RunE: a.do(func(ctx context.Context, args []string) error {
			if daily == "" {
				return a.backUp(ctx, args[0])
			}
			return a.backUpDaily(ctx, daily)
		}),
	}
	command.Flags().StringVar(
		&daily,
		"daily",
		"",
		"have the daemon write one to this `folder` every day, and keep the last seven",
	)
	return command
}

func (a *app) backUpDaily(ctx context.Context, folder string) error {
	conn, err := a.dialAs(ctx, client.SetDaily.Role)
	if err != nil {
		return err
	}
	var r client.DailyRequest
	if folder != "off" {
		if r.Folder, err = filepath.Abs(folder); err != nil {
			return err
		}
		defer showProgress("Backing up").end() // the first is made at once
	}
	backups, err := client.SetDaily.Call(ctx, conn, r)
	if err != nil {
		return err
	}
	return a.out.result(backups, func() { a.out.line("Daily backups: %s.", cmp.Or(backups.Daily, "off")) })
}

func (a *app) backUp(ctx context.Context, path string) error {
	if err := config.CheckNew(path); err != nil {
		return err
	}
	conn, err := a.dialAnyhow(ctx)
	if a.asPrincipal && err == nil {
		err = a.unlock(ctx, conn)
	}
	if err != nil {
		return err
	}
	defer showProgress("Backing up").end()
	made, err := client.Backup.Call(ctx, conn, client.None{})
	if err != nil {
		return err
	}
	fetch := func(out io.Writer) error { return fetchBackup(ctx, conn, made, out) }
	if err := config.WriteStream(path, fetch); err != nil {
		return err
	}
	made.File, made.ID = path, 0
	return a.out.result(made, func() { a.out.line("Wrote %s. On a new machine: agentd restore FILE", path) })
}

// fetchBackup moves the daemon's file to out, over the socket if it is another OS user's.
func fetchBackup(ctx context.Context, conn *client.Conn, made client.Backups, out io.Writer) error {
	in, err := os.Open(made.File)
	if err != nil {
		return conn.CopyBackup(ctx, out, made.ID)
	}
	defer os.Remove(made.File)
	defer in.Close()
	_, err = io.Copy(out, in)
	return err
}

func (a *app) restore() *cobra.Command {
	var recovery recoverySource
	command := &cobra.Command{
		Use: "restore FILE", Short: "Make a workspace from a backup, with new keys",
		Example: examples("restore alice.backup", "restore alice.backup --recover"), Args: cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			return a.restoreFrom(ctx, args[0], recovery)
		}),
	}
	recovery.flags(command, "the passphrase")
	return command
}

func (a *app) restoreFrom(ctx context.Context, path string, recovery recoverySource) error {
	w, err := a.workspace()
	if err = cmp.Or(err, daemon.CheckVacant(w)); err != nil {
		return err
	}
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	b, err := backup.Read(in)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	principal, err := a.unlockBackup(b.Principal, recovery)
	if err != nil {
		return err
	}
	ctx, stop := untilStopped(ctx) // so that an interrupt leaves no keys lying about
	defer stop()
	defer showProgress("Restoring").end()
	card, err := daemon.Restore(ctx, w, b, principal)
	if err != nil {
		return err
	}
	return a.out.result(struct {
		AgentID     protocol.ID `json:"agent_id"`
		PrincipalID protocol.ID `json:"principal_id"`
	}{card.Agent, card.Principal}, func() {
		a.out.line(
			"Restored %s at %s, with new keys. Peers follow by themselves, and send again what it has missed.",
			card.AgentName,
			w,
		)
		a.out.line("The agent is halted, since decisions that you made after the backup are not in it.")
		a.out.line("Next: agentd run, check your facts' tiers and your peers, then agentd resume")
	})
}

func (a *app) unlockBackup(locked identity.Locked, recovery recoverySource) (*identity.Principal, error) {
	read, open := func() (string, error) { return a.readPassphrase("Passphrase: ") }, locked.Unlock
	if recovery.chosen() {
		read, open = recovery.read, locked.Recover
	}
	secret, err := read()
	if err != nil {
		return nil, err
	}
	principal, err := open(secret)
	switch { // one tag covers the secret and the header, so nothing tells which of them is wrong
	case errors.Is(err, identity.ErrWrongPassphrase):
		return nil, protocol.Refused.Errorf(
			"the passphrase is wrong for this backup of %q, or the start of the file is damaged.\n"+
				"It takes the passphrase of the day it was made. If that was it, try --recover, and then another backup",
			locked.Name,
		)
	case errors.Is(err, identity.ErrWrongRecoveryCode):
		return nil, protocol.Refused.Errorf(
			"the recovery code is wrong for this backup of %q, or the start of the file is damaged.\n"+
				"It is the eight groups of four characters that were shown when your keys were made. If that was it, try another backup",
			locked.Name,
		)
	default:
		return principal, err
	}
}
