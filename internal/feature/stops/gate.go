package stops

import (
	"context"
	"time"

	"agentd/client"
	"agentd/internal/api"
	"agentd/internal/store"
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

// gated reports whether a stop is likely to reach the agent's tools.
func gated(tx *store.Tx) bool { return sinceCheckIn(tx) < 7*24*time.Hour }

// watch waits for no commit, since it runs before every tool call.
func (f *feature) watch(ctx context.Context, _ *api.Caller, r client.GateRequest) (safetystop.Standing, error) {
	if since, _ := store.Read(f.db, func(tx *store.Tx) (time.Duration, error) { return sinceCheckIn(tx), nil }); since > time.Hour {
		f.db.Later(func(tx *store.Tx) error {
			tx.Put(checkIns, checkInKey, store.Number(uint64(protocol.At(time.Now()))))
			return nil
		}, func(error) {}) // at worst a peer is told that only messages stop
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
