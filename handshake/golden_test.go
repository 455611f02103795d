package handshake_test

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/hpke"
	"crypto/sha256"
	"errors"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"agentd/handshake"
	"agentd/internal/testkit/ruletest"
	"agentd/protocol"
)

const handshakeFile = "testdata/handshake.json"

// handshakeVector is a first pairing that alice begins with bob.
type handshakeVector struct {
	InitiatorKey protocol.Bytes `json:"initiator-ed25519-private-key"`
	ResponderKey protocol.Bytes `json:"responder-ed25519-private-key"`
	Secret       protocol.Bytes `json:"invite-secret"`
	OneTimeKey   protocol.Bytes `json:"one-time-private-key"`
	Wire         [8]string      `json:"envelopes"`
	Derived      derived        `json:"derived"`
}

type derived struct {
	InviteName   protocol.Bytes    `json:"invite-name"`
	InviteProof  protocol.Bytes    `json:"invite-proof"`
	Shared       protocol.Bytes    `json:"shared-secret"`
	HandshakeKey protocol.Bytes    `json:"handshake-key"`
	Plaintexts   [8]string         `json:"plaintexts"`
	Transcripts  [8]protocol.Bytes `json:"transcripts"`
	LinkKey      protocol.Bytes    `json:"link-key"`
}

func generateHandshake() handshakeVector {
	v := handshakeVector{InitiatorKey: alice.SigningKey.Seed(), ResponderKey: bob.SigningKey.Seed(), Secret: secret[:]}
	a, b := newSide(alice), newSide(bob)
	must(shake(a, b, func(to *side, step *handshake.Step) {
		if step.Number == 1 {
			v.OneTimeKey = a.OneTimeKey
		}
		from := map[*side]*side{a: b, b: a}[to]
		v.Wire[step.Number-1] = string(frame(from.agent, to.agent, *step))
	}))
	v.Derived = v.derive()
	return v
}

// step returns the step with that number, out of its verified envelope.
func (v handshakeVector) step(number int) handshake.Step {
	return must(handshake.ParseStep(must(must(protocol.Parse([]byte(v.Wire[number-1]))).Verify()).Body))
}

func decode[T any](data []byte) (value T) {
	if err := json.Unmarshal(data, &value); err != nil {
		panic(err)
	}
	return value
}

func labelled(purpose string, data ...[]byte) []byte {
	return append([]byte("agentd/1 "+purpose), slices.Concat(data...)...)
}

// derive follows docs/protocol.md with the standard library alone, so that the
// vector holds the package to its specification and not merely to its past.
func (v handshakeVector) derive() (d derived) {
	mac := func(message []byte) []byte {
		h := hmac.New(sha256.New, v.Secret)
		h.Write(message)
		return h.Sum(nil)
	}
	initiator := alice.ID()
	d.InviteName = mac(labelled("invite name"))[:16]
	d.InviteProof = mac(labelled("invite proof", initiator[:], v.step(1).Session))

	var transcript []byte
	for i := range v.Wire {
		data := v.step(i + 1).Data
		if i == 1 {
			share := decode[struct {
				Share protocol.Bytes `json:"share"`
			}](data).Share
			oneTime := must(hpke.MLKEM768X25519().NewPrivateKey(v.OneTimeKey))
			recipient := must(hpke.NewRecipient(share, oneTime, hpke.HKDFSHA256(), hpke.ExportOnly(), transcript))
			d.Shared = must(recipient.Export("agentd/1 shared secret", 32))
			d.HandshakeKey = must(hkdf.Key(sha256.New, d.Shared, v.Secret, "agentd/1 handshake key", 32))
		} else if i > 1 {
			data = must(
				must(cipher.NewGCM(must(aes.NewCipher(d.HandshakeKey)))).Open(nil, data[:12], data[12:], transcript),
			)
		}
		sum := sha256.Sum256(labelled("transcript", transcript, data))
		transcript = sum[:]
		d.Plaintexts[i], d.Transcripts[i] = string(data), transcript
	}
	d.LinkKey = must(hkdf.Key(sha256.New, d.Shared, v.Secret, string(labelled("link key", transcript)), 32))
	return d
}

