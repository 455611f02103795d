package protocol_test

import (
	"bytes"
	"crypto/ed25519"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"agentd/protocol"
)

var types = []protocol.Type{protocol.Request, protocol.Response, protocol.Notification, protocol.Handoff}

// numbered returns a good envelope from alice to bob.
func numbered(messageType protocol.Type, seq uint64) protocol.Envelope {
	e := protocol.Envelope{
		Method: messageType.Method(), Headers: alice.Headers(messageType, now),
		To: bob.ID(), First: stream.Message(seq), Body: []byte("body"),
	}
	switch messageType {
	case protocol.Request, protocol.Handoff:
		e.ID = e.First
	case protocol.Response:
		e.ID = protocol.NameStream(bob.ID(), alice.ID(), protocol.Ordinary, salt).Message(7)
	case protocol.Notification:
	}
	return e
}

func unnumbered(method string) protocol.Envelope {
	return protocol.Envelope{
		Method:  method,
		Headers: alice.Headers(protocol.Notification, now),
		To:      bob.ID(),
		Body:    []byte("body"),
	}
}

func everyShape() []protocol.Envelope {
	shapes := []protocol.Envelope{unnumbered(protocol.MethodHandshake), unnumbered(protocol.MethodReceipt)}
	for _, messageType := range types {
		shapes = append(shapes, numbered(messageType, 17))
	}
	return shapes
}

func sign(e protocol.Envelope) []byte { return must(e.Sign(alice.SigningKey)) }

func open(wire []byte) (protocol.Envelope, error) {
	unverified, err := protocol.Parse(wire)
	if err != nil {
		return protocol.Envelope{}, err
	}
	return unverified.Verify()
}

func isCanonical(wire []byte) bool {
	value := jsontext.Value(bytes.Clone(wire))
	return value.Canonicalize() == nil && bytes.Equal(value, wire)
}

// Sign writes fields in order and never sorts them, so this is what ties it to RFC 8785.
func TestSignedEnvelopesAreCanonicalAndOpen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := numbered(rapid.SampledFrom(types).Draw(t, "type"), rapid.Uint64Range(1, protocol.MaxSeq).Draw(t, "seq"))
		if rapid.Bool().Draw(t, "unnumbered") {
			e = unnumbered(
				rapid.SampledFrom([]string{protocol.MethodHandshake, protocol.MethodReceipt}).Draw(t, "method"),
			)
		}
		e.Body = rapid.SliceOfN(rapid.Byte(), 1, 200).Draw(t, "body")
		e.Headers.Time = protocol.Time(rapid.Int64Range(1, 1<<47).Draw(t, "time"))
		e.Headers.Layers = layerSet(rapid.IntRange(1, 15).Draw(t, "layers"))
		e.Headers.Version = rapid.StringMatching(`1\.[0-9]{1,4}`).Draw(t, "version")

		wire := sign(e)
		if !isCanonical(wire) {
			t.Fatalf("not canonical: %s", wire)
		}
		if got, err := open(wire); err != nil || !reflect.DeepEqual(got, e) {
			t.Fatalf("opened %+v, %v; want %+v", got, err, e)
		}
	})
}

func TestForgedEnvelopeIsRefused(t *testing.T) {
	for _, e := range everyShape() {
		unverified := must(protocol.Parse(must(e.Sign(bob.SigningKey))))
		if sender, method := unverified.Claims(); sender != alice.ID() || method != e.Method {
			t.Errorf("claims %s and %q, want alice and %q", sender, method, e.Method)
		}
		if _, err := unverified.Verify(); err == nil {
			t.Errorf("bob signed %q in alice's name", e.Method)
		}
	}
}

func TestEnvelopeAlteredOrCutAtAnyByteIsRefused(t *testing.T) {
	for _, e := range everyShape() {
		wire := sign(e)
		for i := range wire {
			for _, flip := range []byte{0x01, 0x20} { // a neighbouring character, and the other letter case
				altered := bytes.Clone(wire)
				altered[i] ^= flip
				if _, err := open(altered); err == nil {
					t.Errorf("accepted with byte %d altered: %s", i, altered)
				}
			}
			if _, err := open(wire[:i]); err == nil {
				t.Errorf("accepted the first %d bytes of %s", i, wire)
			}
		}
	}
}

