package audit

import (
	"context"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
)

// RegisterBundles adds the operation that exports a bundle.
func RegisterBundles(p core.Parts) {
	pages := BundlePages(p.DB, p.Self)
	api.Handle(
		p.API,
		client.Bundle,
		func(ctx context.Context, _ *api.Caller, r client.BundleRequest) (client.BundlePage, error) {
			return pages(ctx, r)
		},
	)
}

// BundlePages returns the pages of the log in db, which may be open for reading only.
func BundlePages(db *store.Store, self *identity.Agent) client.BundlePages {
	return func(_ context.Context, r client.BundleRequest) (client.BundlePage, error) {
		page := client.BundlePage{Rest: r, Principal: self.Card.Principal}
		err := db.View(func(tx *store.Tx) (err error) {
			if r == (client.BundleRequest{}) {
				page.Data, page.Rest.To, err = journal.StartBundle(tx, self)
			} else {
				page.Data, page.Rest.From, err = journal.ContinueBundle(tx, r.From, r.To)
			}
			return err
		})
		return page, err
	}
}
