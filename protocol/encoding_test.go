package protocol_test

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"pgregory.net/rapid"

	"agentd/protocol"
)

// The files are testdata/input and testdata/output of
// github.com/cyberphone/json-canonicalization, kept beside the repository.
func TestCanonicalPassesTheRFC8785Vectors(t *testing.T) {
	vectors := os.DirFS("../../shared/vectors/jcs-rfc8785")
	if _, err := fs.Stat(vectors, "."); errors.Is(err, fs.ErrNotExist) {
		t.Skip("the RFC 8785 vectors are not beside the repository")
	}
	inputs, err := fs.ReadDir(vectors, "input")
	if err != nil || len(inputs) == 0 {
		t.Fatalf("found %d inputs: %v", len(inputs), err)
	}
	for _, input := range inputs {
		got, err := protocol.Canonical(jsontext.Value(must(fs.ReadFile(vectors, "input/"+input.Name()))))
		if want := must(fs.ReadFile(vectors, "output/"+input.Name())); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: got %s, %v; want %s", input.Name(), got, err, want)
		}
	}
}

func TestIDHasOneSpelling(t *testing.T) {
	good := strings.Repeat("b", 51) + "a"
	for _, text := range []string{good, "", good[1:], good + "a", good + "====", strings.ToUpper(good), good[:51] + "b", "\n" + good[1:]} {
		var id protocol.ID
		if err := id.UnmarshalText([]byte(text)); (err == nil) != (text == good) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestTimeThatCannotBeWrittenBackIsRefused(t *testing.T) {
	for _, text := range []string{"1969-12-31T23:59:59Z", "9999-12-31T23:59:59-01:00", "2027-01-02"} {
		var instant protocol.Time
		if instant.UnmarshalText([]byte(text)) == nil {
			t.Errorf("read %q as %s", text, instant)
		}
	}
}

func TestMessageIDsAreUUIDsInSendingOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := protocol.NameStream(alice.ID(), bob.ID(), protocol.Ordinary, rapid.SliceOf(rapid.Byte()).Draw(t, "salt"))
		seqs := rapid.Uint64Range(1, protocol.MaxSeq)
		m, n := seqs.Draw(t, "m"), seqs.Draw(t, "n")
		id := s.Message(m)
		if id.Stream() != s || id.Seq() != m {
			t.Fatalf("%s is not number %d of stream %x", id, m, s)
		}
		if u := uuid.MustParse(id.String()); u.Version() != 8 || u.Variant() != uuid.RFC4122 {
			t.Fatalf("%s is not a version 8 UUID", id)
		}
		if cmp.Compare(id.String(), s.Message(n).String()) != cmp.Compare(m, n) {
			t.Fatalf("%s and %s sort the wrong way", id, s.Message(n))
		}
	})
}
