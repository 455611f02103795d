package protocol_test

import (
	"crypto/ed25519"
	"fmt"
	"log"
	"time"

	"agentd/protocol"
)

func Example() {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	from, to := protocol.IDOf(key), protocol.ID{1}
	link := protocol.LinkKey{2} // from a handshake

	wire, err := protocol.Envelope{
		Method: protocol.MethodReceipt,
		Headers: protocol.Headers{
			Agent: from, Principal: protocol.ID{3}, Layers: protocol.Layers{0, 1},
			Type: protocol.Notification, Version: protocol.Version, Time: protocol.At(time.Now()),
		},
		To:   to,
		Body: link.Encrypt(from, to, protocol.Stop, []byte(`{"lane":"ordinary","greeting":true}`)),
	}.Sign(key)
	if err != nil {
		log.Fatal(err)
	}

	// The receiver checks the shape, then the signature, and only then decrypts.
	unverified, err := protocol.Parse(wire)
	if err != nil {
		log.Fatal(err)
	}
	envelope, err := unverified.Verify()
	if err != nil {
		log.Fatal(err)
	}
	payload, _, err := link.Decrypt(envelope, protocol.Stop)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s from %s: %s\n", envelope.Method, envelope.Headers.Agent.Short(), payload)
	// Output: agent.receipt from hnvcppgo: {"lane":"ordinary","greeting":true}
}
