package mailbox_test

import (
	"net/url"
	"reflect"
	"strings"
	"testing"

	"agentd/internal/edge/config"
	"agentd/internal/edge/transport/mailbox"
	"agentd/protocol"
)

// FuzzParseCode also puts the input behind a right checksum, which it would never find by itself.
func FuzzParseCode(f *testing.F) {
	code := mailbox.Code{
		Pin:       make([]byte, 32),
		Secret:    make([]byte, mailbox.SecretSize),
		Addresses: []string{"127.0.0.1:4652", "[::1]:1"},
	}
	whole := code.String()
	for _, seed := range []string{whole, "Try " + strings.ToUpper(whole), whole[:60], "agenthub-", "", "a:1,b:2", "user:secret@a:1", "a:1/b", "[:::]:1", "a:99999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, text := range []string{text, mailbox.Code{Pin: code.Pin, Secret: code.Secret, Addresses: []string{text}}.String()} {
			parsed, err := mailbox.ParseCode(text)
			if err != nil {
				if protocol.CodeOf(err) != protocol.Invalid {
					t.Fatalf("the error is %v", err)
				}
				continue
			}
			if again, err := mailbox.ParseCode(parsed.String()); err != nil || !reflect.DeepEqual(again, parsed) {
				t.Fatalf("%+v came back as %+v (%v)", parsed, again, err)
			}
			for _, address := range parsed.Addresses {
				if u, err := url.Parse("tls://" + address); err != nil || u.Host != address {
					t.Fatalf("%q is not a host and a port (%v)", address, err)
				}
			}
		}
	})
}

func TestShownURLsHoldNoSecret(t *testing.T) {
	for given, want := range map[string]string{
		"nats://a:4222":                          "nats://a:4222",
		"nats://secret@a:4222":                   "nats://a:4222",
		"user:secret@a:4222":                     "a:4222",
		"tls://user:se@c/r//et@a:1":              "tls://a:1",
		"tls://user:sec,ret@a:1":                 "tls://a:1",
		"tls://u:secret@a:1, tls://u:secret@b:2": "tls://a:1, tls://b:2",
		"tls://a:1,tls://secret@b:2":             "tls://a:1,tls://b:2",
	} {
		if got := (mailbox.Server{NATS: config.NATS{URL: given}}).Shown(); got != want {
			t.Errorf("%s is shown as %s, want %s", given, got, want)
		}
	}
}
