package mailbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"agentd/internal/edge/transport"
	"agentd/protocol"
)

const (
	// ackWait is how soon the server offers again what a daemon took and then died with.
	ackWait = 5 * time.Second
	// patience bounds one request to JetStream.
	patience = 5 * time.Second
	// tick is how soon sleep, or a change of network, is noticed.
	tick = 2 * time.Second
	// mailboxRetry is how long we make do without a mailbox that should be there.
	mailboxRetry = 15 * time.Second
	// pullBatch is the frames asked for at a time, and pullHeartbeat how often
	// the server says that it has none.
	pullBatch, pullHeartbeat = 64, 5 * time.Second

	statusHeartbeat, statusExpired = "100", "408"
)

var errChanged = errors.New("the server has been changed")

// A session is one connection.
type session struct {
	*Transport
	server Server
	nc     *nats.Conn
	js     jetstream.JetStream
	urls   string
	end    context.CancelCauseFunc
	tasks  sync.WaitGroup
	denied atomic.Pointer[error]

	// These are guarded by the transport's lock.
	open, durable bool
}

// run returns why the session ended.
func (s *session) run(parent context.Context, urls string) (err error) {
	ctx, end := context.WithCancelCause(parent)
	defer end(nil)
	s.end = end
	s.nc, err = s.server.connect(s.self, urls, nats.ErrorHandler(s.noteError),
		nats.ClosedHandler(func(*nats.Conn) { end(errors.New("the connection to the server was lost")) }))
	if err != nil {
		return err
	}
	defer s.close()
	if s.js, err = jetstream.New(s.nc, jetstream.WithDefaultTimeout(patience)); err != nil {
		return err
	}
	s.with(func() { s.session = s })
	s.report(nil)
	consumers, err := s.mailbox(ctx)
	switch {
	case err == nil:
		err = s.collect(ctx, consumers)
	case errors.Is(err, nats.ErrNoResponders),
		errors.Is(err, jetstream.ErrJetStreamNotEnabled),
		errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		err = s.subscribe(ctx)
	default:
		err = fmt.Errorf(
			"the mailbox cannot be used, so messages pass only while both daemons are up: %w",
			*cmp.Or(s.denied.Load(), &err),
		)
		s.report(err)
		cause := err
		defer time.AfterFunc(mailboxRetry, func() { end(cause) }).Stop()
		err = s.subscribe(ctx)
	}
	// Not sooner: a daemon that is starting stops waiting for its halts at the first problem.
	if limit := s.nc.MaxPayload(); limit < protocol.MaxEnvelope && s.Status().Problem == "" {
		s.report(
			fmt.Errorf(
				"the server's max_payload is %d bytes, so larger messages cannot pass; it should be at least %d",
				limit,
				protocol.MaxEnvelope,
			),
		)
	}
	if err == nil {
		err = s.arrive(ctx, consumers != nil)
	}
	if err != nil {
		return err
	}
	return s.watch(ctx)
}

func (s *session) with(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
}

// noteError takes what the server says out of turn, such as a missing permission.
func (s *session) noteError(_ *nats.Conn, _ *nats.Subscription, err error) {
	if errors.Is(err, nats.ErrPermissionViolation) {
		err = fmt.Errorf("the server denies a permission: %w", err)
		s.denied.Store(&err)
		s.report(err)
	}
}

// close lets what has been taken be acknowledged, and what has been sent reach the server.
func (s *session) close() {
	s.end(nil)
	s.tasks.Wait()
	s.leave()
	s.urls = strings.Join(append(s.nc.DiscoveredServers(), s.server.URL), ",")
	_ = s.nc.FlushTimeout(time.Second)
	s.nc.Close()
}

// mailbox returns our consumers by lane, and makes them if need be.
func (s *session) mailbox(ctx context.Context) (consumers []jetstream.Consumer, err error) {
	for _, lane := range protocol.Lanes {
		consumer, err := s.js.Consumer(ctx, streamName(s.self.ID(), lane), consumerName)
		if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrConsumerNotFound) {
			if err = Provision(ctx, s.js, s.self.ID()); err == nil {
				consumer, err = s.js.Consumer(ctx, streamName(s.self.ID(), lane), consumerName)
			}
		}
		if err != nil {
			return nil, err
		}
		consumers = append(consumers, consumer)
	}
	return consumers, nil
}

// collect opens the other lanes only once the stops that were waiting have been taken.
func (s *session) collect(ctx context.Context, consumers []jetstream.Consumer) error {
	for _, consumer := range consumers {
		s.rewind(ctx, consumer.CachedInfo())
	}
	stops := consumers[protocol.Stop]
	s.consume(ctx, protocol.Stop)
	info := stops.CachedInfo()
	waiting := info.Delivered.Stream + info.NumPending // what comes later cannot hold us up for ever
	for info.NumPending+uint64(info.NumAckPending) > 0 && info.AckFloor.Stream < waiting {
		time.Sleep(5 * time.Millisecond)
		var err error
		if info, err = stops.Info(ctx); err != nil {
			return fmt.Errorf("the mailbox does not answer: %w", err)
		} else if denied := s.denied.Load(); denied != nil {
			return *denied
		}
	}
	s.consume(ctx, protocol.Emergency)
	s.consume(ctx, protocol.Ordinary)
	return nil
}