// replay takes both sides through the vector from their announces on, and
// returns the side that awaits each step, and then the two at the end.
func (v handshakeVector) replay(tb testing.TB) (awaiting map[int]side, a, b *side) {
	tb.Helper()
	a, b = newSide(alice), newSide(bob)
	a.Session = handshake.Session{
		Peer:       bob.ID(),
		Secret:     secret,
		Sent:       v.step(1),
		Transcript: v.Derived.Transcripts[0],
		OneTimeKey: v.OneTimeKey,
	}
	b.Session = handshake.Session{
		Peer:       alice.ID(),
		Secret:     secret,
		Sent:       v.step(2),
		Transcript: v.Derived.Transcripts[1],
		Shared:     v.Derived.Shared,
		Card:       alice.Card,
	}
	fresh := newSide(bob)
	fresh.Peer = alice.ID()
	awaiting = map[int]side{1: *fresh}
	for number, to, from := 2, a, b; number <= 8; number, to, from = number+1, from, to {
		awaiting[number] = *to
		if err := to.take(from.agent.ID(), v.step(number)); err != nil {
			tb.Fatalf("step %d: %v", number, err)
		}
	}
	return awaiting, a, b
}

func TestGoldenHandshake(t *testing.T) {
	v := ruletest.Golden(t, handshakeFile, generateHandshake)
	if got := v.derive(); !reflect.DeepEqual(got, v.Derived) {
		t.Errorf("the specification derives %+v", got)
	}
	for number, statement := range map[int][]byte{
		3: labelled("verify", v.Derived.Transcripts[1]),
		4: labelled("verify", v.Derived.Transcripts[2]),
		7: labelled("trust", v.Derived.Transcripts[5], []byte{3}),
		8: labelled("trust", v.Derived.Transcripts[6], []byte{3}),
	} {
		key := ed25519.NewKeyFromSeed([]protocol.Bytes{v.ResponderKey, v.InitiatorKey}[number%2])
		if !bytes.Contains(
			[]byte(v.Derived.Plaintexts[number-1]),
			must(protocol.Bytes(ed25519.Sign(key, statement)).MarshalText()),
		) {
			t.Errorf("step %d does not sign what the specification says", number)
		}
	}
	first := must(handshake.ReadAnnounce(alice.ID(), v.step(1)))
	if !first.Proves(secret) || !bytes.Equal(secret.Name(), v.Derived.InviteName) ||
		!bytes.Contains(v.step(1).Data, must(v.Derived.InviteProof.MarshalText())) {
		t.Error("step 1 does not name and prove the invite as the specification says")
	}
	// The transcript covers plaintexts, so fresh nonces in our own steps change nothing.
	if _, a, b := v.replay(t); !bytes.Equal(a.LinkKey[:], v.Derived.LinkKey) || a.LinkKey != b.LinkKey {
		t.Errorf("the link keys are %x and %x, want %x", a.LinkKey, b.LinkKey, v.Derived.LinkKey)
	}
}

// FuzzStep starts from the vector, since every fuzzing process needs the same sessions.
func FuzzStep(f *testing.F) {
	v := decode[handshakeVector](must(os.ReadFile(handshakeFile)))
	awaiting, _, _ := v.replay(f)
	for number := 1; number <= 8; number++ {
		honest := v.step(number)
		bare := handshake.Step{Session: honest.Session, Number: number, Data: []byte("x")}
		f.Add(must(json.Marshal(honest)), []byte{})
		f.Add(must(json.Marshal(bare)), []byte(v.Derived.Plaintexts[number-1]))
	}
	f.Add(must(json.Marshal(v.step(1).Refuse(handshake.UsedInvite))), []byte{})

	f.Fuzz(func(t *testing.T, body, plaintext []byte) {
		step, err := handshake.ParseStep(body)
		if err != nil {
			return
		}
		to := awaiting[step.Number]
		// A hostile peer has the handshake key, so the fuzzer gets to choose plaintexts too.
		if len(plaintext) > 0 {
			if step.Data = plaintext; step.Number > 2 {
				step.Data = protocol.Key(v.Derived.HandshakeKey).Encrypt(plaintext, to.Transcript)
			}
		}
		err = to.take(to.Peer, step)
		_, refused := errors.AsType[handshake.Refusal](err)
		switch {
		case err == nil && to.Card.Agent != awaiting[step.Number].Peer:
			t.Fatalf("step %d left us with the card of %s", step.Number, to.Card.Agent)
		case err == nil && (to.Done() != (step.Number >= 7) || to.Level() < 0 || to.Level() > protocol.LevelCoordination):
			t.Fatalf("after step %d, done is %t at level %d", step.Number, to.Done(), to.Level())
		case err != nil && step.Refusal == "" && !refused && !errors.Is(err, handshake.ErrStray):
			t.Fatalf("step %d failed without a word for why: %v", step.Number, err)
		}
	})
}
