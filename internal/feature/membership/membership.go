// Package membership is this daemon's place on a hub.
package membership

import (
	"context"
	"strings"
	"time"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/edge/config"
	"agentd/internal/edge/store"
	"agentd/internal/edge/transport/mailbox"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// A member is what it takes to log in again.
type member struct {
	URL string         `json:"url"`
	Pin protocol.Bytes `json:"pin"`
}

func (m member) server() mailbox.Server {
	return mailbox.Server{NATS: config.NATS{URL: m.URL}, Pin: m.Pin}
}

var key = []byte("hub")

type feature struct {
	self    *identity.Agent
	db      *store.Store
	journal *journal.Journal
	mailbox *mailbox.Transport
	members *store.Records[member]
	// configured is set if the daemon was started with a server of its own, which goes first.
	configured bool
}

// Register adds the feature's operations. If rejoin is set, it points the mailbox at the hub, should there be one.
func Register(p core.Parts, rejoin bool) error {
	f := &feature{p.Self, p.DB, p.Journal, p.Mailbox, store.NewRecords[member]("hub"), p.Mailbox.Status().URL != ""}
	api.Handle(p.API, client.JoinHub, f.join)
	api.Handle(p.API, client.LeaveHub, f.leave)
	return p.DB.View(func(tx *store.Tx) error {
		if stored, ok := f.members.Get(tx, key); ok && rejoin && !f.configured {
			p.Mailbox.Use(stored.server())
		}
		return nil
	})
}

func (f *feature) join(ctx context.Context, caller *api.Caller, r client.HubRequest) (client.NATS, error) {
	code, err := mailbox.ParseCode(r.Code)
	if err != nil {
		return client.NATS{}, err
	}
	if f.configured {
		return client.NATS{}, protocol.Refused.Errorf(
			"this daemon uses %s already; start it without --nats, and take [nats] out of agentd.toml",
			f.mailbox.Status().URL,
		)
	}
	joined := member{"tls://" + strings.Join(code.Addresses, ",tls://"), code.Pin}
	server := joined.server()
	server.Invite = code.Secret
	if err := server.Enrol(f.self); err != nil {
		return client.NATS{}, err
	}
	act := journal.Act{
		By: caller.Principal(), Kind: "hub", Summary: "Joined the hub at " + joined.URL + ".", Detail: joined,
	}
	if err := f.use(joined, act); err != nil {
		return client.NATS{}, err
	}
	for deadline := time.Now().Add(5 * time.Second); !f.mailbox.Status().Connected && ctx.Err() == nil && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	return client.NATS(f.mailbox.Status()), nil
}

func (f *feature) leave(_ context.Context, caller *api.Caller, _ client.None) (client.None, error) {
	if !f.mailbox.Status().Hub {
		return client.None{}, protocol.Invalid.Errorf("this daemon uses no hub")
	}
	return client.None{}, f.use(member{}, journal.Act{
		By: caller.Principal(), Kind: "leave-hub", Summary: "Left the hub.",
	})
}

func (f *feature) use(m member, act journal.Act) error {
	return f.db.Update(func(tx *store.Tx) error {
		f.members.Put(tx, key, m)
		if m.URL == "" {
			f.members.Delete(tx, key)
		}
		f.journal.Record(tx, act)
		tx.OnCommit(func() { f.mailbox.Use(m.server()) })
		return nil
	})
}
