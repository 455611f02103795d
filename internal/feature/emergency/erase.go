package emergency

import (
	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// eraseReport does not wait for the other principal's acknowledgement, or a peer could keep it from being erased.
func (f *feature) eraseReport(tx *store.Tx, scope store.Scope, id []byte, r record) (record, store.Verdict) {
	shown := f.showRecord(tx, protocol.MessageID(id), r)
	if r.Erased || !scope.Covers(shown.Time, r.Peer) {
		return r, store.Untouched
	}
	if !shown.Acknowledged || shown.State == protocol.Queued {
		return r, store.Kept
	}
	r.Report.Reason, r.Report.Names, r.Signed, r.Erased = journal.ErasedText, nil, identity.Document{}, true
	return r, store.Erased
}

func eraseRefused(_ *store.Tx, scope store.Scope, _ []byte, r refused) (refused, store.Verdict) {
	if r.Claim.Reason == journal.ErasedText || !scope.Covers(r.Time, r.Peer) {
		return r, store.Untouched
	}
	r.Claim.Reason = journal.ErasedText
	return r, store.Erased
}
