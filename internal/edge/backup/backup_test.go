package backup

import (
	"bytes"
	"os"
	"testing"

	"agentd/identity"
	"agentd/internal/edge/config"
	"agentd/internal/edge/store"
)

// FuzzRead takes each input as far as a restore would, through both headers.
func FuzzRead(f *testing.F) {
	check := func(err error) {
		f.Helper()
		if err != nil {
			f.Fatal(err)
		}
	}
	const passphrase = "correct horse battery"
	cheap := identity.Cost{Passes: 1, MemoryKiB: 64, Lanes: 1}
	w, principal := config.Workspace(f.TempDir()), identity.NewPrincipal("Alice", identity.Seed{1})
	locked, _, err := principal.Lock(passphrase, cheap)
	check(err)
	check(os.WriteFile(w.AgentKey(), []byte("the key"), 0o600))
	check(store.Create(w.Store()))
	db, err := store.Open(w.Store())
	check(err)
	var whole bytes.Buffer
	check(Write(&whole, w, locked, db))
	check(db.Close())

	f.Add(whole.Bytes())
	f.Add(whole.Bytes()[:whole.Len()-1])
	f.Add([]byte(`{"agentd-backup":1}` + "\n"))
	f.Add([]byte(`{"agentd-backup":2}` + "\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := Read(bytes.NewReader(data))
		if cost := b.Principal.Cost; err != nil || cost.MemoryKiB > cheap.MemoryKiB && cost.MemoryKiB <= 1<<20 {
			return // a cost that is allowed, but slow
		}
		opened, err := b.Principal.Unlock(passphrase)
		if err != nil {
			return
		}
		to := config.Workspace(t.TempDir())
		err = b.Extract(opened, to)
		if key, _ := os.ReadFile(to.AgentKey()); err == nil && string(key) != "the key" {
			t.Errorf("an altered backup gave the key %q", key)
		} else if err != nil && bytes.Equal(data, whole.Bytes()) {
			t.Error(err)
		}
	})
}
