// Package daemon builds a daemon out of its parts, and starts and stops them in order.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/link"
	"agentd/internal/core/negotiation"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/config"
	"agentd/internal/edge/notify"
	"agentd/internal/edge/store"
	"agentd/internal/edge/transport"
	"agentd/internal/edge/transport/mailbox"
	"agentd/internal/face/companion"
	"agentd/internal/face/discord"
	"agentd/internal/feature/audit"
	"agentd/internal/feature/conflicts"
	"agentd/internal/feature/delegation"
	"agentd/internal/feature/disclosure"
	"agentd/internal/feature/emergency"
	"agentd/internal/feature/erasure"
	"agentd/internal/feature/judgement"
	"agentd/internal/feature/membership"
	"agentd/internal/feature/messaging"
	"agentd/internal/feature/mirror"
	"agentd/internal/feature/nudges"
	"agentd/internal/feature/oversight"
	"agentd/internal/feature/pairing"
	"agentd/internal/feature/recovery"
	"agentd/internal/feature/scheduling"
	"agentd/internal/feature/stops"
	"agentd/internal/feature/wakes"
	"agentd/internal/feature/workspace"
	"agentd/internal/state/alerts"
	"agentd/internal/state/brake"
	"agentd/internal/state/journal"
	"agentd/internal/state/keyring"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/state/timer"
	"agentd/internal/state/vault"
)

// Options say how a daemon runs. The zero Options keep it off the network.
type Options struct {
	Network Network
	// NATS, if it has a URL, is used in place of any hub.
	NATS   config.NATS
	Limits courier.Limits // the protocol's if zero
	Log    *slog.Logger
	// Share, if set, is a directory through which another user's agent reaches the daemon.
	Share config.Workspace
	// Isolated is set if the daemon has an OS user of its own behind a wall, of which Share is the
	// person's side. It then leaves to the companion all that must be done as the person.
	Isolated bool
	// Runner, if set, is the socket on which programs are run under a third OS user.
	Runner string
	// Inspect, if set, reads the runtimes' settings for a daemon that is not isolated.
	Inspect companion.Inspector
	// Console, if set, is the loopback address of the web console.
	Console string
	// Brief is set for a daemon that lasts only for one command, and so wakes nobody and joins no hub.
	Brief bool
	// Discord, if set, makes the connections to Discord in place of the system.
	Discord discord.Dial
}

// A Daemon is one running agentd.
type Daemon struct {
	Card identity.Card

	workspace config.Workspace
	share     config.Workspace
	isolated  bool
	db        *store.Store
	table     *api.Table
	courier   *courier.Courier
	brake     *brake.Brake
	recovery  *recovery.Recovery
	stale     notify.Bell
	dismissed notify.Bell
	ctx       context.Context
	serving   sync.WaitGroup
	// closers run last to first.
	closers []func() error
}

