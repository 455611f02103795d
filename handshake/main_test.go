package handshake_test

import (
	"testing"
	"time"

	"agentd/handshake"
	"agentd/identity"
	"agentd/internal/testkit/ruletest"
	"agentd/protocol"
)

var (
	now       = protocol.At(time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC))
	allLayers = protocol.Layers{0, 1, 2, 3}
	alice     = newAgent("alice", 1, allLayers)
	bob       = newAgent("bob", 3, allLayers)
	carol     = newAgent("carol", 5, allLayers)
	secret    = handshake.Secret([]byte("sixteen byte key"))
)

func newAgent(name string, seed byte, layers protocol.Layers) *identity.Agent {
	return must(identity.NewPrincipal(name, identity.Seed{seed}).Appoint(name, layers, identity.Seed{seed + 1}, now))
}

func TestMain(m *testing.M) { ruletest.Main(m) }

func must[T any](value T, err error) T { return ruletest.Must(value, err) }
