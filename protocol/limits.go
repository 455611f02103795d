package protocol

import "time"

// Every limit that a peer or an agent can run into.
const (
	// MaxText bounds a message's text or a fact's value, as JSON encodes it and
	// without the quotes. It is far more than a model writes in one turn.
	MaxText = 256 << 10

	// MaxMessage bounds a whole encoded message: its text, and room for the
	// fields around it.
	MaxMessage = MaxText + 4<<10

	// MaxSealed bounds a sealed message: the largest one, boxed and in base64.
	MaxSealed = 352 << 10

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
	// unacknowledged ones from it, which the last run taken may overshoot.
	MaxBacklog = 200_000

	// MaxPeerBytes bounds everything stored because of one peer, so that no
	// peer can fill the disk.
	MaxPeerBytes = 2 << 30

	// MaxName bounds a name or a topic, in characters, so that it fits a table.
	MaxName = 64

	// MaxKey bounds an idempotency key, in bytes.
	MaxKey = 256

	// MaxMarked bounds the names and values marked for one emergency, in bytes,
	// since one message must hold them however they are escaped. Each fact
	// counts MarkedFraming more.
	MaxMarked     = 32 << 10
	MarkedFraming = 16

	// MaxFacts and MaxVault bound the facts in a vault and the bytes of their
	// values, since the screen keeps their fingerprints in memory. MaxBorrowed
	// does the same for the bytes that one peer has released to us.
	MaxFacts    = 10_000
	MaxVault    = 4 << 20
	MaxBorrowed = 1 << 20

	// MaxPurpose bounds the purpose of a request or the reason for an emergency,
	// in characters, since a person has to read it.
	MaxPurpose = 1000

	// MaxPeerTickets bounds the open tickets that one peer has caused, and
	// MaxAgentTickets those that our own agent has.
	MaxPeerTickets  = 20
	MaxAgentTickets = 100

	// MaxReports is how many unacknowledged emergency reports, for one peer and
	// condition, may come at once.
	MaxReports = 5
	// ReportGap then slows them. It is well within the day for which their facts are kept.
	ReportGap = 6 * time.Hour
	// MaxSlowReports ends them, after more than three weeks at that pace.
	MaxSlowReports = 100

	// MaxSkills bounds the skills that an agent offers, so that they fit in a handshake step.
	MaxSkills = 16

	// MaxAnswers bounds the automatic answers to one peer in an hour.
	MaxAnswers = 600

	// MaxCases bounds the open conflicts and rounds with one peer.
	MaxCases = 20

	// MaxCheckpoint bounds what a witness keeps for a peer.
	MaxCheckpoint = 256

	// MaxStops bounds the stops taken from one peer in an hour. A halt that is
	// news passes all the same.
	MaxStops = 600

	// TicketLife is how long a ticket can be approved: a long weekend.
	TicketLife = 72 * time.Hour

	// SecretLife is how long Tier 3 and 4 content stays readable once it has passed.
	SecretLife = 24 * time.Hour

	// MaxAddresses bounds the addresses that a peer can make us dial.
	MaxAddresses = 16

	// MaxAhead is how far a sender's clock may run ahead of ours.
	MaxAhead = 5 * time.Minute

	// MaxAge is how old an envelope may be, and so how long a message with no
	// deadline of its own is kept on offer: long enough for a holiday.
	MaxAge = 30 * 24 * time.Hour
)