// Start opens the workspace and starts talking to peers.
func Start(w config.Workspace, options Options) (_ *Daemon, err error) {
	keys, err := keyring.Open(w)
	if err != nil {
		return nil, err
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	db, err := openStore(w, keys.Agent, options.Log)
	if errors.Is(err, store.ErrLocked) {
		return nil, held(w)
	} else if err != nil {
		return nil, err
	}
	d := &Daemon{
		Card: keys.Agent.Card, workspace: w, share: options.Share, isolated: options.Isolated,
		stale: notify.NewBell(), dismissed: notify.NewBell(), db: db, closers: []func() error{db.Close},
	}
	if err := d.start(keys, db, options); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Daemon) start(keys *keyring.Keyring, db *store.Store, options Options) error {
	self, log := keys.Agent, options.Log
	if err := os.WriteFile(d.workspace.PID(), []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		log.Warn("cannot write the process id", "error", err)
	}
	d.onClose(func() { _ = os.Remove(d.workspace.PID()) })
	if err := db.Claim(); err != nil {
		return err
	}
	j, err := journal.Open(db, self)
	if err != nil {
		return err
	}
	locked, err := keys.Locked()
	if err != nil {
		return err
	}
	a, peerTable, timers := alerts.New(j), peers.New(self.Card), timer.New(db, log)
	v, ticketTable := vault.New(self, locked.SealingKey), tickets.New(self, j, timers)
	if err := v.Start(db); err != nil {
		return err
	}
	homes, err := d.homes()
	if err != nil {
		return err
	}
	for _, home := range homes {
		if err := home.WriteLayers(self.Card.Layers); err != nil {
			log.Warn("cannot publish the agent's layers", "error", err)
		}
	}
	b, err := brake.Open(db, j, a, peerTable, log, homes...)
	if err != nil {
		return err
	}
	var direct transport.Transport = transport.None{}
	if options.Network != nil {
		if direct, err = options.Network(self, db, log); err != nil {
			return err
		}
	}

	m := mailbox.New(self, mailbox.Server{NATS: options.NATS}, log)
	t := transport.NewSwitch(direct, m)
	links := link.New(self, db, j, a, peerTable, t, log)
	c := courier.New(self, db, j, a, timers, peerTable, b, links, cmp.Or(options.Limits, courier.DefaultLimits), log)
	d.table, d.brake = api.NewTable(log, b, self.DigestKey), b
	d.courier = c
	person := d.reachPerson(d.table, options)
	out := outbound.New(self.ID(), db, j, a, peerTable, b, v, ticketTable, c, person.runners)

	cases := negotiation.New(self.ID(), db, j, timers, peerTable, ticketTable, out)
	cases.Handle(d.table)
	p := core.Parts{
		Self: self, DB: db,
		Journal: j, Alerts: a, Timers: timers, Peers: peerTable, Vault: v, Tickets: ticketTable, Brake: b,
		Mailbox: m, Links: links, Courier: c, Outbound: out, Cases: cases, API: d.table,
	}

	messaging.Register(p)
	pairing.Register(p)
	declined := conflicts.Register(p)
	disclosure.Register(p, declined)
	nudges.Register(p)
	emergency.Register(p)
	oversight.Register(p)
	protection, acknowledging := stops.Register(p, person.protection)
	judgement.Register(p, person.runners.Confined != nil)
	if err := delegation.Register(p, homes); err != nil {
		return errors.Join(err, t.Close())
	}
	audit.Register(p)
	console, serveConsole := d.openConsole(options.Console, log)
	mirroring := mirror.Register(p, discordFace{d.table, options.Discord, log})
	workspace.Register(p, keys, console, mirroring.Status, protection)
	d.handleOwn()
	erasure.Register(p, d.restartAfter)
	d.recovery = recovery.Register(p, d.workspace, keys, mirroring.Unlink, d.restartAfter, person.copyOut)
	loops := []func(context.Context){links.Run, c.PushCheckpoints, timers.Run, b.Run, acknowledging, serveConsole}
	waking := wakes.Register(p, person.runners.Person)
	refreshing := scheduling.Register(p, d.outward())
	audit.RegisterBundles(p)
	if !options.Brief {
		loops = append(loops, waking, refreshing, d.recovery.Run, mirroring.Run)
	}

	d.onClose(c.Close)
	d.closers = append(d.closers, t.Close)
	if err := membership.Register(p, !options.Brief); err != nil {
		return err
	}
	if err := out.GuardEarlier(); err != nil {
		return err
	}
	if err := c.Start(); err != nil {
		return err
	}
	if err := t.Start(links); err != nil {
		return err
	}
	d.onClose(c.Linger)
	awaitMailbox(m)
	var stop context.CancelFunc
	d.ctx, stop = context.WithCancel(context.Background())
	for _, loop := range loops {
		d.serving.Go(func() { loop(d.ctx) })
	}
	d.onClose(func() {
		stop()
		d.serving.Wait()
	})
	return nil
}

func (d *Daemon) onClose(fn func()) {
	d.closers = append(d.closers, func() error { fn(); return nil })
}

// held explains who has the workspace.
func held(w config.Workspace) error {
	holder := "another agentd"
	if pid, err := os.ReadFile(w.PID()); err == nil {
		holder += fmt.Sprintf(" (process %.10s)", pid)
	}
	return fmt.Errorf("%s is already using the workspace %s; stop it first, or name another workspace with --home",
		holder, w)
}

// Connect returns a connection from within this process.
func (d *Daemon) Connect() *client.Conn {
	ours, theirs := net.Pipe()
	d.serving.Go(func() { d.table.ServeConn(d.ctx, ours) })
	return client.NewConn(theirs)
}

// Operations lists what the daemon can be asked to do.
func (d *Daemon) Operations() []client.Spec { return d.table.Specs() }

// Kinds lists the kinds of message that the daemon sends and takes.
func (d *Daemon) Kinds() []string { return d.courier.Kinds() }

// Close stops the daemon. Whatever it has accepted is on disk.
func (d *Daemon) Close() (err error) {
	for _, closer := range slices.Backward(d.closers) {
		err = errors.Join(err, closer())
	}
	d.closers = nil
	return err
}
