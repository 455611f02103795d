package courier

import (
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/internal/edge/notify"
	"agentd/internal/edge/store"
	"agentd/internal/edge/transport"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

const (
	// The shortest and the longest wait between two searches for expired messages. There is a longest
	// because timers stand still while the machine sleeps.
	sweepGap, sweepPoll = 250 * time.Millisecond, time.Minute
)

// A sender is the goroutine that transmits on one route.
type sender struct {
	*Courier
	route
	stream   protocol.Stream // for this run of the daemon
	salt     []byte
	bell     notify.Bell
	changed  notify.Signal // fires when a message is settled or voided
	stepping atomic.Bool
	swept    time.Time // only run touches it

	mu     sync.Mutex
	window window
}

func newSender(c *Courier, r route, q queue) *sender {
	s := &sender{Courier: c, route: r, salt: make([]byte, 16), bell: notify.NewBell()}
	rand.Read(s.salt)
	s.stream = protocol.NameStream(c.self.ID(), r.peer, r.lane, s.salt)
	s.window = window{
		numbered:  q.Numbered,
		confirmed: q.Confirmed,
		sent:      q.Confirmed,
		stale:     q.Waiting > 0 && r.lane != protocol.Stop,
	}
	s.window.doubted = q.Doubted > 0
	if q.Waiting > 0 {
		s.window.due = protocol.Time(q.Due)
	}
	return s
}

// with runs fn on the window.
func (s *sender) with(fn func(*window)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn(&s.window)
}

// update changes the window as [sender.with] does, and wakes the goroutine to act on the change.
func (s *sender) update(fn func(*window)) {
	s.with(fn)
	s.bell.Ring()
}

func (s *sender) snapshot() (copied window) {
	s.with(func(w *window) { copied = *w })
	return copied
}

func (s *sender) run() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for s.ctx.Err() == nil {
		braked := s.brake.Changed()
		if s.step() {
			continue
		}
		if wake := s.nextWake(); wake.IsZero() {
			timer.Stop()
		} else {
			timer.Reset(time.Until(wake))
		}
		select {
		case <-s.ctx.Done():
		case <-s.bell:
		case <-braked:
		case <-timer.C:
		}
	}
}

// step does the sender's most urgent piece of work, and reports whether it had any.
func (s *sender) step() bool {
	s.stepping.Store(true)
	defer s.stepping.Store(false)
	now := time.Now()
	var w window
	var open, silence bool
	s.with(func(current *window) {
		silence = current.tick(now)
		w, open = *current, current.open()
		current.report, current.read, current.greet = false, false, false
	})
	if silence {
		s.links.Doubt(s.peer)
	}
	if w.report || w.read || w.greet {
		s.volunteerReceipt(w)
	}
	switch expired := w.due != 0 && w.due <= protocol.At(now); {
	case expired && now.Sub(s.swept) < sweepGap:
		return false // and nothing leaves until it has been swept
	case expired:
		if err := s.expire(s.route, protocol.At(now)); err != nil {
			s.log.Error("cannot void expired messages", "error", err)
		}
		s.swept = time.Now()
	case w.doubted && !w.blocked:
		if !s.review() {
			s.with(func(current *window) { current.block(now) })
		}
	case open && w.stale && s.links.Path(s.peer) != transport.Parked:
		// If the workspace was restored from a copy, these messages may have been withdrawn in log entries
		// that are lost. Give a reachable peer a moment to show that with the checkpoint it keeps.
		reachable := s.links.Path(s.peer) != transport.NoPath
		s.with(func(current *window) {
			if current.stale && !current.greet {
				current.block(now)
				current.stale = !reachable
			}
		})
	case open && !s.brake.Standing().State.Freezes(s.lane):
		s.transmit(w)
	default:
		return false
	}
	return true
}

// nextWake returns when there will next be something to do, or zero for never.
func (s *sender) nextWake() time.Time {
	w := s.snapshot()
	if w.due == 0 {
		return w.retryAt
	}
	wait := max(min(time.Until(w.due.Local()), sweepPoll), sweepGap-min(time.Since(s.swept), sweepGap))
	if sweep := time.Now().Add(wait); w.retryAt.IsZero() || sweep.Before(w.retryAt) {
		return sweep
	}
	return w.retryAt
}

var errDoubted = errors.New("the queue is being reviewed")

