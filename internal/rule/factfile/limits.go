package factfile

import "agentd/protocol"

const (
	// MaxSize bounds a file, and again all that is unpacked from it. It is
	// several times what a full vault takes in the wordiest format.
	MaxSize = 32 << 20

	// maxParts bounds the cells, tags or JSON values of a file, each of which
	// takes far more memory than its few bytes.
	maxParts = 1_000_000

	// maxRows bounds the rows or items of a file, with room for many that are skipped.
	maxRows = 5 * protocol.MaxFacts

	// maxColumns bounds the width of a table. The widest export has about twenty.
	maxColumns = 100

	// maxTitleRows is how many rows with something in them may come before the headings.
	maxTitleRows = 20
)

var (
	errTooManyParts = protocol.Refused.Errorf("the file is over the limit of %d cells, tags or fields", maxParts)
	errTooManyRows  = protocol.Refused.Errorf("the file is over the limit of %d rows or items", maxRows)
	errUnpacksFar   = protocol.Refused.Errorf("the file would unpack to over the limit of %d MiB", MaxSize>>20)
)
