package daemon_test

import (
	"testing"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/daemon"
	"agentd/internal/edge/config"
	"agentd/protocol"
)

func TestALogVerifiesBetweenARotationAndTheRestart(t *testing.T) {
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	const passphrase = "correct horse battery"
	w, principal := config.Workspace(t.TempDir()), identity.NewPrincipal("Alice", identity.NewSeed())
	locked, _, err := principal.Lock(passphrase, identity.Cost{Passes: 1, MemoryKiB: 64, Lanes: 1})
	check(locked, err)
	check(daemon.Create(w, principal, locked, "ada", protocol.Layers{0, 1}))
	d, err := daemon.Start(w, daemon.Options{Brief: true})
	check(d, err)
	conn := d.Connect()
	check(client.Unlock.Call(t.Context(), conn, client.UnlockRequest{Passphrase: passphrase}))
	check(client.Rotate.Call(t.Context(), conn, client.None{}))
	check(nil, conn.Close())
	check(nil, d.Close())
	check(daemon.Verify(t.Context(), w))
}
