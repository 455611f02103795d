package courier

import (
	"bytes"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"

	"golang.org/x/mod/sumdb/tlog"
)

// Peers are witnesses: each keeps our latest checkpoint, which it cannot read,
// and hands it back. One that our log does not extend shows that the log was
// cut or put back. Nothing else that a peer says can show that, since it halts the agent.

var (
	// witnessed maps a peer to the checkpoint that we keep for it.
	witnessed = store.Table{Name: "witnessed"}
	// generations holds the log's present generation, which is drawn anew after each restore or rollback,
	// and the earlier ones. A checkpoint of an earlier one is ignored, so that a witness cannot halt us
	// twice for one loss.
	generations       = store.Table{Name: "eras"}
	presentGeneration = []byte("present")

	checkpointContext = []byte("agentd/1 witnessed checkpoint")
	nothingKept       = protocol.Bytes{0}
)

const generationSize = 16

// witnesses is what a restart may forget.
type witnesses struct {
	mu         sync.Mutex
	generation [generationSize]byte
	// given is the size last given to each peer. One that has yet to hand back
	// what it keeps is absent, and is given nothing that would overwrite that.
	given map[protocol.ID]uint64
}

// checkpointFor returns what peer should keep. It is sealed afresh each time,
// so that the peer cannot tell whether the log has grown.
func (c *Courier) checkpointFor(peer protocol.ID) protocol.Bytes {
	w, tree := &c.witnesses, c.journal.Durable()
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, ok := w.given[peer]; !ok {
		return nil
	}
	w.given[peer] = tree.Size()
	root := tree.Root()
	return c.self.StorageKey.Encrypt(
		slices.Concat(w.generation[:], store.Number(tree.Size()), root[:]),
		checkpointContext,
	)
}

func keepCheckpoint(tx *store.Tx, peer protocol.ID, checkpoint []byte) {
	if len(checkpoint) > 0 && len(checkpoint) <= protocol.MaxCheckpoint &&
		!bytes.Equal(tx.Get(witnessed, peer[:]), checkpoint) {
		tx.Put(witnessed, peer[:], checkpoint)
	}
}

func keptFor(tx *store.Tx, peer protocol.ID) protocol.Bytes {
	if kept := tx.Get(witnessed, peer[:]); kept != nil {
		return bytes.Clone(kept)
	}
	return nothingKept
}

// hearWitness checks what peer has handed back.
func (c *Courier) hearWitness(peer protocol.ID, kept []byte) error {
	plain, err := c.self.StorageKey.Decrypt(kept, checkpointContext)
	lost := func(tx *store.Tx) (bool, error) {
		return err == nil && tx.Get(generations, plain[:generationSize]) == nil &&
			!journal.Extends(tx, store.ParseNumber(plain[:generationSize+8]), tlog.Hash(plain[generationSize+8:])), nil
	}
	if missing, err := store.Read(c.db, lost); err != nil {
		return err
	} else if missing {
		err := c.db.UpdateUrgent(func(tx *store.Tx) error {
			if still, _ := lost(tx); still {
				tx.Put(generations, plain[:generationSize], []byte{1})
				c.NewGeneration(tx)
				c.rolledBack(tx, peer)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	c.witnesses.mu.Lock()
	defer c.witnesses.mu.Unlock()
	if _, known := c.witnesses.given[peer]; !known {
		c.witnesses.given[peer] = 0
	}
	return nil
}

// OnRollback has fn run when a witness shows that entries of our log are missing. Call it before [Courier.Start].
func (c *Courier) OnRollback(fn func(tx *store.Tx, witness protocol.ID)) { c.rolledBack = fn }

// NewGeneration marks every loss of log entries so far as dealt with, so that no older checkpoint halts
// the agent again.
func (c *Courier) NewGeneration(tx *store.Tx) {
	var old, fresh [generationSize]byte
	copy(old[:], tx.Get(generations, presentGeneration))
	rand.Read(fresh[:])
	tx.Put(generations, old[:], []byte{1})
	tx.Put(generations, presentGeneration, fresh[:])
	tx.OnCommit(func() {
		c.witnesses.mu.Lock()
		defer c.witnesses.mu.Unlock()
		c.witnesses.generation = fresh
	})
}

// PushCheckpoints gives the peers that are there a checkpoint soon after an act or a
// stop, until ctx ends. Other entries wait for a message or a receipt to carry
// one, since a checkpoint that came by itself would tell when they were made.
func (c *Courier) PushCheckpoints(ctx context.Context) {
	for {
		changed := c.db.Changed()
		c.offerCheckpoints(false)
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

func (c *Courier) offerCheckpoints(evenIfAway bool) {
	c.witnesses.mu.Lock()
	given := maps.Clone(c.witnesses.given)
	c.witnesses.mu.Unlock()
	for peer, size := range given {
		if online, _ := c.links.Presence(peer); size < c.journal.Decided() && (online || evenIfAway) {
			c.started(route{peer, protocol.Stop}).update(func(w *window) { w.report = true })
		}
	}
}
