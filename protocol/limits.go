package protocol

import "time"

// Every limit that a peer or an agent can run into.
const (
	// MaxText bounds a message's text as JSON encodes it, without the quotes.
	// It is far more than a model writes in one turn.
	MaxText = 256 << 10

	// MaxMessage bounds a whole encoded message: its text, and room for the
	// fields around it.
	MaxMessage = MaxText + 4<<10

	// MaxDepth bounds the nesting of a message's body, so that no consumer can
	// be made to recurse without end.
	MaxDepth = 32

	// MaxEnvelope bounds a frame. The largest message fits after encryption and
	// base64, and the frame fits a broker's usual limit of 1 MiB.
	MaxEnvelope = 512 << 10

	// MaxHandshake bounds a handshake frame, which is all that a stranger may
	// make us read. Two post-quantum keys make an honest one about 7 KiB.
	MaxHandshake = 16 << 10

	// MaxRun bounds the messages in one envelope, and so the work that one
	// signature can put into a single transaction.
	MaxRun = 1024

	// MaxRejections bounds the rejections in one receipt, to keep it well
	// inside a frame. The rest follow in later receipts.
	MaxRejections = 4096

	// MaxBacklog bounds both the undelivered messages to one peer and the
	// unacknowledged ones from it.
	MaxBacklog = 200_000

	// MaxPeerBytes bounds everything stored because of one peer, so that no
	// peer can fill the disk.
	MaxPeerBytes = 2 << 30

	// MaxName bounds a name or a topic, in characters, so that it fits a table.
	MaxName = 64

	// MaxKey bounds an idempotency key, in bytes, since it is stored as given.
	MaxKey = 256

	// MaxAddresses bounds the addresses that a peer can make us dial.
	MaxAddresses = 16

	// MaxAhead is how far a sender's clock may run ahead of ours.
	MaxAhead = 5 * time.Minute

	// MaxAge is how old an envelope may be, and so how long a message with no
	// deadline of its own is kept on offer: long enough for a holiday.
	MaxAge = 30 * 24 * time.Hour
)
