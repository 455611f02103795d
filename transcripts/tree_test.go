package transcripts_test

import (
	"bytes"
	"crypto/sha256"
	"testing"

	"golang.org/x/mod/sumdb/tlog"
	"pgregory.net/rapid"

	"agentd/transcripts"
)

func TestTreeAgreesWithTlog(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var stored []tlog.Hash
		reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
			for _, index := range indexes {
				hashes = append(hashes, stored[index])
			}
			return hashes, nil
		})
		var tree transcripts.Tree
		size := rapid.Int64Range(1, 140).Draw(t, "size")
		restart := rapid.Int64Range(0, size-1).Draw(t, "restart")
		for n := range size {
			if n == restart { // a daemon goes on from its signed head alone
				tree = must(must(tree.Sign(ada, now)).Open(ada.ID()))
			}
			leaf := rapid.SliceOf(rapid.Byte()).Draw(t, "leaf")
			var want, got []byte
			for _, hash := range must(tlog.StoredHashes(n, leaf, reader)) {
				stored, want = append(stored, hash), append(want, hash[:]...)
			}
			wantSize := transcripts.HashesSize(tree.Size())
			if tree, got = tree.Append(leaf); !bytes.Equal(got, want) || len(got) != wantSize {
				t.Fatalf("leaf %d has the hashes %x, want the %d bytes %x", n, got, wantSize, want)
			}
			if root := must(tlog.TreeHash(n+1, reader)); tree.Root() != root {
				t.Fatalf("the root of %d leaves is %s, want %s", n+1, tree.Root(), root)
			}
		}
	})
}

func TestEmptyTreeHasTheRootOfRFC6962(t *testing.T) {
	if root := (transcripts.Tree{}).Root(); root != sha256.Sum256(nil) {
		t.Errorf("got %s", root)
	}
}

func TestChangedHeadDoesNotOpen(t *testing.T) {
	for name, edit := range map[string]func(*transcripts.Head){
		"changed edge": func(h *transcripts.Head) { h.Edge[0]++ },
		"short edge":   func(h *transcripts.Head) { h.Edge = h.Edge[1:] },
		"no edge":      func(h *transcripts.Head) { h.Edge = nil },
		"changed time": func(h *transcripts.Head) { h.Checkpoint.Time++ },
		"other signer": func(h *transcripts.Head) { h.Checkpoint = must(alice.Sign("checkpoint", now, h.Checkpoint.Body)) },
	} {
		head := sampleLog().head()
		edit(&head)
		if _, err := transcripts.NewVerifier(ada.Card, head); err == nil {
			t.Errorf("%s: opened", name)
		}
	}
}
