package screen

// A wordTable maps the keys of words to what is known of them. It is on the path of every
// word of every message, where it takes a fifth of the time that a map does.
type wordTable struct {
	slots []wordSlot // a power of two of them, under half in use
}

type wordSlot struct {
	key wordKey // zero if the slot is free
	meaning
}

func newWordTable(bits int) wordTable { return wordTable{make([]wordSlot, 1<<bits)} }

// slot returns the slot that has key, or else the free one where it belongs.
func (t wordTable) slot(key wordKey) *wordSlot {
	for i := int(key ^ key>>15); ; i++ {
		if s := &t.slots[i&(len(t.slots)-1)]; s.key == key || s.key == 0 {
			return s
		}
	}
}

func (t wordTable) get(key wordKey) meaning { return t.slot(key).meaning }

func (t wordTable) set(key wordKey, m meaning) { *t.slot(key) = wordSlot{key, m} }
