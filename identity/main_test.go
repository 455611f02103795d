package identity_test

import (
	"testing"
	"time"

	"agentd/identity"
	"agentd/internal/testkit/ruletest"
	"agentd/protocol"
)

var (
	now   = protocol.At(time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC))
	alice = identity.NewPrincipal("Alice", identity.Seed{1})
	bob   = identity.NewPrincipal("Bob", identity.Seed{3})
	ada   = must(alice.Appoint("ada", protocol.Layers{0, 1, 2, 3}, identity.Seed{2}, now))
)

func TestMain(m *testing.M) { ruletest.Main(m) }

func must[T any](value T, err error) T { return ruletest.Must(value, err) }
