package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"agentd/client"
	"agentd/protocol"
	"agentd/safetystop"
	"agentd/transcripts"
)

// plainKind is the kind of most messages, and so goes unsaid.
const plainKind = "message"

var fromLog = source{despite: safetystop.Running, messages: true}

// An item is a [client.Item] in as few bytes as still say who wrote it and how far to trust it.
type item struct {
	ID      protocol.MessageID `json:"id"`
	From    string             `json:"from,omitzero"`
	Kind    string             `json:"kind,omitzero"`
	Level   protocol.Level     `json:"level,omitzero"`
	Tier    protocol.Tier      `json:"tier,omitzero"`
	Topic   string             `json:"topic,omitzero"`
	ReplyTo protocol.MessageID `json:"reply_to,omitzero"`
	// Re stands in for ReplyTo in a plain message.
	Re          string        `json:"re,omitzero"`
	Private     bool          `json:"private,omitzero"`
	Age         string        `json:"age,omitzero"`
	By          protocol.Time `json:"by,omitzero"`
	Authored    bool          `json:"by_principal,omitzero"`
	Redelivered bool          `json:"redelivered,omitzero"`
	About       client.Matter `json:"about,omitzero"`
	// Request is what we asked, for an answer that does not say.
	Request   string            `json:"our_request,omitzero"`
	Untrusted bool              `json:"untrusted"`
	Text      string            `json:"text"`
	Facts     map[string]string `json:"facts,omitempty"`
}

func itemOf(i client.Item) item {
	shown := item{
		ID: i.ID, From: i.From, Kind: unlessPlain(i.Kind), Level: i.Level, Tier: i.Tier, Topic: i.Topic,
		ReplyTo: i.ReplyTo, Private: i.Private, Age: age(cmp.Or(i.Written, i.Time)), By: i.By, Authored: i.Authored,
		Redelivered: i.Redelivered, About: i.About, Untrusted: i.Untrusted, Text: i.Text, Facts: i.Facts,
	}
	if i.Kind == plainKind && !i.ReplyTo.IsZero() {
		shown.Re, shown.ReplyTo = abridge(i.ReplyTo), protocol.MessageID{}
	}
	return shown
}

// abridge returns enough of an id to know it again. Its start tells the stream, and its end the number in that.
func abridge(id protocol.MessageID) string {
	whole := id.String()
	return whole[:4] + ".." + whole[len(whole)-4:]
}

func unlessPlain(kind string) string {
	if kind == plainKind {
		return ""
	}
	return kind
}

// age says how long ago t was, or nothing if it was just now. That is
// shorter than the time, and a model seldom knows what time it is.
func age(t protocol.Time) string {
	switch d := max(time.Since(t.Local()), 0); {
	case d < time.Minute:
		return ""
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/(24*time.Hour))
	}
}

type inboxPage struct {
	Items []item `json:"items"`
	// More counts the unread items behind this page.
	More int `json:"more,omitzero"`
}

func (s *Server) inbox(ctx context.Context, r client.InboxRequest) (answer, error) {
	items, err := call(ctx, s, client.Inbox, r)
	if err != nil {
		return answer{}, err
	}
	var page inboxPage
	var advice []string
	size := 0
	for _, i := range items {
		shown := itemOf(i)
		shown.Request = s.requestOf(ctx, i)
		page.Items = append(page.Items, shown)
		size += len(i.Text)
		if how := s.howToAnswer(i.Kind); i.About.AwaitsAnswer && !slices.Contains(advice, how) {
			advice = append(advice, how)
		}
	}
	if slices.ContainsFunc(items, func(i client.Item) bool { return i.Kind == client.NoticeKind }) {
		advice = append(advice, "A notice is your own daemon's word. Acknowledge it like any other item.")
	}
	if len(items) == cmp.Or(r.Limit, client.DefaultLimit) || size > r.Bytes {
		status, err := call(ctx, s, client.GetStatus, client.None{})
		if err != nil {
			return answer{}, err
		}
		page.More = max(status.Unread-len(items), 0)
	}
	if page.More > 0 {
		advice = append(advice, "More are unread. Acknowledge these, and call again.")
	}
	return answer{body: page, advice: advice, source: fromLog}, nil
}

// requestOf returns our request, for an answer that gives no fact. A refusal reads the same whatever was asked.
func (s *Server) requestOf(ctx context.Context, i client.Item) string {
	if i.Kind != "answer" || len(i.Facts) > 0 || i.ReplyTo.IsZero() {
		return ""
	}
	page, err := call(ctx, s, client.Log, client.LogRequest{ID: i.ReplyTo})
	if err != nil { // the answer is worth having without it
		return ""
	}
	return page.Entries[0].Text
}

// An entry is one message in the agent's history: from a peer, or to one.
type entry struct {
	ID        protocol.MessageID `json:"id"`
	Time      string             `json:"time"`
	From      string             `json:"from,omitzero"`
	To        string             `json:"to,omitzero"`
	Kind      string             `json:"kind,omitzero"`
	Tier      protocol.Tier      `json:"tier"`
	State     protocol.State     `json:"state,omitzero"`
	Reason    protocol.Reason    `json:"reason,omitzero"`
	Authored  bool               `json:"by_principal,omitzero"`
	Untrusted bool               `json:"untrusted,omitzero"`
	// Offset is where in the message's text this part starts, in bytes.
	Offset int    `json:"offset,omitzero"`
	Text   string `json:"text"`
}

func entryOf(e client.LogEntry) entry {
	shown := entry{
		ID: e.ID, Time: e.Time.Local().Format(time.RFC3339), Kind: unlessPlain(e.Kind), Tier: e.Tier,
		State: e.State, Reason: e.Reason, Authored: e.Authored, Untrusted: e.Untrusted, Text: e.Text,
	}
	if e.Event == transcripts.Sent {
		shown.To = e.Peer
	} else {
		shown.From = e.Peer
	}
	return shown
}

type historyRequest struct {
	Peer   string `json:"peer,omitzero"`
	Grep   string `json:"grep,omitzero" jsonschema:"plain text to look for"`
	Limit  int    `json:"limit,omitzero" default:"20"`
	Before int    `json:"before,omitzero" jsonschema:"from the last page, for older ones"`
}

type historyPage struct {
	Items []entry `json:"items"`
	// Before is set if there are older entries.
	Before uint64 `json:"before,omitzero"`
}

func (s *Server) history(ctx context.Context, r historyRequest) (answer, error) {
	// So many of the longest messages are less than the daemon gives in one page.
	const most = 100
	if r.Limit < 0 || r.Before < 0 {
		return answer{}, protocol.Invalid.Errorf("limit and before must be positive")
	}
	limit := min(cmp.Or(r.Limit, most), most)
	// One more than is shown tells whether there are older ones.
	log, err := call(ctx, s, client.Log, client.LogRequest{
		Peer: r.Peer, Grep: r.Grep, Limit: limit + 1, Before: uint64(r.Before), Messages: true, Reading: true,
	})
	if err != nil {
		return answer{}, err
	}
	var page historyPage
	var advice []string
	if len(log.Entries) > limit {
		log.Entries = log.Entries[1:]
		page.Before = log.Entries[0].Index
		advice = append(advice, "There are older ones. Call again with before.")
	}
	for _, e := range slices.Backward(log.Entries) {
		page.Items = append(page.Items, entryOf(e))
	}
	return answer{body: page, advice: advice, source: fromLog}, nil
}
