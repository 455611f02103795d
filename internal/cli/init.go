package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentd/identity"
	"agentd/internal/daemon"
	"agentd/internal/state/keyring"
	"agentd/protocol"
)

type initOptions struct {
	principal, agent, keyFile string
	layers                    []int
}

func (a *app) init() *cobra.Command {
	var o initOptions
	command := &cobra.Command{
		Use:   "init --principal NAME --agent NAME",
		Short: "Make a workspace, with keys for you and your agent",
		Example: examples("init --principal Alice --agent alice-agent",
			"init --agent alice-server --layers 1 --principal-key alice.key"),
		Args: cobra.NoArgs,
		RunE: a.do(func(context.Context, []string) error { return a.makeWorkspace(o) }),
	}
	flags := command.Flags()
	flags.StringVar(&o.principal, "principal", "", "your `name`, as peers will see it")
	flags.StringVar(&o.agent, "agent", "", "your agent's `name`")
	flags.IntSliceVar(&o.layers, "layers", []int{0, 1, 2, 3}, "the layers of conduct that the agent follows")
	flags.StringVar(
		&o.keyFile,
		"principal-key",
		"",
		"a `file` from `agentd principal export`, to make a second agent of yours",
	)
	required(command, "agent")
	command.MarkFlagsOneRequired("principal", "principal-key")
	return command
}

func (a *app) makeWorkspace(o initOptions) error {
	w, err := a.workspace()
	if err != nil {
		return err
	}
	layers := protocol.Layers(slices.Compact(slices.Sorted(slices.Values(o.layers))))
	if err := layers.Validate(); err != nil {
		return protocol.Invalid.Errorf("%w", err)
	}
	if err := cmp.Or(protocol.CheckName("agent's name", o.agent), daemon.CheckVacant(w)); err != nil {
		return err
	}
	open := a.newPrincipal
	if o.keyFile != "" {
		open = a.existingPrincipal
	}
	p, err := open(o)
	if err != nil {
		return err
	}
	card, err := daemon.Create(w, p.key, p.locked, o.agent, layers)
	if err != nil {
		return err
	}
	return a.out.result(struct {
		AgentID      protocol.ID `json:"agent_id"`
		PrincipalID  protocol.ID `json:"principal_id"`
		Home         string      `json:"home"`
		RecoveryCode string      `json:"recovery_code,omitzero"`
	}{card.Agent, card.Principal, string(w), p.recoveryCode}, func() {
		a.out.line("Made a workspace at %s for %s, the agent of %s.", w, card.AgentName, card.PrincipalName)
		if p.recoveryCode != "" {
			a.printRecoveryCode(p.recoveryCode)
		}
		a.out.line("\nNext, start the daemon: agentd run")
	})
}

func (a *app) printRecoveryCode(code string) {
	a.out.line("\nYour recovery code is\n\n    %s\n", code)
	a.out.line("It is shown only now, and is the only way back in if you forget the passphrase.")
	a.out.line("Keep it on paper, away from this machine and your agent.")
}

type principalKeys struct {
	key    *identity.Principal
	locked identity.Locked

	passphrase, recoveryCode string // only of a new principal
}

func (a *app) newPrincipal(o initOptions) (p principalKeys, err error) {
	if err := protocol.CheckName("principal's name", o.principal); err != nil {
		return p, err
	}
	passphrase, err := a.passphraseSource().choose("Choose a passphrase, and never tell it to your agent: ")
	if err != nil {
		return p, err
	}
	p.key, p.passphrase = identity.NewPrincipal(o.principal, identity.NewSeed()), passphrase
	p.locked, p.recoveryCode, err = p.key.Lock(passphrase, identity.DefaultCost)
	return p, err
}

func (a *app) existingPrincipal(o initOptions) (p principalKeys, err error) {
	if p.locked, err = keyring.ReadLocked(o.keyFile); err != nil {
		return p, err
	}
	if o.principal != "" && !strings.EqualFold(o.principal, p.locked.Name) {
		return p, protocol.Invalid.Errorf(
			"%s is the key of %q, not of %q; leave out --principal",
			o.keyFile,
			p.locked.Name,
			o.principal,
		)
	}
	passphrase, err := a.passphraseSource().read("Passphrase: ")
	if err != nil {
		return p, err
	}
	p.key, err = p.locked.Unlock(passphrase)
	return p, err
}
