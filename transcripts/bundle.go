package transcripts

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"

	"agentd/identity"
)

const (
	bundleFormat = "agentd-bundle/1"
	// maxLine leaves room for some hundreds of cards.
	maxLine = 1 << 20
)

// A bundle is lines of JSON: this, and then each leaf that the checkpoint covers.
type bundleHeader struct {
	Format     string              `json:"format"`
	Cards      []identity.Document `json:"cards"` // oldest first
	Checkpoint identity.Document   `json:"checkpoint"`
}

// StartBundle returns the first line of a bundle, and the number of leaves
// that must follow it. The last of cards is the one in force.
func StartBundle(cards []identity.Document, head Head) (line []byte, size uint64, err error) {
	var checkpoint Checkpoint
	if json.Unmarshal(head.Checkpoint.Body, &checkpoint) != nil {
		return nil, 0, errors.New("the log's checkpoint was changed")
	}
	line, err = json.Marshal(bundleHeader{bundleFormat, cards, head.Checkpoint})
	return append(line, '\n'), checkpoint.Size, err
}

// AppendLeaf appends the line of the next leaf to a bundle.
func AppendLeaf(bundle, leaf []byte) []byte { return append(append(bundle, leaf...), '\n') }

// A bundleReader checks a bundle's shape, and verifies nothing.
type bundleReader struct {
	lines      *bufio.Reader
	header     bundleHeader
	cards      []identity.Card
	checkpoint Checkpoint
}

func readBundle(r io.Reader) (*bundleReader, error) {
	b := &bundleReader{lines: bufio.NewReaderSize(r, maxLine)}
	line, err := b.lines.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return nil, err
	}
	if err != nil || json.Unmarshal(line, &b.header) != nil || b.header.Format == "" {
		return nil, errors.New("it is not a bundle, or its first line is damaged")
	}
	if b.header.Format != bundleFormat {
		return nil, fmt.Errorf("its format is %.32q, and this version reads %q", b.header.Format, bundleFormat)
	}
	if len(b.header.Cards) == 0 || json.Unmarshal(b.header.Checkpoint.Body, &b.checkpoint) != nil {
		return nil, errors.New("it lacks a card or a checkpoint")
	}
	b.cards = make([]identity.Card, len(b.header.Cards))
	for i, signed := range b.header.Cards {
		if json.Unmarshal(signed.Body, &b.cards[i]) != nil {
			return nil, fmt.Errorf("card %d is damaged", i+1)
		}
	}
	return b, nil
}

// next decodes the entry at index, and returns its leaf, which lasts until the next call.
func (b *bundleReader) next(index uint64, entry *Entry) ([]byte, error) {
	line, err := b.lines.ReadSlice('\n')
	*entry = Entry{}
	switch {
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("it is cut short: it has %d of the %d entries that its checkpoint covers", index,
			b.checkpoint.Size)
	case err != nil && !errors.Is(err, bufio.ErrBufferFull):
		return nil, err
	case err != nil || json.Unmarshal(line, entry) != nil:
		return nil, fmt.Errorf("entry %d is damaged", index)
	default:
		return line[:len(line)-1], nil
	}
}

// end checks that nothing follows the last entry.
func (b *bundleReader) end() error {
	switch _, err := b.lines.ReadByte(); {
	case err == nil:
		return Unsigned(b.checkpoint.Size)
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}
