package handshake_test

import (
	"fmt"
	"log"

	"agentd/handshake"
	"agentd/protocol"
)

// Alice pairs with Bob, whose invite holds secret. Both are an [identity.Agent].
func Example() {
	offer := handshake.Offer{Capability: handshake.Capability{
		Versions: []string{protocol.Version}, Layers: protocol.Layers{0, 1, 2, 3}, TopLevel: protocol.LevelFiduciary,
	}}
	initiator, err := handshake.Start(alice, bob.ID(), secret)
	if err != nil {
		log.Fatal(err)
	}
	announcement, err := handshake.ReadAnnounce(alice.ID(), initiator.Sent)
	if err != nil || !announcement.Proves(secret) {
		log.Fatal("not invited")
	}
	responder, err := announcement.Accept(bob, secret)

	// A daemon stores each session before it sends the step in it.
	for err == nil && !initiator.Done() {
		if initiator, err = initiator.Receive(alice, offer, responder.Sent); err == nil && !responder.Done() {
			responder, err = responder.Receive(bob, offer, initiator.Sent)
		}
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("level:", initiator.Level(), "same key:", initiator.LinkKey == responder.LinkKey)
	// Output: level: 2 same key: true
}
