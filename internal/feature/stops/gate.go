package stops

import (
	"context"
	"time"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/safetystop"
)

// checkIns holds when a hook or `agentd exec` last asked how the agent stands.
var (
	checkIns   = store.Table{Name: "gate"}
	checkInKey = []byte("last")
)

func sinceCheckIn(tx *store.Tx) time.Duration {
	return time.Since(protocol.Time(tx.Count(checkIns, checkInKey)).Local())
}

// An Inspect returns how far the agent is held. It leaves out who has checked in, which this feature adds.
type Inspect func(context.Context) client.Protection

// protection returns how far the agent is held now.
func (f *feature) protection(ctx context.Context) client.Protection {
	const supervisorPoll = 3 * time.Second // `agentd exec` asks every second
	p := f.inspect(ctx)
	p.Supervised = time.Since(time.UnixMilli(f.supervised.Load())) < supervisorPoll
	p.CheckedIn, _ = store.Read(f.db, func(tx *store.Tx) (bool, error) {
		return sinceCheckIn(tx) < 7*24*time.Hour, nil
	})
	return p.Judge()
}

// watch tells a hook how the agent stands. It runs before every tool call, so it waits for no commit.
func (f *feature) watch(ctx context.Context, _ *api.Caller, r client.GateRequest) (safetystop.Standing, error) {
	since, _ := store.Read(f.db, func(tx *store.Tx) (time.Duration, error) { return sinceCheckIn(tx), nil })
	if since > time.Hour {
		f.db.Later(func(tx *store.Tx) error {
			tx.Put(checkIns, checkInKey, store.Number(uint64(protocol.At(time.Now()))))
			return nil
		}, func(error) {}) // at worst a peer is told that only messages stop
	}
	if r.Wait > 0 {
		f.supervised.Store(time.Now().UnixMilli())
	}
	ctx, cancel := context.WithTimeout(ctx, r.Wait.Duration())
	defer cancel()
	for {
		changed := f.brake.Changed()
		if s := f.brake.Standing(); s.State != r.Known || ctx.Err() != nil {
			return s, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
