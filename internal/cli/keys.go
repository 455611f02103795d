package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/internal/state/keyring"
	"agentd/protocol"
)

func (a *app) passphrase() *cobra.Command {
	var recovery recoverySource
	fresh := secretSource{what: "the new passphrase", flag: "--new-passphrase-file"}
	command := &cobra.Command{
		Use:     "passphrase",
		Short:   "Change your passphrase, or replace a forgotten one",
		Example: examples("passphrase", "passphrase --recover"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) (err error) {
			var secret client.UnlockRequest
			if recovery.chosen() {
				secret.RecoveryCode, err = recovery.read()
			} else {
				secret.Passphrase, err = a.passphraseSource().read("Current passphrase: ")
			}
			if err != nil {
				return err
			}
			conn, err := a.unlockAnyhow(ctx, secret)
			if err != nil {
				return err
			}
			passphrase, err := fresh.choose("New passphrase: ")
			if err != nil {
				return err
			}
			done, err := client.SetPassphrase.Call(ctx, conn, client.PassphraseRequest{Passphrase: passphrase})
			if err != nil {
				return err
			}
			return a.out.result(
				done,
				func() { a.out.line("The passphrase is changed. The recovery code is the same as before.") },
			)
		}),
	}
	recovery.flags(command, "the current passphrase")
	command.Flags().StringVar(&fresh.file, "new-passphrase-file", "", "read the new passphrase from this `file`")
	return command
}

func (a *app) principal() *cobra.Command {
	return family("principal", "Work with your own key", &cobra.Command{
		Use:     "export FILE",
		Short:   "Write your key, still under the passphrase, to make a second agent with",
		Example: examples("principal export alice.key"),
		Args:    cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			if err := config.CheckNew(args[0]); err != nil {
				return err
			}
			passphrase, err := a.passphraseSource().read("Passphrase: ")
			if err != nil {
				return err
			}
			conn, err := a.unlockAnyhow(ctx, client.UnlockRequest{Passphrase: passphrase})
			if err != nil {
				return err
			}
			locked, err := client.ExportPrincipal.Call(ctx, conn, client.None{})
			if err != nil {
				return err
			}
			if err := keyring.WriteLocked(args[0], locked); err != nil {
				return err
			}
			return a.out.result(struct {
				File        string      `json:"file"`
				PrincipalID protocol.ID `json:"principal_id"`
			}{args[0], locked.Principal}, func() {
				a.out.line("Wrote %s. On the other machine: agentd init --agent NAME --principal-key FILE", args[0])
			})
		}),
	})
}
