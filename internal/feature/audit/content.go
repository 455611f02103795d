package audit

import (
	"bytes"
	"context"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// exportLog is the log as the principal sees it, with what it takes to prove each message.
func (f *feature) exportLog(ctx context.Context, caller *api.Caller, r client.LogRequest) (client.LogPage, error) {
	if r.Peer == "" || r.From == nil {
		return client.LogPage{}, protocol.Invalid.Errorf("name the peer, and the entry to start from")
	}
	page, err := f.log(ctx, caller, r)
	if err != nil {
		return page, err
	}
	if *r.From == 0 {
		err = f.db.Update(func(tx *store.Tx) error {
			peer, err := f.peers.FindEver(tx, r.Peer)
			if err != nil {
				return err
			}
			f.journal.Record(tx, journal.Act{
				By:      caller.Principal(),
				Kind:    "export-log",
				Peer:    peer.ID(),
				Summary: "Exported the log of " + peer.Name + ", with its content.",
			})
			return nil
		})
		if err != nil {
			return client.LogPage{}, err
		}
	}
	err = f.db.View(func(tx *store.Tx) error {
		for i, entry := range page.Entries {
			if !journal.Erased(tx, entry.Index) {
				page.Entries[i].Content = journal.Salted(tx, entry.Index)
				page.Entries[i].Evidence = bytes.Clone(journal.Evidence(tx, entry.Index))
			}
		}
		return nil
	})
	return page, err
}
