package inbox

import (
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// A Notice is the daemon's own word to the agent, that something it waits for has been decided or
// has ended. It holds nothing that anybody wrote, so there is nothing in it to erase.
type Notice struct {
	// Subject is the sort of thing that About names, and State what has become of it.
	Subject string             `json:"subject"`
	About   protocol.MessageID `json:"about,omitzero"`
	State   string             `json:"state"`
	Peer    protocol.ID        `json:"peer,omitzero"`
	Text    string             `json:"text"`
	// ByPrincipal is set if it passes on the principal's decision.
	ByPrincipal bool `json:"by_principal,omitzero"`
	// Urgent is set if it is about an emergency or a stop, and so passes quiet hours.
	Urgent bool `json:"urgent,omitzero"`

	// [Tell] sets the rest. Index is that of the log's latest entry at the time.
	ID    protocol.MessageID `json:"id"`
	Index uint64             `json:"index"`
	Time  protocol.Time      `json:"time"`
	// Count, if not 0, is how many like notices this one stands for. It is then about no one thing.
	Count int `json:"count,omitzero"`
}

// MaxNotices is how many unread notices of one subject and peer are kept apart. Further ones are only counted.
const MaxNotices = 20

var (
	// notices maps an id to its notice. The ids rise.
	notices = store.Table{Name: "inbox-notices", Sequential: true}
	// noticeIDs maps [Notice.key] to the id.
	noticeIDs = store.Table{Name: "inbox-notice-ids"}
	// noticeCounts holds the number of unread notices in each group, and the counts under the keys below.
	noticeCounts = store.Table{Name: "inbox-notice-counts"}

	everMade, unread = []byte("ever"), []byte("unread")
	// newestUrgent is one more than the index of the latest urgent notice, and unreadUrgent their number.
	newestUrgent, unreadUrgent = []byte("newest urgent"), []byte("unread urgent")
)

// noticeStream starts the id of every notice. It lacks the version bits that every message's stream has.
var noticeStream = protocol.Stream{'n', 'o', 't', 'i', 'c', 'e'}

// IsNotice reports whether id is, or once was, that of a notice.
func IsNotice(tx *store.Tx, id protocol.MessageID) bool {
	made := uint64(tx.Count(noticeCounts, everMade))
	return id.Seq() > 0 && id.Seq() <= made && id == noticeStream.Message(id.Seq())
}

func (n Notice) group() []byte { return slices.Concat(n.Peer[:], []byte(n.Subject)) }

// key is the same for two notices if the later takes the place of the earlier.
func (n Notice) key() []byte {
	if n.Count > 0 {
		return slices.Concat(n.group(), []byte{0}, []byte(n.State))
	}
	return n.About[:]
}

// Tell puts n in the inbox, in place of any unread notice about the same thing. The transaction
// must have logged what n tells of. The principal's decisions are never just counted.
func Tell(tx *store.Tx, n Notice) {
	Forget(tx, n.About)
	if !n.ByPrincipal && tx.Count(noticeCounts, n.group()) >= MaxNotices {
		n.About, n.Text, n.Count = protocol.MessageID{}, "", 1
		// It gets a new id, so that acknowledging the earlier count loses nothing.
		earlier, _ := takeByKey(tx, n.key())
		n.Count += earlier.Count
		n.Urgent = n.Urgent || earlier.Urgent
	}
	tx.Add(noticeCounts, everMade, 1)
	last, _ := journal.Last(tx)
	n.ID = noticeStream.Message(uint64(tx.Count(noticeCounts, everMade)))
	n.Index, n.Time = last.Index, protocol.At(time.Now())
	if n.Urgent {
		tx.Put(noticeCounts, newestUrgent, store.Number(n.Index+1))
	}
	PutBack(tx, n)
}

// PutBack undoes [Forget], unless there is a later notice about the same thing.
func PutBack(tx *store.Tx, n Notice) {
	if tx.Get(noticeIDs, n.key()) != nil {
		return
	}
	encoded, err := json.Marshal(&n)
	tx.Fail(err)
	tx.Put(notices, n.ID[:], encoded)
	tx.Put(noticeIDs, n.key(), n.ID[:])
	n.count(tx, +1)
}

func (n Notice) count(tx *store.Tx, delta int) {
	tx.Add(noticeCounts, unread, delta)
	tx.Add(noticeCounts, n.group(), delta)
	if n.Urgent {
		tx.Add(noticeCounts, unreadUrgent, delta)
	}
}

// Told returns the unread notice about something.
func Told(tx *store.Tx, about protocol.MessageID) (Notice, bool) {
	return noticeAt(tx, tx.Get(noticeIDs, about[:]))
}

// Forget takes out the notice about something that the agent learns another way.
func Forget(tx *store.Tx, about protocol.MessageID) (Notice, bool) { return takeByKey(tx, about[:]) }

// Dismiss takes out the notice with that id, and reports whether it was there.
func Dismiss(tx *store.Tx, id protocol.MessageID) bool {
	_, ok := take(tx, id[:])
	return ok
}

func takeByKey(tx *store.Tx, key []byte) (Notice, bool) { return take(tx, tx.Get(noticeIDs, key)) }

func take(tx *store.Tx, id []byte) (Notice, bool) {
	n, ok := noticeAt(tx, id)
	if !ok {
		return Notice{}, false
	}
	tx.Delete(notices, n.ID[:])
	tx.Delete(noticeIDs, n.key())
	n.count(tx, -1)
	return n, true
}

func noticeAt(tx *store.Tx, id []byte) (Notice, bool) {
	if id == nil {
		return Notice{}, false
	}
	return parseNotice(tx.Get(notices, id))
}

// parseNotice lets a damaged notice block nothing. [Check] reports it.
func parseNotice(encoded []byte) (n Notice, ok bool) {
	ok = encoded != nil && json.Unmarshal(encoded, &n) == nil
	return n, ok
}

// Notices returns the oldest limit notices.
func Notices(tx *store.Tx, limit int) (found []Notice) {
	for _, encoded := range tx.Scan(notices, nil, nil) {
		if len(found) == limit {
			break
		}
		if n, ok := parseNotice(encoded); ok {
			found = append(found, n)
		}
	}
	return found
}

// NewestNotice is [Newest] for notices: all of them, or only the urgent.
func NewestNotice(tx *store.Tx, urgentOnly bool) uint64 {
	if urgentOnly {
		if tx.Count(noticeCounts, unreadUrgent) == 0 {
			return 0
		}
		return uint64(tx.Count(noticeCounts, newestUrgent))
	}
	for _, encoded := range tx.ScanBack(notices, store.Number(math.MaxUint64)) {
		n, _ := parseNotice(encoded)
		return n.Index + 1
	}
	return 0
}
