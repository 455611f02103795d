package transcripts

import (
	"crypto/sha256"
	"errors"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"agentd/identity"
	"agentd/protocol"
)

// A Tree is the right edge of a Merkle tree: all that it takes to append a
// leaf or compute the root. It is immutable, and the zero Tree is empty.
type Tree struct {
	size uint64
	edge *subtree
}

// A subtree is complete. The list runs from the newest and smallest leftwards.
type subtree struct {
	hash tlog.Hash
	left *subtree
}

// Size returns the number of leaves.
func (t Tree) Size() uint64 { return t.size }

// HashesSize returns how many bytes of hashes [Tree.Append] yields for the
// leaf at index.
func HashesSize(index uint64) int { return tlog.HashSize * (1 + bits.TrailingZeros64(^index)) }

// Append returns the tree with one more leaf, and the hashes to store with it:
// the leaf's own, then that of each subtree which it completes.
func (t Tree) Append(leaf []byte) (Tree, []byte) {
	hash, left := tlog.RecordHash(leaf), t.edge
	hashes := append(make([]byte, 0, HashesSize(t.size)+len(leaf)), hash[:]...)
	for n := t.size; n&1 == 1; n >>= 1 {
		hash, left = tlog.NodeHash(left.hash, hash), left.left
		hashes = append(hashes, hash[:]...)
	}
	return Tree{t.size + 1, &subtree{hash, left}}, hashes
}

// Root returns the RFC 6962 root hash.
func (t Tree) Root() tlog.Hash {
	if t.edge == nil {
		return sha256.Sum256(nil)
	}
	root := t.edge.hash
	for s := t.edge.left; s != nil; s = s.left {
		root = tlog.NodeHash(s.hash, root)
	}
	return root
}

const checkpointType = "checkpoint"

// A Checkpoint is an agent's signed word on the size and root of its log.
type Checkpoint struct {
	Size uint64         `json:"size"`
	Root protocol.Bytes `json:"root"`
}

// A Head is a signed checkpoint with the edge of its tree. A log grows from
// its head and never from its stored entries, so appending to a log that was
// tampered with does not sign the damage.
type Head struct {
	Checkpoint identity.Document `json:"checkpoint"`
	Edge       protocol.Bytes    `json:"edge"`
}

// Sign returns t's head.
func (t Tree) Sign(agent *identity.Agent, now protocol.Time) (Head, error) {
	root := t.Root()
	signed, err := agent.Sign(checkpointType, now, Checkpoint{t.size, root[:]})
	head := Head{Checkpoint: signed}
	for s := t.edge; s != nil; s = s.left {
		head.Edge = append(head.Edge, s.hash[:]...)
	}
	return head, err
}

// Open returns the tree that agent signed.
func (h Head) Open(agent protocol.ID) (Tree, error) {
	checkpoint, err := identity.Open[Checkpoint](h.Checkpoint, checkpointType, agent)
	if err != nil {
		return Tree{}, err
	}
	t := Tree{size: checkpoint.Size}
	if len(h.Edge) == tlog.HashSize*bits.OnesCount64(t.size) {
		for end := len(h.Edge); end > 0; end -= tlog.HashSize {
			t.edge = &subtree{tlog.Hash(h.Edge[end-tlog.HashSize : end]), t.edge}
		}
		if root := t.Root(); slices.Equal(root[:], checkpoint.Root) {
			return t, nil
		}
	}
	return Tree{}, errors.New("the checkpoint does not match the hashes stored with it")
}