// rewind has what an earlier session took and never dealt with come first. Or
// else what follows it would be dropped as a gap, with its sender perhaps asleep.
func (s *session) rewind(ctx context.Context, info *jetstream.ConsumerInfo) {
	if info.NumAckPending == 0 {
		return
	}
	// An older server cannot, and does it by itself in time.
	if _, err := s.js.ResetConsumer(ctx, info.Stream, consumerName); err != nil {
		select {
		case <-time.After(ackWait):
		case <-ctx.Done():
		}
	}
}

func (s *session) consume(ctx context.Context, lane protocol.Lane) {
	queue := make(chan *nats.Msg, pullBatch)
	s.tasks.Go(func() { s.end(fmt.Errorf("the mailbox was interrupted: %w", s.pull(ctx, lane, enqueue(ctx, queue)))) })
	s.tasks.Go(func() {
		for messages, frames := range batches(ctx, queue) {
			s.receive(lane, messages[len(messages)-1].Subject, frames)
			for _, m := range messages {
				_ = m.Respond(nil) // the acknowledgement; or else it comes again, as any frame may
			}
		}
	})
}

// pull hands over a lane's mail until it fails. The client library's own loop
// takes mail with a Status header for the server's word, and never acknowledges
// it, so anyone could shut a mailbox with one message.
func (s *session) pull(ctx context.Context, lane protocol.Lane, take func(*nats.Msg)) error {
	replies := make(chan *nats.Msg, 2*pullBatch)
	sub, err := s.nc.ChanSubscribe(s.nc.NewInbox(), replies)
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }()
	subject := "$JS.API.CONSUMER.MSG.NEXT." + streamName(s.self.ID(), lane) + "." + consumerName
	request := fmt.Appendf(
		nil,
		`{"batch":%d,"expires":%d,"idle_heartbeat":%d}`,
		pullBatch,
		6*pullHeartbeat,
		pullHeartbeat,
	)
	for {
		if err := s.nc.PublishRequest(subject, sub.Subject, request); err != nil {
			return err
		}
		for due := pullBatch; due > 0; {
			var m *nats.Msg
			select {
			case m = <-replies:
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(2 * pullHeartbeat):
				return errors.New("the server has gone quiet")
			}
			switch {
			case m.Reply != "": // only mail asks to be acknowledged
				take(m)
				due--
			case m.Header.Get("Status") == statusExpired:
				due = 0
			case m.Header.Get("Status") != statusHeartbeat:
				return fmt.Errorf("the server says %.80q", m.Header.Get("Description"))
			}
		}
	}
}

// subscribe does without JetStream.
func (s *session) subscribe(ctx context.Context) error {
	for _, lane := range protocol.Lanes {
		queue := make(chan *nats.Msg, 64)
		if _, err := s.nc.Subscribe(mailSubject(s.self.ID().String(), lane, "*"), enqueue(ctx, queue)); err != nil {
			return err
		}
		s.tasks.Go(func() {
			for messages, frames := range batches(ctx, queue) {
				s.receive(lane, messages[len(messages)-1].Subject, frames)
			}
		})
	}
	return nil
}

// batches yields what has gathered in queue, with the frames in it, until ctx ends.
func batches(ctx context.Context, queue <-chan *nats.Msg) iter.Seq2[[]*nats.Msg, [][]byte] {
	return transport.Batches(ctx.Done(), queue, func(m *nats.Msg) []byte { return m.Data })
}

func enqueue(ctx context.Context, queue chan<- *nats.Msg) func(*nats.Msg) {
	return func(m *nats.Msg) {
		select {
		case queue <- m:
		case <-ctx.Done():
		}
	}
}

func (s *session) receive(lane protocol.Lane, subject string, frames [][]byte) {
	if from, ok := sender(subject); ok && lane != protocol.Stop {
		s.with(func() {
			if c := s.contacts[from]; c != nil {
				c.chose = time.Now()
			}
		})
	}
	s.handler.Receive(lane, frames)
}

// watch ends the session once its connection is likely to be dead without knowing.
func (s *session) watch(ctx context.Context) error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for last, pinged := time.Now(), time.Now(); ; last = time.Now() {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.changed:
			return errChanged
		case <-ticker.C:
		}
		// Only the wall clock runs on while the machine sleeps.
		if time.Now().Round(0).Sub(last.Round(0)) > 5*tick || !stillOurs(s.nc.LocalAddr()) {
			return errors.New("the machine has slept, or changed its network")
		}
		if time.Since(pinged) >= heartbeat {
			pinged = time.Now()
			s.ping()
		}
	}
}

// stillOurs reports whether this machine still has a connection's local address.
func stillOurs(local string) bool {
	address, err := netip.ParseAddrPort(local)
	if err != nil || address.Addr().IsLoopback() {
		return true
	}
	own, err := net.InterfaceAddrs()
	return err != nil || slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(address.Addr().AsSlice())
	})
}
