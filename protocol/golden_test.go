package protocol_test

import (
	"bytes"
	"crypto/ed25519"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/internal/testkit/ruletest"
	"agentd/protocol"
)

type envelopeVectors struct {
	SigningKey protocol.Bytes   `json:"ed25519-private-key"`
	LinkKey    protocol.Bytes   `json:"link-key"`
	Envelopes  []envelopeVector `json:"envelopes"`
}

type envelopeVector struct {
	Name      string        `json:"name"`
	Lane      protocol.Lane `json:"lane"`
	Plaintext string        `json:"plaintext"`
	Wire      string        `json:"wire"`
}

func sampleReceipt() protocol.Receipt {
	theirs := protocol.NameStream(bob.ID(), alice.ID(), protocol.Ordinary, salt)
	return protocol.Receipt{
		Stream: theirs, From: 2, Through: 7, Rejected: []protocol.Rejection{{Seq: 4, Reason: protocol.ReasonTier}},
		Last: theirs.Message(7), Unread: theirs.Message(6),
	}
}

func generateEnvelopes() envelopeVectors {
	v := envelopeVectors{SigningKey: alice.SigningKey.Seed(), LinkKey: linkKey[:]}
	add := func(name string, e protocol.Envelope, lane protocol.Lane, payload any) {
		plaintext := must(json.Marshal(payload))
		e.Body = linkKey.Encrypt(alice.ID(), bob.ID(), lane, plaintext)
		v.Envelopes = append(v.Envelopes, envelopeVector{name, lane, string(plaintext), string(sign(e))})
	}
	add("notifications that open a stream", numbered(protocol.Notification, 1), protocol.Ordinary, protocol.Run{
		Salt: salt, Messages: []jsontext.Value{
			must(textMessage("Dinner at the café on Friday?").Encode()),
			must(protocol.Message{Void: protocol.ReasonCancelled}.Encode()),
		},
	})
	for i, messageType := range []protocol.Type{protocol.Request, protocol.Response, protocol.Handoff} {
		e, m := numbered(messageType, uint64(3+i)), textMessage("A "+string(messageType)+".")
		if m.Kind = "example"; messageType == protocol.Response {
			m.ReplyTo = e.ID
		}
		add(
			string(messageType),
			e,
			protocol.Ordinary,
			protocol.Run{Settled: stream.Message(2), Messages: []jsontext.Value{must(m.Encode())}},
		)
	}
	add("receipt", unnumbered(protocol.MethodReceipt), protocol.Stop, sampleReceipt())
	return v
}

func TestGoldenEnvelopes(t *testing.T) {
	vectors := ruletest.Golden(t, "testdata/envelopes.json", generateEnvelopes)
	if got, want := len(vectors.Envelopes), len(types)+1; got != want {
		t.Fatalf("%d vectors, want %d: one of each type, and a receipt", got, want)
	}
	for _, v := range vectors.Envelopes {
		t.Run(v.Name, func(t *testing.T) {
			e, err := open([]byte(v.Wire))
			if err != nil {
				t.Fatal(err)
			}
			if wire := must(e.Sign(ed25519.NewKeyFromSeed(vectors.SigningKey))); string(wire) != v.Wire {
				t.Errorf("signed again, it is %s", wire)
			}
			payload, _, err := protocol.LinkKey(vectors.LinkKey).Decrypt(e, v.Lane)
			if err != nil || string(payload) != v.Plaintext {
				t.Fatalf("decrypted %q, %v", payload, err)
			}
			if got := reencode(t, e, v.Lane, payload); string(got) != v.Plaintext {
				t.Errorf("encoded again, the payload is %s", got)
			}
		})
	}
}

// reencode decodes all of a payload and encodes it again, which loses any
// member whose name has changed.
func reencode(t *testing.T, e protocol.Envelope, lane protocol.Lane, payload []byte) []byte {
	t.Helper()
	if e.Method == protocol.MethodReceipt {
		return must(json.Marshal(must(protocol.ParseReceipt(payload))))
	}
	run := must(protocol.ParseRun(e, payload))
	if e.First.Seq() == 1 && protocol.NameStream(e.Headers.Agent, e.To, lane, run.Salt) != e.First.Stream() {
		t.Error("the salt does not name the stream")
	}
	for i, message := range run.Messages {
		run.Messages[i] = must(must(protocol.ParseMessage(message)).Encode())
	}
	return must(json.Marshal(run))
}

func TestNodeVerifiesEnvelopes(t *testing.T) {
	_, noNode := exec.LookPath("node")
	_, noPackage := os.Stat("testdata/node/node_modules/canonicalize")
	if noNode != nil || noPackage != nil {
		const needs = "needs Node.js, and `npm ci` in protocol/testdata/node"
		if os.Getenv("AGENTD_TEST_ALL") == "1" {
			t.Fatal(needs)
		}
		t.Skip(needs)
	}
	fresh := sign(numbered(protocol.Request, protocol.MaxSeq))
	verdicts := map[string]string{
		string(fresh):       "good\n",
		" " + string(fresh): "bad\n",
		string(bytes.Replace(fresh, []byte("2027-"), []byte("2028-"), 1)): "bad\n",
	}
	for _, v := range ruletest.Golden(t, "testdata/envelopes.json", generateEnvelopes).Envelopes {
		verdicts[v.Wire] = "good\n"
	}
	file := filepath.Join(t.TempDir(), "envelope.json")
	for wire, want := range verdicts {
		if err := os.WriteFile(file, []byte(wire), 0o600); err != nil {
			t.Fatal(err)
		}
		// The verdict tells a refusal from a crash, which also exits with 1.
		got, err := exec.CommandContext(t.Context(), "node", "testdata/node/verify.mjs", file).Output()
		if string(got) != want || (err == nil) != (want == "good\n") {
			t.Errorf("node said %q (%v), want %q, of %s", got, err, want, wire)
		}
	}
}
