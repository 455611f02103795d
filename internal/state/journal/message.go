package journal

import (
	"errors"
	"time"

	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/transcripts"
)

// ErasedText stands in for words that have been erased.
const ErasedText = "(This has been erased.)"

// ErrErased is the error for a message whose content is gone for good reason.
var ErrErased = errors.New("its content has been erased")

var storedContext = []byte("agentd/1 stored message")

// Lock encrypts a message that will be sealed, for its sender to store. It uses the daemon's key, so that
// no file has it in the clear and the daemon can still send it unattended.
func (j *Journal) Lock(m protocol.Message) (protocol.Message, error) {
	return m.Seal(
		func(content []byte) ([]byte, error) { return j.self.StorageKey.Encrypt(content, storedContext), nil },
	)
}

// StorageKey returns the key under which the daemon keeps what no file may hold in the clear.
func (j *Journal) StorageKey() protocol.Keys { return j.self.StorageKey }

// Message returns the entry at index and the message that it records, unsealed.
// It is for the caller to decide who may see what was sealed.
func (j *Journal) Message(tx *store.Tx, index uint64) (transcripts.Entry, protocol.Message, error) {
	entry, err := At(tx, index).Entry()
	if err != nil {
		return entry, protocol.Message{}, err
	}
	// A message whose time is up is hidden, even if the disk is too full to erase it.
	due := entry.Event == transcripts.Received && entry.Tier >= protocol.TierAuthorized &&
		protocol.At(time.Now()) >= entry.Time.Add(protocol.SecretLife)
	if _, erased := erasure(tx, index); erased || due {
		return entry, protocol.Message{}, ErrErased
	}
	m, err := protocol.ParseMessage(Intact(tx, index))
	if err == nil && m.IsSealed() {
		m, err = m.Unseal(func(sealed []byte) ([]byte, error) {
			if entry.Event == transcripts.Sent {
				return j.self.StorageKey.Decrypt(sealed, storedContext)
			}
			return j.self.Unseal(protocol.SealContext(entry.Peer, j.self.ID(), entry.Message), sealed)
		})
	}
	if err != nil {
		return entry, protocol.Message{}, damaged(index)
	}
	return entry, m, nil
}

// Erase removes the content and evidence of the entry at index. In their
// place it leaves the index of the entry that says so.
func (j *Journal) Erase(tx *store.Tx, index uint64, why string) {
	if _, erased := erasure(tx, index); erased {
		return
	}
	entry, _ := At(tx, index).Entry() // a damaged entry is no reason to keep its content
	by := j.Append(tx,
		transcripts.Entry{Event: transcripts.Erased, Peer: entry.Peer, Message: entry.Message, Erases: &index},
		[]byte(why))
	tx.Put(contents, store.Number(index), store.Number(by))
	tx.Delete(evidence, store.Number(index))
}

// erasure returns the index of the entry that erased the one at index. Salted
// content is never as short as a number.
func erasure(tx *store.Tx, index uint64) (by uint64, erased bool) {
	stored := tx.Get(contents, store.Number(index))
	return store.ParseNumber(stored), len(stored) == len(store.Number(0))
}
