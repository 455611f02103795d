package journal

import (
	"fmt"
	"maps"
	"slices"

	"agentd/internal/edge/store"
)

// KeepsCopies declares a table that holds somebody's words outside the log, so that every erasure
// reaches it. Call it before the first transaction. It panics on a second of one name.
func (j *Journal) KeepsCopies(name string, erase store.Eraser) {
	if j.copies[name] != nil || erase == nil {
		panic(fmt.Sprintf("the copies in %q are registered twice, or with no way to erase them", name))
	}
	j.copies[name] = erase
}

// A Place is how far an erasure has come through the copies. The zero Place is their start.
type Place struct {
	Name string `json:"name"`
	Key  []byte `json:"key,omitzero"`
}

// EraseCopies erases one page of copies, and returns where to go on, or nil after the last.
func (j *Journal) EraseCopies(tx *store.Tx, scope store.Scope, from Place) (store.Progress, *Place) {
	names := slices.Sorted(maps.Keys(j.copies))
	at, found := slices.BinarySearch(names, from.Name)
	if at == len(names) {
		return store.Progress{}, nil
	}
	if !found {
		from.Key = nil
	}
	done := j.copies[names[at]](tx, scope, from.Key)
	switch {
	case done.Next != nil:
		return done, &Place{names[at], done.Next}
	case at+1 < len(names):
		return done, &Place{Name: names[at+1]}
	default:
		return done, nil
	}
}
