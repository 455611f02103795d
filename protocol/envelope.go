package protocol

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
)

// Version is the protocol version that this package speaks.
const Version = "1.0"

// compatibleVersion matches the versions whose envelopes we can read.
var compatibleVersion = regexp.MustCompile(`^1\.[0-9]{1,4}$`)

// A Type is the JSON-RPC role of an envelope.
type Type string

// The message types.
const (
	Request      Type = "request"
	Response     Type = "response"
	Notification Type = "notification"
	Handoff      Type = "handoff"
)

// Method returns the JSON-RPC method of a numbered message of type t. A
// response has none.
func (t Type) Method() string {
	if t == Response {
		return ""
	}
	return "agent." + string(t)
}

// The methods of the two notifications that carry no number.
const (
	MethodHandshake = "agent.handshake"
	MethodReceipt   = "agent.receipt"
)

// Headers are the six fields that identify every envelope. Like the fields of
// the other wire structs, they are declared in canonical order.
type Headers struct {
	Agent     ID     `json:"agent-id"`
	Type      Type   `json:"message-type"`
	Principal ID     `json:"principal-id"`
	Version   string `json:"protocol-version"`
	Layers    Layers `json:"skill-layers-loaded"`
	Time      Time   `json:"timestamp"`
}

// An Envelope is one signed frame between two agents.
type Envelope struct {
	// ID is the message's own id in a request or handoff, and that of the
	// message answered in a response. A notification has none.
	ID      MessageID
	Method  string
	Headers Headers
	To      ID
	// Key is what signed it, if that is no longer the key that is its agent's id.
	// Only the agent's card can say whether it is the right one.
	Key ID
	// First is the id of the first message in the body. It is zero in a
	// handshake step and in a receipt.
	First MessageID
	Body  []byte
}

type frame struct {
	ID      MessageID `json:"id,omitzero"`
	JSONRPC string    `json:"jsonrpc"`
	Method  string    `json:"method,omitzero"`
	Params  *params   `json:"params,omitzero"`
	Result  *params   `json:"result,omitzero"`
}

type params struct {
	Body      Bytes   `json:"body"`
	Headers   Headers `json:"headers"`
	Key       ID      `json:"key,omitzero"`
	Seq       uint64  `json:"seq,omitzero"`
	Signature Bytes   `json:"signature,omitzero"`
	Stream    Stream  `json:"stream,omitzero"`
	To        ID      `json:"to"`
}

// Sign returns e's wire form, signed by key.
func (e Envelope) Sign(key ed25519.PrivateKey) ([]byte, error) {
	unsigned, err := e.unsigned()
	if err != nil {
		return nil, err
	}
	return e.attach(unsigned, ed25519.Sign(key, unsigned)), nil
}

// unsigned returns the RFC 8785 form of e. Every value in a frame is an ASCII
// string or a small integer, so encoding the fields in order is all it takes.
func (e Envelope) unsigned() ([]byte, error) {
	p := &params{Body: e.Body, Headers: e.Headers, Key: e.Key, Seq: e.First.Seq(), Stream: e.First.Stream(), To: e.To}
	f := frame{ID: e.ID, JSONRPC: "2.0", Method: e.Method, Params: p}
	if e.Headers.Type == Response {
		f.Params, f.Result = nil, p
	}
	return json.Marshal(&f)
}

// attach puts the signature in its place in the canonical order, which spares
// encoding a large body twice.
func (e Envelope) attach(unsigned, signature []byte) []byte {
	next := `"stream":`
	if e.First.Stream().IsZero() {
		next = `"to":`
	}
	at := bytes.LastIndex(unsigned, []byte(next))
	member := `"signature":"` + base64.RawURLEncoding.EncodeToString(signature) + `",`
	return slices.Concat(unsigned[:at], []byte(member), unsigned[at:])
}

// Unverified is a well-formed envelope whose signature has not been checked.
type Unverified struct {
	envelope  Envelope
	unsigned  []byte
	signature []byte
}

// Parse checks the size and shape of a frame, and that it is canonical.
func Parse(wire []byte) (Unverified, error) {
	if len(wire) > MaxEnvelope {
		return Unverified{}, fmt.Errorf("the envelope has %d bytes, over the limit of %d", len(wire), MaxEnvelope)
	}
	var f frame
	if err := json.Unmarshal(wire, &f, json.RejectUnknownMembers(true)); err != nil {
		return Unverified{}, fmt.Errorf("not an envelope: %w", err)
	}
	p := f.Params
	if p == nil {
		p = f.Result
	}
	if p == nil {
		return Unverified{}, errors.New("the envelope has neither params nor result")
	}
	if len(p.Signature) != ed25519.SignatureSize {
		return Unverified{}, errors.New("the envelope is not signed")
	}
	e := Envelope{
		ID:      f.ID,
		Method:  f.Method,
		Headers: p.Headers,
		To:      p.To,
		Key:     p.Key,
		First:   p.Stream.Message(p.Seq),
		Body:    p.Body,
	}
	if err := errors.Join(e.Headers.validate(), e.validate()); err != nil {
		return Unverified{}, err
	}
	unsigned, err := e.unsigned()
	if err != nil {
		return Unverified{}, err
	}
	if !bytes.Equal(e.attach(unsigned, p.Signature), wire) {
		return Unverified{}, errors.New("the envelope is not in canonical form")
	}
	return Unverified{e, unsigned, p.Signature}, nil
}

// Claims returns who the envelope says it is from, and its method: enough to
// decide whether checking the signature is worth the time.
func (u Unverified) Claims() (sender ID, method string) {
	return u.envelope.Headers.Agent, u.envelope.Method
}

// Signer returns the key that e says has signed it.
func (e Envelope) Signer() ID { return cmp.Or(e.Key, e.Headers.Agent) }

// Verify returns the envelope if its [Envelope.Signer] has signed it.
func (u Unverified) Verify() (Envelope, error) {
	if !u.envelope.Signer().Signed(u.unsigned, u.signature) {
		return Envelope{}, errors.New("the envelope's signature is wrong")
	}
	return u.envelope, nil
}

func (h Headers) validate() error {
	switch {
	case h.Agent.IsZero(), h.Principal.IsZero(), h.Time == 0, h.Type == "", h.Version == "", h.Layers == nil:
		return errors.New("the envelope lacks a header")
	case !slices.Contains([]Type{Request, Response, Notification, Handoff}, h.Type):
		return errors.New("the envelope's message-type is unknown")
	case !compatibleVersion.MatchString(h.Version):
		return errors.New("the envelope's protocol-version is not 1.x")
	}
	return h.Layers.Validate()
}

func (e Envelope) validate() error {
	var ok bool
	numbered := e.Method == e.Headers.Type.Method() && e.First.Seq() > 0 && !e.First.Stream().IsZero()
	switch {
	case e.Method == MethodHandshake, e.Method == MethodReceipt:
		ok = e.Headers.Type == Notification && e.ID.IsZero() && e.First.IsZero()
	case e.Headers.Type == Notification:
		ok = numbered && e.ID.IsZero()
	case e.Headers.Type == Response:
		ok = numbered && !e.ID.IsZero()
	default:
		ok = numbered && e.ID == e.First
	}
	if !ok {
		return errors.New("the envelope's method, id, stream and seq do not fit its message-type")
	}
	return nil
}
