package transcripts_test

import (
	"testing"

	"agentd/identity"
	"agentd/internal/testkit/ruletest"
	"agentd/protocol"
)

const now protocol.Time = 1_800_000_000_000

var (
	alice = identity.NewPrincipal("Alice", identity.Seed{1})
	ada   = must(alice.Appoint("ada", protocol.Layers{0, 1}, identity.Seed{2}, now))
)

func TestMain(m *testing.M) { ruletest.Main(m) }

func must[T any](value T, err error) T { return ruletest.Must(value, err) }
