package mcp

import (
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// shelfLife is short, so that what the daemon has erased does not live on here.
	shelfLife = 15 * time.Minute
	// shelfBytes has room for the longest list that the daemon gives.
	shelfBytes = 64 << 20
)

// A shelf keeps in memory what was cut from results, since a call that changed something cannot be
// repeated for it. The zero shelf is ready, and it is safe for concurrent use.
type shelf struct {
	mu    sync.Mutex
	rests []rest // oldest first
	size  int
}

// A rest is a list or a text.
type rest struct {
	id     string
	value  jsontext.Value
	source source
}

// keep returns the id under which value can be had for a while.
func (s *shelf) keep(value jsontext.Value, from source) string {
	id := strings.ToLower(rand.Text()[:12])
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.rests) > 0 && s.size+len(value) > shelfBytes {
		s.remove(s.rests[0].id)
	}
	s.rests = append(s.rests, rest{id, value, from})
	s.size += len(value)
	time.AfterFunc(shelfLife, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.remove(id)
	})
	return id
}

func (s *shelf) get(id string) (rest, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.index(id)
	if at < 0 {
		return rest{}, false
	}
	return s.rests[at], true
}

// index and remove are for a caller that holds the lock.
func (s *shelf) index(id string) int {
	return slices.IndexFunc(s.rests, func(r rest) bool { return r.id == id })
}

func (s *shelf) remove(id string) {
	if at := s.index(id); at >= 0 {
		s.size -= len(s.rests[at].value)
		s.rests = slices.Delete(s.rests, at, at+1)
	}
}