func TestParseRefusesOtherSpellings(t *testing.T) {
	wire := string(sign(numbered(protocol.Request, 17)))
	id := stream.Message(17).String()
	for _, test := range []struct{ name, pattern, replacement string }{
		{"leading space", `^`, ` `},
		{"trailing newline", `$`, "\n"},
		{"inner space", `"seq":`, `"seq": `},
		{"byte order mark", `^`, "\ufeff"},
		{"second value", `$`, `{}`},
		{"batch", `^(.*)$`, `[$1]`},
		{"members out of order", `("id":"[^"]*"),("jsonrpc":"2.0")`, `$2,$1`},
		{"signature last", `,("signature":"[^"]*")(.*)}}$`, `$2,$1}}`},
		{"repeated member", `"seq":17`, `"seq":17,"seq":17`},
		{"null member", `}$`, `,"result":null}`},
		{"params and result", `"params":(.*)}$`, `"params":$1,"result":$1}`},
		{"result in a request", `"params"`, `"result"`},
		{"escaped name", `"seq"`, `"\u0073eq"`},
		{"escaped value", `"2.0"`, `"\u0032.0"`},
		{"fraction", `"seq":17`, `"seq":17.0`},
		{"exponent", `"seq":17`, `"seq":1.7e1`},
		{"quoted number", `"seq":17`, `"seq":"17"`},
		{"seq that wraps round to 17", `"seq":17`, `"seq":281474976710673`},
		{"negative zero", `\[0,`, `[-0,`},
		{"padded base64", `"Ym9keQ"`, `"Ym9keQ=="`},
		{"spare base64 bits", `"Ym9keQ"`, `"Ym9keR"`},
		{"newline in base64", `"Ym9keQ"`, `"Ym9k\neQ"`},
		{"upper-case agent-id", alice.ID().String(), strings.ToUpper(alice.ID().String())},
		{"upper-case uuid", id, strings.ToUpper(id)},
		{"uuid as a urn", id, "urn:uuid:" + id},
		{"time with an offset", `\.000Z`, `.000+00:00`},
		{"time without decimals", `\.000Z`, `Z`},
		{"time in microseconds", `\.000Z`, `.000000Z`},
		{"other jsonrpc", `"2.0"`, `"1.0"`},
		{"too deep", `\[0,1,2,3\]`, strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000)},
		{"unsigned", `"signature":"[^"]*",`, ``},
		{"empty signature", `"signature":"[^"]*"`, `"signature":""`},
		{"short signature", `"signature":"....`, `"signature":"`},
	} {
		t.Run(test.name, func(t *testing.T) {
			// Were the pattern to miss, the good envelope would be accepted and fail the test.
			changed := regexp.MustCompile(test.pattern).ReplaceAllString(wire, test.replacement)
			if _, err := protocol.Parse([]byte(changed)); err == nil {
				t.Errorf("accepted %.1000s", changed)
			}
		})
	}
}

type object = map[string]any

// resigned returns a request that edit has changed, canonical and rightly
// signed, as another implementation might make it.
func resigned(edit func(frame, params, headers object)) []byte {
	var frame object
	if err := json.Unmarshal(sign(numbered(protocol.Request, 17)), &frame); err != nil {
		panic(err)
	}
	params := frame["params"].(object)
	delete(params, "signature")
	edit(frame, params, params["headers"].(object))
	params["signature"] = protocol.Bytes(ed25519.Sign(alice.SigningKey, must(protocol.Canonical(frame))))
	return must(protocol.Canonical(frame))
}

func TestParseRefusesWrongShapes(t *testing.T) {
	if _, err := open(resigned(func(_, _, _ object) {})); err != nil {
		t.Fatalf("without an edit: %v", err)
	}
	edits := map[string]func(frame, params, headers object){
		"unknown member":      func(f, _, _ object) { f["extra"] = 1 },
		"unknown param":       func(_, p, _ object) { p["extra"] = 1 },
		"unknown header":      func(_, _, h object) { h["extra"] = 1 },
		"unknown type":        func(f, _, h object) { f["method"], h["message-type"] = "agent.order", "order" },
		"next major version":  func(_, _, h object) { h["protocol-version"] = "2.0" },
		"no layers":           func(_, _, h object) { h["skill-layers-loaded"] = []int{} },
		"layer 4":             func(_, _, h object) { h["skill-layers-loaded"] = []int{1, 4} },
		"layers out of order": func(_, _, h object) { h["skill-layers-loaded"] = []int{1, 0} },
		"repeated layer":      func(_, _, h object) { h["skill-layers-loaded"] = []int{1, 1} },
		"another's method":    func(f, _, _ object) { f["method"] = "agent.handoff" },
		"another's id":        func(f, _, _ object) { f["id"] = stream.Message(18) },
		"seq 0":               func(f, p, _ object) { f["id"] = stream.Message(0); delete(p, "seq") },
		"receipt as a request": func(f, p, _ object) {
			f["method"] = protocol.MethodReceipt
			delete(f, "id")
			delete(p, "seq")
			delete(p, "stream")
		},
		"numbered receipt": func(f, _, h object) {
			f["method"], h["message-type"] = protocol.MethodReceipt, "notification"
			delete(f, "id")
		},
		"notification with id": func(f, _, h object) { f["method"], h["message-type"] = "agent.notification", "notification" },
		"response in params":   func(f, _, h object) { h["message-type"] = "response"; delete(f, "method") },
	}
	for _, name := range []string{
		"agent-id", "principal-id", "timestamp", "message-type", "protocol-version", "skill-layers-loaded",
		"id", "jsonrpc", "method", "params", "body", "headers", "seq", "stream", "to",
	} {
		edits["no "+name] = func(f, p, h object) { delete(f, name); delete(p, name); delete(h, name) }
	}
	for name, edit := range edits {
		if _, err := protocol.Parse(resigned(edit)); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestEnvelopeSizeLimit(t *testing.T) {
	// Base64 cannot have every length, so the digits of seq make up the rest.
	sized := func(size int) []byte {
		for seq := uint64(1); ; seq *= 10 {
			e := numbered(protocol.Notification, seq)
			e.Body = nil
			if room := size - len(sign(e)); room%4 == 0 {
				e.Body = make([]byte, room/4*3)
				return sign(e)
			}
		}
	}
	if _, err := open(sized(protocol.MaxEnvelope)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := protocol.Parse(sized(protocol.MaxEnvelope + 1)); err == nil {
		t.Error("accepted one byte over the limit")
	}
}

func FuzzParse(f *testing.F) {
	for _, e := range everyShape() {
		f.Add(sign(e))
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		unverified, err := protocol.Parse(wire)
		if err != nil {
			return
		}
		if !isCanonical(wire) {
			t.Fatalf("accepted, but not canonical: %s", wire)
		}
		if e, err := unverified.Verify(); err == nil && e.Headers.Agent == alice.ID() && !bytes.Equal(sign(e), wire) {
			t.Fatalf("verified, but not what alice signs: %s", wire)
		}
	})
}
