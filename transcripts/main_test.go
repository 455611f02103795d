package transcripts_test

import (
	"flag"
	"testing"

	"agentd/identity"
	"agentd/protocol"
)

const now protocol.Time = 1_800_000_000_000

var (
	alice = identity.NewPrincipal("Alice", identity.Seed{1})
	ada   = must(alice.Appoint("ada", protocol.Layers{0, 1}, identity.Seed{2}, now))
)

func TestMain(m *testing.M) {
	// Every run tries the same cases, unless -rapid.seed=0 asks for new ones.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// must unwraps a call that only sets a test up.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
