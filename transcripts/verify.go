package transcripts

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"agentd/identity"
	"agentd/protocol"
)

// A Record is all that is stored at one index of a log.
type Record struct {
	Index    uint64
	Hashes   []byte // from [Tree.Append]
	Leaf     []byte // the encoded [Entry]
	Content  Salted
	Evidence []byte // stored with the first entry that commits to it
	// Erasure stands in for Content and Evidence: the leaf of the later entry
	// that erased them.
	Erasure []byte
}

// A Verifier checks a log one record at a time, in constant memory.
type Verifier struct {
	principal protocol.ID
	agent     protocol.ID
	keys      []protocol.ID // all that the agent has signed with
	signed    Tree
	tree      Tree
	evidence  []byte // the digest of the last evidence seen
}

// NewVerifier starts checking the log of the agent on card against its head.
// Earlier are the cards that the agent had before its keys were replaced.
func NewVerifier(card identity.Card, head Head, earlier ...identity.Document) (*Verifier, error) {
	signed, err := head.Open(card.Signer())
	if err != nil {
		return nil, fmt.Errorf("the log's checkpoint was changed: %w", err)
	}
	v := &Verifier{principal: card.Principal, agent: card.Agent, keys: []protocol.ID{card.Signer()}, signed: signed}
	for _, document := range earlier {
		old, err := identity.OpenCard(document)
		if err != nil || old.Principal != card.Principal || old.Agent != card.Agent {
			return nil, errors.New("an earlier card of the agent was changed")
		}
		v.keys = append(v.keys, old.Signer())
	}
	return v, nil
}

// Size returns how many entries the checkpoint covers.
func (v *Verifier) Size() uint64 { return v.signed.size }

// Add checks the next record. After an error the Verifier is spent.
func (v *Verifier) Add(r Record) error {
	switch {
	case v.tree.size == v.signed.size:
		return Unsigned(r.Index)
	case r.Index != v.tree.size:
		return v.missing()
	}
	var hashes []byte
	var entry Entry
	v.tree, hashes = v.tree.Append(r.Leaf)
	if !bytes.Equal(hashes, r.Hashes) || json.Unmarshal(r.Leaf, &entry) != nil {
		return fmt.Errorf("entry %d was changed", r.Index)
	}
	if err := v.checkContent(entry, r); err != nil {
		subject := string(entry.Event)
		if !entry.Message.IsZero() {
			subject += " message " + entry.Message.String()
		}
		return fmt.Errorf("entry %d (%s): %w", r.Index, subject, err)
	}
	return nil
}

func (v *Verifier) checkContent(entry Entry, r Record) error {
	if r.Erasure != nil {
		if entry.Evidence != nil { // any other entry may stand between two messages of one envelope
			v.evidence = entry.Evidence
		}
		return checkErasure(r)
	}
	if err := compare("content", r.Content, entry.Digest); err != nil {
		return err
	}
	if r.Evidence != nil || (entry.Evidence != nil && !bytes.Equal(entry.Evidence, v.evidence)) {
		v.evidence = entry.Evidence
		if err := compare("signed envelope", r.Evidence, entry.Evidence); err != nil {
			return err
		}
	}
	if entry.Event != Act {
		return nil
	}
	var act identity.Document
	if err := json.Unmarshal(r.Content.Content(), &act); err != nil {
		return err
	}
	return identity.VerifyAct(act, v.principal, v.agent, v.keys...)
}

// checkErasure checks that a later entry says that it erased r. That entry is verified when its own turn
// comes.
func checkErasure(r Record) error {
	var erasure Entry
	if json.Unmarshal(r.Erasure, &erasure) != nil || erasure.Event != Erased || erasure.Erases == nil ||
		*erasure.Erases != r.Index {
		return errors.New("its content was removed")
	}
	return nil
}

func compare(what string, stored, digest []byte) error {
	switch {
	case stored == nil:
		return fmt.Errorf("its %s was removed", what)
	case !bytes.Equal(Digest(stored), digest):
		return fmt.Errorf("its %s was changed", what)
	default:
		return nil
	}
}

// Finish checks that the records added are the ones that the agent signed.
func (v *Verifier) Finish() error {
	switch {
	case v.tree.size < v.signed.size:
		return v.missing()
	case v.tree.Root() != v.signed.Root():
		return errors.New("the log was rewritten: its entries fit each other, but not the signed checkpoint")
	default:
		return nil
	}
}

// Unsigned is the error for an entry that lies past the checkpoint.
func Unsigned(index uint64) error {
	return fmt.Errorf("entry %d was added: the signed checkpoint ends before it", index)
}

func (v *Verifier) missing() error { return fmt.Errorf("entry %d was removed", v.tree.size) }
