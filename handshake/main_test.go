package handshake_test

import (
	"flag"
	"os"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/handshake"
	"agentd/identity"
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

var update = flag.Bool("update", false, "write new vectors to testdata")

// golden returns the vectors in a file, which -update first fills from generate.
func golden[T any](t *testing.T, path string, generate func() T) (vectors T) {
	t.Helper()
	if *update {
		encoded := must(json.Marshal(generate(), json.Deterministic(true), jsontext.WithIndent("  ")))
		if err := os.WriteFile(path, append(encoded, '\n'), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := json.Unmarshal(must(os.ReadFile(path)), &vectors, json.RejectUnknownMembers(true)); err != nil {
		t.Fatal(err)
	}
	return vectors
}
