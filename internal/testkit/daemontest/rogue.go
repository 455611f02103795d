package daemontest

import (
	"crypto/rand"
	"sync"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/internal/edge/transport"
	"agentd/internal/edge/transport/memory"
	"agentd/internal/state/keyring"
	"agentd/protocol"

	"github.com/multiformats/go-multiaddr"
)

// A Rogue has a paired peer's keys, and none of its daemon's scruples.
type Rogue struct {
	*identity.Agent
	Key protocol.LinkKey

	world  *World
	victim *Node
	salt   []byte
	sent   [len(protocol.Lanes)]uint64

	mu    sync.Mutex
	heard []memory.Frame
}

// TurnRogue stops n's daemon, and takes over its link with victim.
func (n *Node) TurnRogue(victim *Node) *Rogue {
	w := n.world
	w.T.Helper()
	keys, err := keyring.Open(n.Home)
	w.Check(err)
	r := &Rogue{Agent: keys.Agent, world: w, victim: victim, salt: []byte(rand.Text())}
	n.Edit(func(tx *store.Tx) {
		var link struct {
			Key protocol.LinkKey `json:"key"`
		}
		tx.Fail(json.Unmarshal(tx.Get(store.Table{Name: "links"}, victim.Card.Agent[:]), &link))
		r.Key = link.Key
	})
	t := w.Join(r.ID())
	w.Check(t.Start(ears{r}))
	w.T.Cleanup(func() { w.Check(t.Close()) })
	synctest.Wait()
	return r
}

// Next returns the id that the next message on lane will have.
func (r *Rogue) Next(lane protocol.Lane) protocol.MessageID {
	return protocol.NameStream(r.ID(), r.victim.ID(), lane, r.salt).Message(r.sent[lane] + 1)
}

// Envelope returns a proper notification, not yet signed, that carries
// messages as the next on lane.
func (r *Rogue) Envelope(lane protocol.Lane, messages ...jsontext.Value) protocol.Envelope {
	r.world.T.Helper()
	payload, err := json.Marshal(protocol.Run{Salt: r.salt, Messages: messages})
	r.world.Check(err)
	return protocol.Envelope{
		Method: protocol.Notification.Method(), Headers: r.Headers(protocol.Notification, protocol.At(time.Now())),
		To: r.victim.ID(), First: r.Next(lane), Body: r.Key.Encrypt(r.ID(), r.victim.ID(), lane, payload),
	}
}

// Signed returns e's wire form.
func (r *Rogue) Signed(e protocol.Envelope) []byte {
	r.world.T.Helper()
	frame, err := e.Sign(r.SigningKey)
	r.world.Check(err)
	return frame
}

// Inject hands the victim a frame, and waits until every daemon is idle.
func (r *Rogue) Inject(lane protocol.Lane, frame []byte) {
	r.world.Inject(memory.Frame{To: r.victim.ID(), Lane: lane, Bytes: frame})
	synctest.Wait()
}

// Send signs and injects e, and returns the receipt that it draws.
func (r *Rogue) Send(lane protocol.Lane, e protocol.Envelope) (receipt protocol.Receipt) {
	r.world.T.Helper()
	r.Heard()
	r.Inject(lane, r.Signed(e))
	for _, heard := range r.Heard() {
		if heard.Method == protocol.MethodReceipt {
			var err error
			receipt, err = protocol.ParseReceipt(heard.Body)
			r.world.Check(err)
			r.sent[lane] = receipt.Through
			break
		}
	}
	return receipt
}

// Heard returns the envelopes that have come since it was last called, with
// their bodies decrypted.
func (r *Rogue) Heard() (envelopes []protocol.Envelope) {
	r.world.T.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, frame := range r.heard {
		unverified, err := protocol.Parse(frame.Bytes)
		r.world.Check(err)
		e, err := unverified.Verify()
		r.world.Check(err)
		if e.Method != protocol.MethodHandshake {
			e.Body, _, err = r.Key.Decrypt(e, frame.Lane)
			r.world.Check(err)
		}
		envelopes = append(envelopes, e)
	}
	r.heard = nil
	return envelopes
}

// Encode returns m with body, as a daemon would encode it if it checked nothing.
func (w *World) Encode(m protocol.Message, body any) jsontext.Value {
	w.T.Helper()
	var err error
	m.Time = protocol.At(time.Now())
	m.Body, err = json.Marshal(body)
	w.Check(err)
	encoded, err := json.Marshal(m)
	w.Check(err)
	return encoded
}

// Text returns an encoded plain message.
func (w *World) Text(text string) jsontext.Value {
	w.T.Helper()
	return w.Encode(protocol.Message{Kind: "message", Tier: protocol.TierOpen}, map[string]string{"text": text})
}

// ears is a rogue's [transport.Handler].
type ears struct{ r *Rogue }

var _ transport.Handler = ears{}

func (e ears) Receive(lane protocol.Lane, frames [][]byte) {
	e.r.mu.Lock()
	defer e.r.mu.Unlock()
	for _, frame := range frames {
		e.r.heard = append(e.r.heard, memory.Frame{Lane: lane, Bytes: frame})
	}
}

func (ears) Up(protocol.ID)                           {}
func (ears) Down(protocol.ID)                         {}
func (ears) Moved(protocol.ID, []multiaddr.Multiaddr) {}
