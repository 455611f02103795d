// Package wakes keeps the principal's choice of how and when the agent is
// woken, and carries it out.
package wakes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/edge/child"
	"agentd/internal/edge/notify"
	"agentd/internal/edge/store"
	"agentd/internal/edge/wake"
	"agentd/internal/state/alerts"
	"agentd/internal/state/brake"
	"agentd/internal/state/inbox"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/protocol"
	"agentd/safetystop"
)

// stored is a wake with its token encrypted.
type stored struct {
	Wake  client.Wake    `json:"wake"`
	Token protocol.Bytes `json:"token"`
}

var tokenContext = []byte("agentd/1 wake token")

type feature struct {
	self    *identity.Agent
	db      *store.Store
	journal *journal.Journal
	alerts  *alerts.Alerts
	peers   *peers.Table
	brake   *brake.Brake
	runner  child.Runner
	wakes   *store.Records[stored]
	changed notify.Bell
}

// Register adds the feature's operations, and returns what wakes the agent until its context ends.
func Register(p core.Parts, runner child.Runner) func(context.Context) {
	f := &feature{
		p.Self,
		p.DB,
		p.Journal,
		p.Alerts,
		p.Peers,
		p.Brake,
		runner,
		newWakes(),
		notify.NewBell(),
	}
	// The alert's own text may quote an address.
	p.Alerts.ShowOnDiscordAs("wake", "Your agent cannot be woken, so it may not know that it has mail.")
	api.Handle(
		p.API,
		client.AwaitDue,
		func(ctx context.Context, _ *api.Caller, r client.DueRequest) (client.Due, error) {
			return f.due(ctx, r)
		},
	)
	api.Handle(p.API, client.GetWakes, func(context.Context, *api.Caller, client.None) (client.Wakes, error) {
		return store.Read(p.DB, f.list)
	})
	api.Handle(p.API, client.SetWake, f.set)
	api.Handle(p.API, client.RemoveWake, f.remove)
	api.Handle(p.API, client.SetQuiet, f.setQuiet)
	return f.run
}

// source is the [wake.Source] inside the daemon.
func (f *feature) source(ctx context.Context, r wake.Request) (wake.Due, error) {
	due, err := f.due(ctx, client.DueRequest{After: r.After, UntilStopped: r.UntilStopped, Wait: client.In(r.Wait)})
	return wake.Due(due), err
}

func (f *feature) due(ctx context.Context, r client.DueRequest) (due client.Due, err error) {
	look := func(tx *store.Tx) (bool, error) {
		lanes := []protocol.Lane{protocol.Emergency, protocol.Ordinary, inbox.Silent}
		quiet := f.peers.Preferences(tx).Quiet.Holds(time.Now())
		if quiet {
			lanes = lanes[:1]
		}
		due = (client.Due{Stopped: f.brake.Standing().State != safetystop.Running})
		if r.UntilStopped {
			return due.Stopped, nil
		}
		if !due.Stopped {
			due.Newest = max(inbox.Newest(tx, lanes...), inbox.NewestNotice(tx, quiet))
		}
		if due.Newest > 0 {
			due.Unread = inbox.Total(tx)
		}
		return due.Newest > r.After || (due.Newest == 0 && r.After > 0), nil
	}
	if err := api.Poll(ctx, f.db, r.Wait, look); err != nil {
		return client.Due{}, err
	}
	_, err = store.Read(f.db, look) // quiet hours may have begun or ended meanwhile
	return due, err
}

func (f *feature) list(tx *store.Tx) (client.Wakes, error) {
	list := client.Wakes{Quiet: f.peers.Preferences(tx).Quiet}
	for _, s := range f.wakes.All(tx) {
		s.Wake.URL, _, _ = strings.Cut(s.Wake.URL, "?") // a query may hold a secret
		list.Wakes = append(list.Wakes, s.Wake)
	}
	return list, nil
}

func (f *feature) change(act journal.Act, change func(*store.Tx) error) (client.Wakes, error) {
	return store.Write(f.db, func(tx *store.Tx) (client.Wakes, error) {
		tx.Fail(change(tx))
		f.journal.Record(tx, act)
		tx.OnCommit(f.changed.Ring)
		return f.list(tx)
	})
}

func (f *feature) set(_ context.Context, caller *api.Caller, w client.Wake) (client.Wakes, error) {
	if _, err := wake.New(wake.Wake(w), f.runner); err != nil {
		return client.Wakes{}, err
	}
	token := f.self.StorageKey.Encrypt([]byte(w.Token), tokenContext)
	w.Token = ""
	signed := w
	signed.URL, _, _ = strings.Cut(w.URL, "?")
	return f.change(
		journal.Act{
			By:      caller.Principal(),
			Kind:    "wake",
			Summary: fmt.Sprintf("Set the wake %q.", w.Name),
			Detail:  signed,
		},
		func(tx *store.Tx) error {
			if err := protocol.CheckName("wake's name", w.Name); err != nil {
				return err
			}
			f.wakes.Put(tx, []byte(w.Name), stored{w, token})
			return nil
		},
	)
}

func (f *feature) remove(_ context.Context, caller *api.Caller, r client.NameRequest) (client.Wakes, error) {
	return f.change(
		journal.Act{By: caller.Principal(), Kind: "remove-wake", Summary: fmt.Sprintf("Removed the wake %q.", r.Name)},
		func(tx *store.Tx) error {
			if _, ok := f.wakes.Get(tx, []byte(r.Name)); !ok {
				return protocol.SeeWakes.After(protocol.Invalid.Errorf("there is no wake %.64q", r.Name))
			}
			f.wakes.Delete(tx, []byte(r.Name))
			return nil
		},
	)
}

func (f *feature) setQuiet(_ context.Context, caller *api.Caller, r client.QuietRequest) (client.Wakes, error) {
	return f.change(
		journal.Act{
			By:      caller.Principal(),
			Kind:    "quiet",
			Summary: fmt.Sprintf("Set quiet hours: %s.", r.Quiet),
			Detail:  r,
		},
		func(tx *store.Tx) error {
			p := f.peers.Preferences(tx)
			p.Quiet = r.Quiet
			f.peers.Prefer(tx, p)
			return nil
		},
	)
}

// run gives each wake a goroutine, so that one that hangs delays nothing.
func (f *feature) run(ctx context.Context) {
	for ctx.Err() == nil {
		current, cancel := context.WithCancel(ctx)
		var following sync.WaitGroup
		_ = f.db.View(func(tx *store.Tx) error { // a damaged store shows in every command
			for _, s := range f.wakes.All(tx) {
				following.Go(func() { f.follow(current, s) })
			}
			return nil
		})
		select {
		case <-ctx.Done():
		case <-f.changed:
		}
		cancel()
		following.Wait()
	}
}

func (f *feature) follow(ctx context.Context, s stored) {
	report := func(err error) {
		f.alerts.Aside(protocol.ID{}, "wake", s.Wake.Name, fmt.Sprintf("The cause: %v.", err))
		f.db.Later(func(tx *store.Tx) error {
			f.alerts.RaiseAbout(tx, protocol.ID{}, "wake", s.Wake.Name,
				"The wake %q is failing, so your agent may not know that it has mail.", s.Wake.Name)
			return nil
		}, func(error) {}) // the next failure raises it again
	}
	token, damaged := f.self.StorageKey.Decrypt(s.Token, tokenContext)
	s.Wake.Token = string(token)
	if waker, err := wake.New(wake.Wake(s.Wake), f.runner); err != nil || damaged != nil {
		report(errors.New("it is damaged; set it again"))
	} else {
		wake.Follow(ctx, f.source, waker, report)
	}
}
