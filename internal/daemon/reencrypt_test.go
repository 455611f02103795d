package daemon_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/keyring"
	"agentd/internal/state/tickets"
	"agentd/internal/state/vault"
	. "agentd/internal/testkit/daemontest"
	"agentd/internal/testkit/discordtest"
	"agentd/protocol"
	"agentd/safetystop"
	"agentd/transcripts"
)

func keysOf(w *World, n *Node) *identity.Agent {
	keys, err := keyring.Open(n.Home)
	w.Check(err)
	return keys.Agent
}

// rotateKeys also does the restart that would follow in a real process.
func rotateKeys(w *World, n *Node) {
	Do(n, client.Rotate, client.None{})
	n.Stop()
	n.Start()
	w.Settle(time.Minute)
}

// rowsOf copies the rows of some tables, and leaves n stopped.
func rowsOf(n *Node, tables ...string) map[string][][]byte {
	rows := map[string][][]byte{}
	n.Edit(func(tx *store.Tx) {
		for _, name := range tables {
			for _, row := range tx.Scan(store.Table{Name: name}, nil, nil) {
				rows[name] = append(rows[name], bytes.Clone(row))
			}
		}
	})
	return rows
}

func TestKeysFromBeforeARotationOpenNothingWrittenAfterIt(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("old", "an-earlier-value", 2, "household")
		alice.Share(bob, "old")
		stolen := keysOf(w, alice)
		rotateKeys(w, alice)
		current := keysOf(w, alice)
		Equal(w, "the digest key stays", current.DigestKey == stolen.DigestKey, false)

		alice.Keep("new", "a-later-value", 2, "household")
		alice.Share(bob, "new")
		bob.Keep("theirs", "a-peer's-value", 2, "household")
		bob.Share(alice, "theirs")
		held := Do(alice, client.Send, client.SendRequest{
			Peer: "bob", Text: "a held text", SendOptions: client.SendOptions{Tier: 3},
		})
		Equal(w, "what the stolen keys open", readableWith(alice, stolen), []string{"an-earlier-value"})
		Equal(w, "what the new keys open", readableWith(alice, current),
			[]string{"an-earlier-value", "a-later-value", "a-peer's-value", "vault new", "vault old", held.ID.String()})

		for _, checkpoint := range rowsOf(bob, "witnessed")["witnessed"] {
			context := []byte("agentd/1 witnessed checkpoint")
			_, errStolen := stolen.StorageKey.Decrypt(checkpoint, context)
			_, errCurrent := current.StorageKey.Decrypt(checkpoint, context)
			Equal(w, "who opens the checkpoint", []bool{errStolen == nil, errCurrent == nil}, []bool{false, true})
		}
	})
}

// readableWith lists the logged values, the facts and the open tickets in n's store that keys open.
func readableWith(n *Node, keys *identity.Agent) (found []string) {
	n.Edit(func(tx *store.Tx) {
		last, _ := journal.Last(tx)
		for index := range last.Index + 1 {
			if value := loggedValue(tx, index, keys); value != "" {
				found = append(found, value)
			}
		}
		v := vault.New(keys, nil)
		for _, fact := range v.List(tx) {
			if _, err := v.Open(tx, fact, nil); err == nil {
				found = append(found, "vault "+fact.Name)
			}
		}
		contents := store.NewEncrypted[jsontext.Value]("ticket-contents", "ticket", keys.StorageKey)
		for id, t := range store.NewRecords[tickets.Ticket]("tickets").All(tx) {
			if _, err := contents.BoundTo(t.Peer[:], t.Digest).Read(tx, id); err == nil {
				found = append(found, t.ID.String())
			}
		}
	})
	return found
}

// loggedValue returns the value that the message at index gives, if keys open it.
func loggedValue(tx *store.Tx, index uint64, keys *identity.Agent) string {
	entry, _ := journal.At(tx, index).Entry()
	m, err := protocol.ParseMessage(journal.Content(tx, index))
	if err != nil || !m.IsSealed() {
		return ""
	}
	m, err = m.Unseal(func(sealed []byte) ([]byte, error) {
		if entry.Event == transcripts.Sent {
			return keys.StorageKey.Decrypt(sealed, []byte("agentd/1 stored message"))
		}
		return keys.Unseal(protocol.SealContext(entry.Peer, keys.ID(), entry.Message), sealed)
	})
	var given outbound.Given
	if err != nil || json.Unmarshal(m.Body, &given) != nil {
		return ""
	}
	return given.Value
}

func TestLiveSecretsLeaveTheOldKeyAndStillWork(t *testing.T) {
	runChat(t, func(c chat) {
		w := c.World
		alice, server := withServer(w)
		grantWifi(alice, 0)
		addCalendar(w, alice, 9)
		c.setUp(alice, hookAccess, "", "server")
		Do(alice, client.SetWake, client.Wake{Name: "note", Command: []string{"true"}})
		alice.Keep("diagnosis", "early glaucoma", 4, "")
		before := rowsOf(alice, "values", "grants", "calendars", "calendar-times", "discord", "wakes")
		Equal(w, "the tables with secrets", len(before), 6)
		before["values"] = before["values"][1:] // the first is sealed to the principal
		alice.Start()

		rotateKeys(w, alice)
		file := alice.Copy()
		for table, rows := range before {
			for _, row := range rows {
				Equal(w, "the file still has an old row of "+table, bytes.Contains(file, row), false)
			}
		}
		Equal(w, "the granted value", server.Ask(alice, "wifi").Value, wifiPassword)
		busy, err := busyTomorrow(alice)
		w.Check(err)
		Equal(w, "the busy times", busy[0].Start, tomorrow(9))
		alice.Deliver(server, "With new keys")
		c.holds(c.text(discordtest.Channel), "With new keys")
		Equal(w, "a wake fails", alice.Alerted("wake"), false)
		Equal(w, "the screen", alice.Write(server, "It is early glaucoma").State, protocol.Held)
	})
}

func TestWhatWasUnderWayOutlivesTwoRotations(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("wifi", wifiPassword, 2, "household")
		bob.Stop()
		alice.Share(bob, "wifi")
		once := client.SendRequest{Peer: "bob", Text: "Only once", Key: "once"}
		confidence := client.SendRequest{Peer: "bob", Text: "In confidence", SendOptions: client.SendOptions{Tier: 3}}
		sent, held := Do(alice, client.Send, once), Do(alice, client.Send, confidence)

		rotateKeys(w, alice)
		rotateKeys(w, alice)
		Equal(w, "the repeated key", Do(alice, client.Send, once).ID, sent.ID)
		Equal(w, "the repeated attempt", Do(alice, client.Send, confidence).ID, held.ID)
		w.Check(alice.Approve(alice.Ticket()))
		bob.Start()
		w.Settle(10 * time.Minute)
		Equal(w, "what arrived", bob.Texts()[1:], []string{"Only once", "In confidence"})
		Equal(w, "the queued fact", bob.Given(), []string{wifiPassword})
		Equal(w, "alice", alice.Status().State, safetystop.Running)
		alice.Bundle()
	})
}

func TestAWitnessFromBeforeARotationStillNoticesALogThatWasPutBack(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		copied := alice.Copy()
		alice.Keep("passport", "X4471902", 3, "")
		w.Settle(time.Minute)
		bob.Stop()
		rotateKeys(w, alice)
		alice.PutBack(copied)
		bob.Start()
		w.Settle(10 * time.Minute)
		Equal(w, "alice", alice.Status().State, safetystop.Halted)
	})
}