// transmit sends the run that follows w.sent.
func (s *sender) transmit(w window) {
	var e protocol.Envelope
	var payload []byte
	var count int
	err := s.db.View(func(tx *store.Tx) (err error) {
		if q, _ := s.queues.Get(tx, s.key()); q.Doubted > 0 { // since w was read
			return errDoubted
		}
		var run protocol.Run
		e, run = s.compose(tx, w)
		count, run.Checkpoint = len(run.Messages), s.checkpointFor(s.peer)
		payload, err = json.Marshal(&run)
		return err
	})
	if errors.Is(err, errDoubted) {
		return
	}
	if err != nil {
		s.log.Error("cannot read the outbox", "peer", s.peer.Short(), "error", err)
	} else {
		schedule := s.links.Schedule(s.peer, retransmit)
		s.with(func(current *window) {
			if current.sent == w.sent { // or else it has gone back meanwhile
				current.launch(flight{w.sent + uint64(count), len(payload)}, schedule, time.Now())
			}
		})
		err = s.links.Send(s.ctx, s.lane, e, payload)
	}
	if narrow, ok := errors.AsType[transport.TooLarge](err); ok && s.fit(w, count, narrow.Limit) {
		return
	}
	if err != nil {
		s.with(func(current *window) {
			if !current.greet { // or else a new path has come up meanwhile
				current.block(time.Now())
			}
		})
	}
}

// fit handles a run that was too large for the path, by shortening it, and reports whether to try again at
// once. A single message that is too large is voided, so that it does not block the rest.
func (s *sender) fit(w window, count, limit int) (again bool) {
	again = count > 1 && w.carries != limit
	if count == 1 {
		voided, err := store.Write(s.db, func(tx *store.Tx) (bool, error) {
			s.alerts.Raise(tx, s.peer, "too-large",
				"A message to %s was withdrawn, because %s (%d bytes).", s.peers.Name(tx, s.peer),
				protocol.ReasonTooLarge.Explain(), limit)
			return s.Void(tx, slotAt(tx, s.route, w.sent+1).ref(s.route), protocol.ReasonTooLarge), nil
		})
		again = voided && err == nil
	}
	s.with(func(current *window) {
		current.carries = limit
		if current.sent == w.sent+uint64(count) && len(current.flights) > 0 {
			current.sent, current.flights = w.sent, current.flights[:len(current.flights)-1]
		}
	})
	return again
}

// busy reports whether there is something that could leave now.
func (s *sender) busy() bool {
	w := s.snapshot()
	return s.stepping.Load() || w.report || w.read || w.greet || (w.open() && !s.brake.Standing().State.Freezes(s.lane))
}

// compose reads the run that follows w.sent. Its messages are valid only in tx.
func (s *sender) compose(tx *store.Tx, w window) (protocol.Envelope, protocol.Run) {
	q, _ := s.queues.Get(tx, s.key())
	first := slotAt(tx, s.route, w.sent+1)
	run := protocol.Run{Settled: slotAt(tx, s.route, w.confirmed).id, Redelivered: first.position <= q.Settled}
	if first.id.Seq() == 1 {
		name := first.id.Stream()
		opened, _ := s.streams.Get(tx, name[:])
		run.Salt, run.After = opened.Salt, slotAt(tx, s.route, w.sent).id
	}
	e := protocol.Envelope{To: s.peer, First: first.id, Headers: protocol.Headers{Type: protocol.Notification}}
	size := 0
	for next := range slotsAfter(tx, s.route, w.sent) {
		message, messageType := s.load(tx, next)
		alone := messageType != protocol.Notification || next.sealed
		size += len(message)
		if len(run.Messages) > 0 && (alone || size > w.runBytes() || next.position > w.numbered ||
			next.id.Stream() != first.id.Stream() || run.Redelivered != (next.position <= q.Settled)) {
			break
		}
		run.Messages = append(run.Messages, message)
		if messageType != protocol.Notification {
			e.Headers.Type, e.ID = messageType, envelopeID(tx, next, message)
		}
		if alone || len(run.Messages) == protocol.MaxRun {
			break
		}
	}
	e.Method = e.Headers.Type.Method()
	return e, run
}

// load returns what to send for a slot: its message, or else a void.
func (s *sender) load(tx *store.Tx, sl slot) (jsontext.Value, protocol.Type) {
	f, _ := s.failures.Get(tx, s.at(sl.position))
	message := jsontext.Value(journal.Intact(tx, sl.index))
	if sl.sealed && f == (failure{}) {
		message, _ = s.box(tx, sl) // what is erased or damaged is lost
	}
	void := protocol.Message{Void: f.Void}
	switch {
	case f.Rejected != "":
		void.Void = f.Rejected
	case f.Void == "" && len(message) > 0:
		return message, sl.kindType
	case f.Void == "":
		void.Void = protocol.ReasonLost
	}
	message, err := void.Encode()
	tx.Fail(err)
	return message, protocol.Notification
}

// envelopeID returns the JSON-RPC id for a message that travels alone.
func envelopeID(tx *store.Tx, sl slot, encoded []byte) protocol.MessageID {
	if sl.kindType != protocol.Response {
		return sl.id
	}
	message, err := protocol.ParseMessage(encoded)
	tx.Fail(err)
	return message.ReplyTo
}
