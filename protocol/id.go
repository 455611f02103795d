package protocol

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/google/uuid"
)

// An ID is an Ed25519 public key. It names an agent, a principal or a
// transport endpoint, so whoever knows the name can check its signatures.
type ID [ed25519.PublicKeySize]byte

// IDOf returns the id that key signs for.
func IDOf(key ed25519.PrivateKey) ID { return ID(key[ed25519.SeedSize:]) }

// Signed reports whether signature is id's, over message.
func (id ID) Signed(message, signature []byte) bool {
	return ed25519.Verify(id[:], message, signature)
}

// IsZero reports whether id is unset.
func (id ID) IsZero() bool { return id == ID{} }

func (id ID) String() string { return Base32.EncodeToString(id[:]) }

// Short returns enough of id to tell peers apart in a list or a log line.
func (id ID) Short() string { return id.String()[:8] }

// MarshalText implements [encoding.TextMarshaler].
func (id ID) MarshalText() ([]byte, error) { return id.AppendText(nil) }

// AppendText implements [encoding.TextAppender].
func (id ID) AppendText(dst []byte) ([]byte, error) { return Base32.AppendEncode(dst, id[:]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *ID) UnmarshalText(text []byte) error { return decodeID(id[:], text) }

// A Stream is a series of messages, numbered from 1, that one run of a daemon
// sends to one peer on one lane.
type Stream [10]byte

// NameStream returns the stream that a random salt opens. The name is a hash,
// so that nobody can claim another's stream and with it their message ids. Six
// of its bits are fixed, which makes those ids version 8 UUIDs.
func NameStream(from, to ID, lane Lane, salt []byte) Stream {
	sum := sha256.Sum256(slices.Concat([]byte("agentd/1 stream"), from[:], to[:], []byte(lane.String()), salt))
	s := Stream(sum[:len(Stream{})])
	s[6] = 0x80 | s[6]&0x0f
	s[8] = 0x80 | s[8]&0x3f
	return s
}

// IsZero reports whether s is unset.
func (s Stream) IsZero() bool { return s == Stream{} }

// MarshalText implements [encoding.TextMarshaler].
func (s Stream) MarshalText() ([]byte, error) { return Base32.AppendEncode(nil, s[:]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Stream) UnmarshalText(text []byte) error { return decodeID(s[:], text) }

// MaxSeq is the highest number in a stream.
const MaxSeq = 1<<48 - 1

// Message returns the id of the message numbered seq, at most [MaxSeq].
func (s Stream) Message(seq uint64) MessageID {
	var id MessageID
	binary.BigEndian.PutUint64(id[8:], seq)
	copy(id[:], s[:])
	return id
}

// A MessageID is a UUID made of a message's stream and its number. Both ends
// work it out for themselves, and a stream's ids sort in sending order.
type MessageID [16]byte

// Stream returns the stream that the message belongs to.
func (id MessageID) Stream() Stream { return Stream(id[:len(Stream{})]) }

// Seq returns the message's number in its stream.
func (id MessageID) Seq() uint64 { return binary.BigEndian.Uint64(id[8:]) & MaxSeq }

// IsZero reports whether id is unset.
func (id MessageID) IsZero() bool { return id == MessageID{} }

func (id MessageID) String() string { return uuid.UUID(id).String() }

// MarshalText implements [encoding.TextMarshaler].
func (id MessageID) MarshalText() ([]byte, error) { return uuid.UUID(id).MarshalText() }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *MessageID) UnmarshalText(text []byte) error {
	return parseUUID((*uuid.UUID)(id), text, "message")
}

func parseUUID(id *uuid.UUID, text []byte, of string) error {
	if err := id.UnmarshalText(text); err != nil {
		return fmt.Errorf("%.40q is not a %s id", text, of)
	}
	return nil
}

// A TicketID names something that waits for a principal. It is a random UUID,
// and so is never a message's id too.
type TicketID = uuid.UUID

// A TaskID names a task. It is a random UUID.
type TaskID [16]byte

// IsZero reports whether id is unset.
func (id TaskID) IsZero() bool { return id == TaskID{} }

// String returns id as a UUID.
func (id TaskID) String() string { return uuid.UUID(id).String() }

// MarshalText implements [encoding.TextMarshaler].
func (id TaskID) MarshalText() ([]byte, error) { return uuid.UUID(id).MarshalText() }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *TaskID) UnmarshalText(text []byte) error { return parseUUID((*uuid.UUID)(id), text, "task") }

// A CaseID names a case, such as a meeting that is being agreed. It is a random UUID.
type CaseID [16]byte

// IsZero reports whether id is unset.
func (id CaseID) IsZero() bool { return id == CaseID{} }

// String returns id as a UUID.
func (id CaseID) String() string { return uuid.UUID(id).String() }

// MarshalText implements [encoding.TextMarshaler].
func (id CaseID) MarshalText() ([]byte, error) { return uuid.UUID(id).MarshalText() }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *CaseID) UnmarshalText(text []byte) error { return parseUUID((*uuid.UUID)(id), text, "case") }

// A MandateID names a mandate. It is a random UUID.
type MandateID [16]byte

// IsZero reports whether id is unset.
func (id MandateID) IsZero() bool { return id == MandateID{} }

// String returns id as a UUID.
func (id MandateID) String() string { return uuid.UUID(id).String() }

// MarshalText implements [encoding.TextMarshaler].
func (id MandateID) MarshalText() ([]byte, error) { return uuid.UUID(id).MarshalText() }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *MandateID) UnmarshalText(text []byte) error {
	return parseUUID((*uuid.UUID)(id), text, "mandate")
}
