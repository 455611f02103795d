package daemontest

import (
	"reflect"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"agentd/client"
	"agentd/protocol"
	"agentd/safetystop"
)

// Everything is a limit that no test reaches.
const Everything = 1 << 20

// Send queues text for to, and does not wait.
func (n *Node) Send(to *Node, text string) protocol.MessageID {
	n.world.T.Helper()
	sent := Do(n, client.Send, client.SendRequest{Peer: to.ID().String(), Text: text})
	if sent.State != protocol.Queued {
		n.world.T.Fatalf("%s could not send %q: %+v", n.Name, text, sent)
	}
	return sent.ID
}

// Deliver sends text to to, and waits until it has arrived.
func (n *Node) Deliver(to *Node, text string) protocol.MessageID {
	n.world.T.Helper()
	id := n.Send(to, text)
	await := client.AwaitRequest{IDs: []protocol.MessageID{id}, Wait: client.In(time.Hour)}
	if missing := Do(n, client.Await, await); len(missing) > 0 {
		n.world.T.Fatalf("%q did not arrive: %+v", text, missing)
	}
	return id
}

// Inbox returns the whole inbox, once every daemon is idle.
func (n *Node) Inbox() []client.Item {
	n.world.T.Helper()
	synctest.Wait()
	return Do(n, client.Inbox, client.InboxRequest{Limit: Everything})
}

// Texts returns the texts in the inbox.
func (n *Node) Texts() (texts []string) {
	n.world.T.Helper()
	for _, item := range n.Inbox() {
		texts = append(texts, item.Text)
	}
	return texts
}

// Ack acknowledges items.
func (n *Node) Ack(ids ...protocol.MessageID) {
	n.world.T.Helper()
	Do(n, client.Ack, client.AckRequest{IDs: ids})
}

// Entries returns the whole log, as the agent sees it.
func (n *Node) Entries() []client.LogEntry {
	n.world.T.Helper()
	synctest.Wait()
	return Do(n, client.Log, client.LogRequest{Limit: Everything}).Entries
}

// State returns the state of a message that n sent.
func (n *Node) State(id protocol.MessageID) protocol.State {
	n.world.T.Helper()
	for _, entry := range n.Entries() {
		if entry.ID == id && entry.State != "" {
			return entry.State
		}
	}
	return ""
}

// Status returns the daemon's status, once every daemon is idle.
func (n *Node) Status() client.Status {
	n.world.T.Helper()
	synctest.Wait()
	return Do(n, client.GetStatus, client.None{})
}

// Alerted reports whether the principal has a recent alert of that kind.
func (n *Node) Alerted(kind string) bool {
	n.world.T.Helper()
	return slices.ContainsFunc(n.Status().Alerts, func(a client.Alert) bool { return a.Kind == kind })
}

// Equal fails the test unless got is want.
func Equal[T any](w *World, what string, got, want T) {
	w.T.Helper()
	if !reflect.DeepEqual(got, want) {
		w.T.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// Fails fails the test unless err has that code and holds those words.
func (w *World) Fails(err error, code protocol.Code, words string) {
	w.T.Helper()
	if err == nil || protocol.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
		w.T.Fatalf("got the error %v (%s), want %q (%s)", err, protocol.CodeOf(err), words, code)
	}
}

// Unbudgeted lets n's agent send without limit.
func (n *Node) Unbudgeted() {
	n.world.T.Helper()
	Do(n, client.SetBudget, client.BudgetRequest{Mode: "off"})
}

// ResumeIfHalted is the principal's part once a witness has shown that n was put back.
func (n *Node) ResumeIfHalted() (was bool) {
	n.world.T.Helper()
	if was = n.Status().State == safetystop.Halted; was {
		Do(n, client.Resume, client.ResumeRequest{})
	}
	return was
}
