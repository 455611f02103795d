package daemon

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/child"
	"agentd/internal/face/companion"
	"agentd/internal/feature/chores"
	"agentd/internal/feature/recovery"
)

// A person reaches the OS user whose agent the daemon serves. A daemon that runs as that user acts
// directly, and an isolated one asks the companion.
type person struct {
	runners outbound.Runners
	copyOut recovery.CopyOut
	inspect companion.Inspector
	// facts are what is known of the protection and cannot change while the daemon runs.
	facts client.Protection
	// administrator is what the last inspection found, which stands while there is no other.
	administrator atomic.Bool
}

func (d *Daemon) reachPerson(table *api.Table, options Options) *person {
	queue := chores.Register(table, options.Isolated)
	if !options.Isolated {
		return &person{
			runners: outbound.Runners{Person: child.Run}, inspect: options.Inspect,
			facts: client.Protection{Shared: options.Share != "" && options.Share.IsForOthers()},
		}
	}
	_, replaced := os.Stat(d.workspace.OldKeysNote())
	p := &person{
		runners: outbound.Runners{Person: queue.Run}, copyOut: queue.Copy, inspect: queue.Inspect,
		facts: client.Protection{Isolated: true, OldKeys: replaced == nil},
	}
	if options.Runner != "" {
		p.runners.Confined = child.Through(options.Runner)
	}
	return p
}

// inspectionLimit keeps a companion that hangs, or settings that never end, from holding up a status or an acknowledgement.
const inspectionLimit = time.Second

// protection returns the facts, with what can be seen of the runtimes now.
func (p *person) protection(ctx context.Context) client.Protection {
	if p.inspect == nil {
		return p.facts
	}
	ctx, cancel := context.WithTimeout(ctx, inspectionLimit)
	defer cancel()
	protection := p.facts
	var err error
	protection.Inspection, err = p.inspect(ctx)
	switch {
	case err == nil:
		p.administrator.Store(protection.Administrator)
	case errors.Is(err, context.DeadlineExceeded):
		protection.Unseen = "reading them took too long"
	default:
		protection.Unseen = err.Error()
	}
	protection.Administrator = p.administrator.Load()
	return protection
}
