package console

import (
	"cmp"
	"crypto/rand"
	"strings"

	"agentd/client"
	"agentd/protocol"
)

var conversationsPage = &page{name: "conversations", title: "Conversations", load: loadConversations}

type conversations struct {
	history
	Peers []client.Peer
	// Key keeps a form that is sent twice from making two messages.
	Key string
}

func loadConversations(v *visit) any {
	return conversations{
		loadHistory(v, client.LogRequest{Messages: true}),
		call(v, client.Peers, client.None{}),
		rand.Text(),
	}
}

func send(v *visit) outcome {
	v.require(strings.TrimSpace(v.field("text")) != "", "write something first")
	sent := call(
		v,
		client.Send,
		client.SendRequest{Peer: cmp.Or(v.query("peer"), v.field("to")), Text: v.field("text"), Key: v.field("key")},
	)
	switch sent.State {
	case protocol.Rejected:
		v.fail(protocol.Refused.Errorf("it was not sent, because %s", sent.Detail))
	case protocol.Held:
		return held(sent, "Your message has not left yet. Please look at why.")
	}
	return outcome{to: conversationsPage, about: v.r.URL.Query()}
}
