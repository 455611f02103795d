package protocol_test

import (
	"testing"
	"time"

	"agentd/identity"
	"agentd/internal/testkit/ruletest"
	"agentd/protocol"
)

var (
	now   = protocol.At(time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC))
	alice = must(
		identity.NewPrincipal(
			"Alice",
			identity.Seed{1},
		).Appoint(
			"ada",
			protocol.Layers{0, 1, 2, 3},
			identity.Seed{2},
			now,
		),
	)
	bob = must(
		identity.NewPrincipal(
			"Bob",
			identity.Seed{3},
		).Appoint(
			"babbage",
			protocol.Layers{0, 1, 2},
			identity.Seed{4},
			now,
		),
	)
	linkKey = protocol.LinkKey{5}
	salt    = []byte("sixteen byte str")
	stream  = protocol.NameStream(alice.ID(), bob.ID(), protocol.Ordinary, salt)
)

func TestMain(m *testing.M) { ruletest.Main(m) }

func must[T any](value T, err error) T { return ruletest.Must(value, err) }
