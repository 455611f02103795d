package console

import (
	"net/url"
	"slices"
	"strconv"

	"agentd/client"
	"agentd/protocol"
	"agentd/transcripts"
)

var (
	logPage   = &page{name: "log", title: "Log", load: loadLog}
	entryPage = &page{name: "entry", title: "One entry of the log", section: "log", still: true, load: loadEntry}
)

// A history is one page of the log, oldest first.
type history struct {
	Entries      []entry
	Peer, Search string
	// Older and Newest are the queries of those pages, if they are not this one.
	Older, Newest string
}

func loadHistory(v *visit, r client.LogRequest) history {
	// One more than is shown tells whether there is an older page.
	r.Peer, r.Grep, r.Before, r.Limit = v.query("peer"), v.query("search"), v.index("before"), client.DefaultLimit+1
	h := history{Peer: r.Peer, Search: r.Grep}
	found := call(v, client.Log, r).Entries
	query := url.Values{"peer": {r.Peer}, "search": {r.Grep}}
	if r.Before > 0 {
		h.Newest = "?" + query.Encode()
	}
	if len(found) == r.Limit {
		found = found[1:]
		query.Set("before", strconv.FormatUint(found[0].Index, 10))
		h.Older = "?" + query.Encode()
	}
	for _, e := range found {
		h.Entries = append(h.Entries, entry{e})
	}
	return h
}

type logData struct {
	history
	Peers        []client.Peer
	Verification verification
}

func loadLog(v *visit) any {
	h := loadHistory(v, client.LogRequest{})
	slices.Reverse(h.Entries)
	if !v.refreshing() {
		v.verifier.start(verificationLife)
	}
	return logData{h, call(v, client.Peers, client.None{}), v.verifier.state()}
}

func loadEntry(v *visit) any {
	found := call(v, client.Log, client.LogRequest{From: new(v.index("index")), Limit: 1}).Entries
	v.require(len(found) > 0, "the log has no such entry")
	if v.err != nil {
		return nil
	}
	return entry{found[0]}
}

// An entry is a line of the log or of a conversation.
type entry struct{ client.LogEntry }

// veiled reports whether a list leaves out its text, for whoever looks over a shoulder.
func (e entry) veiled() bool {
	return e.Tier >= protocol.TierAuthorized && (e.Event == transcripts.Sent || e.Event == transcripts.Received)
}

// heading says what happened.
func (e entry) heading() string {
	switch e.Event {
	case transcripts.Act:
		return "You decided"
	case transcripts.Linked:
		return "Paired"
	case transcripts.Voided:
		return "Withdrawn"
	case transcripts.Report:
		return "Emergency"
	case transcripts.Case:
		return "Proposal"
	case transcripts.Fact:
		return "Vault"
	default:
		return label(e.Event)
	}
}

// progress says how far a message of ours has come.
func (e entry) progress() string {
	switch {
	case e.State == protocol.Queued:
		return "waiting to be delivered"
	case e.State == "" || e.State.Arrived() || e.Reason == "":
		return string(e.State)
	default:
		return "not delivered, because " + e.Reason.Explain()
	}
}
