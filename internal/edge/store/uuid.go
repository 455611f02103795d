package store

import (
	"encoding/hex"
	"strings"

	"github.com/google/uuid"

	"agentd/protocol"
)

// FindUUID returns the one key of t that, as a UUID, starts with prefix. What
// says what it is, and hint where to find one, for the error.
func FindUUID(tx *Tx, t Table, what, prefix string, list protocol.Step) (uuid.UUID, error) {
	const shortest = 4
	prefix = strings.ToLower(strings.TrimSpace(prefix))
	var found []uuid.UUID
	digits := strings.ReplaceAll(prefix, "-", "")
	if start, err := hex.DecodeString(digits[:len(digits)&^1]); err == nil && len(digits) >= shortest {
		for key := range tx.Scan(t, start, nil) {
			if id := uuid.UUID(key); strings.HasPrefix(id.String(), prefix) {
				found = append(found, id)
			}
		}
	}
	switch len(found) {
	case 0:
		return uuid.Nil, list.After(protocol.Invalid.Errorf("there is no %s %.40q", what, prefix))
	case 1:
		return found[0], nil
	default:
		return uuid.Nil, protocol.Invalid.Errorf(
			"%d of them start with %s; give more of the %s's id",
			len(found),
			prefix,
			what,
		)
	}
}
