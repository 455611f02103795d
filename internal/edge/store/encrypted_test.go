package store_test

import (
	"path/filepath"
	"slices"
	"testing"

	"agentd/internal/edge/store"
	"agentd/protocol"
)

func inNewStore(t *testing.T, test func(tx *store.Tx)) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "store")
	if err := store.Create(path); err != nil {
		t.Fatal(err)
	}
	db, err := store.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := db.Update(func(tx *store.Tx) error { test(tx); return nil }); err != nil {
		t.Fatal(err)
	}
}

func TestAnEncryptedRowIsReadOnlyWhereItWasPut(t *testing.T) {
	inNewStore(t, func(tx *store.Tx) {
		rows := store.NewEncrypted[string]("notes", "note", protocol.Keys{{1}})
		here, there := []byte("here"), []byte("there")
		rows.BoundTo([]byte("bob")).Put(tx, here, "words")
		tx.Put(rows.Table(), there, slices.Clone(tx.Get(rows.Table(), here)))

		if got, err := rows.BoundTo([]byte("bob")).Read(tx, here); got != "words" {
			t.Errorf("the row is %q: %v", got, err)
		}
		if _, err := rows.BoundTo([]byte("bob")).Read(tx, there); err == nil {
			t.Error("a row that was moved can be read")
		}
		if _, err := rows.BoundTo([]byte("eve")).Read(tx, here); err == nil {
			t.Error("a row can be read as another's")
		}
	})
}

func TestAnEraserGoesThroughEveryPageAndPastDamage(t *testing.T) {
	inNewStore(t, func(tx *store.Tx) {
		const count = 300
		rows := store.NewEncrypted[string]("notes", "note", protocol.Keys{{1}})
		for i := range uint64(count) {
			rows.Put(tx, store.Number(i), "words")
		}
		tx.Put(rows.Table(), store.Number(7), []byte("damaged"))
		erase := store.EraseEach(rows, func(*store.Tx, store.Scope, []byte, string) (string, store.Verdict) {
			return "", store.Erased
		})
		var erased, kept, pages int
		for from := []byte{}; from != nil; pages++ {
			done := erase(tx, store.Scope{}, from)
			erased, kept, from = erased+done.Erased, kept+done.Kept, done.Next
		}
		last, _ := rows.Get(tx, store.Number(count-1))
		if erased != count-1 || kept != 1 || pages < 2 || last != "" {
			t.Errorf("it erased %d and kept %d in %d pages, and the last row is %q", erased, kept, pages, last)
		}
	})
}
