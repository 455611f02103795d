// Package identity holds keys and what they sign.
//
// A [Principal] is a person's key. It rests in a [Locked] file and signs
// [Document] values, among them the [Card] that makes an [Agent] theirs.
package identity

import (
	"crypto/ed25519"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/protocol"
)

// A Document is a statement that anyone can check from its signer's id. The
// signature is over the RFC 8785 form of the document without it.
type Document struct {
	Type   string         `json:"type"`
	Signer protocol.ID    `json:"signer"`
	Time   protocol.Time  `json:"time"`
	Body   jsontext.Value `json:"body"`
	// Under is the [Delegation] by which an agent signs for its principal.
	Under     *Document      `json:"under,omitzero"`
	Signature protocol.Bytes `json:"signature,omitzero"`
}

func sign(key ed25519.PrivateKey, docType string, now protocol.Time, body any) (Document, error) {
	return signUnder(key, nil, docType, now, body)
}

func signUnder(key ed25519.PrivateKey, under *Document, docType string, now protocol.Time, body any) (Document, error) {
	encoded, err := protocol.Canonical(body)
	if err != nil {
		return Document{}, fmt.Errorf("encoding a %s document: %w", docType, err)
	}
	d := Document{Type: docType, Signer: protocol.IDOf(key), Time: now, Body: encoded, Under: under}
	unsigned, err := protocol.Canonical(d)
	if err != nil {
		return Document{}, err
	}
	d.Signature = ed25519.Sign(key, unsigned)
	return d, nil
}

// Verify checks that signer has signed d.
func (d Document) Verify(signer protocol.ID) error {
	signature := d.Signature
	d.Signature = nil
	unsigned, err := protocol.Canonical(d)
	if err != nil {
		return err
	}
	if d.Signer != signer || !signer.Signed(unsigned, signature) {
		return fmt.Errorf("the %.32q document is not signed by %s", d.Type, signer.Short())
	}
	return nil
}

// Open returns the body of d, if it is of docType and signer has signed it.
func Open[T any](d Document, docType string, signer protocol.ID) (T, error) {
	var body T
	if d.Type != docType {
		return body, fmt.Errorf("the document is not a %s", docType)
	}
	if err := d.Verify(signer); err != nil {
		return body, err
	}
	err := json.Unmarshal(d.Body, &body)
	return body, err
}
