package protocol_test

import (
	"errors"
	"testing"

	"agentd/protocol"
)

// Only ErrOtherKey starts a handshake, so the two failures must stay apart.
func TestBodyIsBoundToKeyDirectionAndLane(t *testing.T) {
	var noKey protocol.LinkKey
	a, b, payload := alice.ID(), bob.ID(), []byte("payload")
	good := linkKey.Encrypt(a, b, protocol.Ordinary, payload)
	for _, test := range []struct {
		name     string
		key      protocol.LinkKey
		body     []byte
		otherKey bool
	}{
		{"another key", protocol.LinkKey{6}, good, true},
		{"the zero key, which stands for none", noKey, noKey.Encrypt(a, b, protocol.Ordinary, payload), true},
		{"another lane", linkKey, linkKey.Encrypt(a, b, protocol.Stop, payload), false},
		{"reflected", linkKey, linkKey.Encrypt(b, a, protocol.Ordinary, payload), false},
		{"cut short", linkKey, good[:len(good)-1], false},
		{"only the label", linkKey, good[:8], false},
	} {
		e := numbered(protocol.Notification, 1)
		e.Body = test.body
		_, _, err := test.key.Decrypt(e, protocol.Ordinary)
		if err == nil || errors.Is(err, protocol.ErrOtherKey) != test.otherKey {
			t.Errorf("%s: %v", test.name, err)
		}
	}
}

func TestAnEnvelopesKeyOpensNoOther(t *testing.T) {
	first, second := numbered(protocol.Notification, 1), numbered(protocol.Notification, 1)
	first.Body = linkKey.Encrypt(alice.ID(), bob.ID(), protocol.Ordinary, []byte("payload"))
	second.Body = linkKey.Encrypt(alice.ID(), bob.ID(), protocol.Ordinary, []byte("payload"))
	_, key, err := linkKey.Decrypt(first, protocol.Ordinary)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := first.Payload(key, protocol.Ordinary); err != nil {
		t.Error(err)
	}
	if _, err := second.Payload(key, protocol.Ordinary); err == nil {
		t.Error("one envelope's key opened another")
	}
}
