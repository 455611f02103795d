package client

import (
	"context"
	"io"

	"agentd/protocol"
)

// Bundle gives an audit bundle a page at a time. [WriteBundle] puts them together.
var Bundle = op[BundleRequest, BundlePage]("audit.export", Agent,
	"Read one page of a bundle: the log without its content, for anyone to verify.",
	readOnly, whileStopped)

// BundleRequest is the input of [Bundle]: zero for the first page, and then
// the Rest of the page before.
type BundleRequest struct {
	From uint64 `json:"from,omitzero"`
	To   uint64 `json:"to,omitzero"`
}

// BundlePage is the output of [Bundle].
type BundlePage struct {
	Data protocol.Bytes `json:"data"`
	// Rest is the entries that are still to come. After the last page From equals To.
	Rest      BundleRequest `json:"rest"`
	Principal protocol.ID   `json:"principal_id"`
}

// Exported describes a bundle that has been written.
type Exported struct {
	Entries   uint64      `json:"entries"`
	Principal protocol.ID `json:"principal_id"`
}

// BundlePages performs [Bundle], on a connection or otherwise.
type BundlePages func(context.Context, BundleRequest) (BundlePage, error)

// BundlePages returns the pages of c's daemon.
func (c *Conn) BundlePages() BundlePages {
	return func(ctx context.Context, r BundleRequest) (BundlePage, error) { return Bundle.Call(ctx, c, r) }
}

// WriteBundle writes a whole bundle, of the log as it stood at the first page.
func WriteBundle(ctx context.Context, w io.Writer, pages BundlePages) (Exported, error) {
	var r BundleRequest
	for ctx.Err() == nil {
		page, err := pages(ctx, r)
		if err != nil {
			return Exported{}, err
		}
		if _, err := w.Write(page.Data); err != nil {
			return Exported{}, err
		}
		if r = page.Rest; r.From >= r.To {
			return Exported{r.To, page.Principal}, nil
		}
	}
	return Exported{}, ctx.Err()
}
