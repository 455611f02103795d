package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/internal/rule/numeral"
	"agentd/protocol"
)

const (
	// A batch of lines ends at either of these, or when the input pauses.
	batchLines, batchBytes = 512, 256 << 10
	// aheadBatches is how far a sender that waits for receipts may run ahead
	// of them, which keeps a long input clear of the limit on a backlog.
	aheadBatches = 64
)

type line struct {
	number int
	text   string
	err    error
}

// decoded is [config.Text] for a stream. That waits for three bytes, which would
// hold up a short first line, so it gets only what cannot be UTF-8.
func decoded(input io.Reader) io.Reader {
	r := bufio.NewReader(input)
	if first, err := r.Peek(1); err == nil && first[0] >= 0xfe {
		return config.Text(r)
	}
	return r
}

// readLines yields the lines that are not blank, up to the first bad one.
func readLines(ctx context.Context, input io.Reader) <-chan line {
	lines := make(chan line, 2*batchLines)
	go func() {
		defer close(lines)
		scanner := bufio.NewScanner(decoded(input))
		scanner.Buffer(nil, protocol.MaxMessage)
		for l := (line{number: 1}); l.err == nil; l.number++ {
			more := scanner.Scan()
			l.text = strings.TrimPrefix(scanner.Text(), "\ufeff")
			switch {
			case errors.Is(scanner.Err(), bufio.ErrTooLong):
				l.err = protocol.ErrTooLarge
			case !more && scanner.Err() == nil:
				return
			case more && strings.TrimSpace(l.text) == "":
				continue
			case strings.Contains(strings.TrimRight(l.text, "\r"), "\r"):
				l.err = cmp.Or(
					checkTyped(l.text),
					protocol.Invalid.Errorf(
						"it has a carriage return with no line feed; end the lines with LF or CRLF",
					),
				)
			default:
				l.err = cmp.Or(scanner.Err(), protocol.CheckText(l.text), checkTyped(l.text))
			}
			select {
			case lines <- l:
			case <-ctx.Done():
				return
			}
		}
	}()
	return lines
}

// A lineSender is one run of send --lines.
type lineSender struct {
	conn    *client.Conn
	request client.SendRequest

	Sent        int `json:"sent"`
	Undelivered int `json:"undelivered,omitzero"`
	Held        int `json:"held,omitzero"`

	unconfirmed [][]protocol.MessageID
	problem     error // with the first message that did not arrive
	impatient   bool  // a wait has run out
}

func (a *app) sendLines(ctx context.Context, r client.SendRequest, input io.Reader) error {
	conn, err := a.dialAs(ctx, client.Agent)
	if err != nil {
		return err
	}
	// The first line may be long in coming, or never come.
	if _, err := client.ShowPeer.Call(ctx, conn, client.PeerRequest{Peer: r.Peer}); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &lineSender{conn: conn, request: r}
	if err = s.sendAll(ctx, readLines(ctx, input)); err != nil && s.Sent > 0 {
		err = fmt.Errorf("%w (the %s before it went out)", err, numeral.Count(s.Sent, "message"))
	}
	if err == nil {
		deadline := time.Now().Add(r.Wait.Duration())
		for len(s.unconfirmed) > 0 && err == nil {
			_, err = s.confirmOldest(ctx, client.In(time.Until(deadline)), true)
		}
	}
	if err == nil && s.problem != nil {
		err = fmt.Errorf("%s of %d: %w", numeral.Count(s.Undelivered, "message"), s.Sent, s.problem)
	}
	if err == nil && s.Held > 0 {
		err = protocol.Pending.Errorf(
			"held for the principal: %s; `agentd tickets` lists what waits",
			numeral.Count(s.Held, "message"),
		)
	}
	return errors.Join(err, a.out.result(s, func() { a.out.line("Sent %s.", numeral.Count(s.Sent, "message")) }))
}

func (s *lineSender) sendAll(ctx context.Context, lines <-chan line) error {
	var batch []line
	size := 0
	for l := range lines {
		if l.err != nil {
			if err := s.sendBatch(ctx, batch); err != nil {
				return err
			}
			return fmt.Errorf("line %d: %w", l.number, l.err)
		}
		batch, size = append(batch, l), size+len(l.text)
		if len(lines) > 0 && len(batch) < batchLines && size < batchBytes {
			continue
		}
		if err := s.sendBatch(ctx, batch); err != nil {
			return err
		}
		batch, size = nil, 0
	}
	return nil
}

func (s *lineSender) sendBatch(ctx context.Context, lines []line) error {
	r := client.BatchRequest{Peer: s.request.Peer, SendOptions: s.request.SendOptions}
	r.Wait = 0
	for _, l := range lines {
		r.Texts = append(r.Texts, l.text)
		if s.request.Key != "" {
			r.Keys = append(r.Keys, fmt.Sprintf("%s\x00%d", s.request.Key, l.number)) // no argument can hold a NUL
		}
	}
	batch, err := client.SendBatch.Call(ctx, s.conn, r)
	s.Sent, s.Held = s.Sent+len(batch.IDs)-len(batch.Held), s.Held+len(batch.Held)
	switch {
	case err != nil:
		return err
	case len(batch.IDs) < len(lines):
		return fmt.Errorf("line %d: %w", lines[len(batch.IDs)].number, outcome(batch.Refused, false))
	case s.request.Wait > 0:
		s.unconfirmed = append(
			s.unconfirmed,
			slices.DeleteFunc(batch.IDs, func(id protocol.MessageID) bool { return slices.Contains(batch.Held, id) }),
		)
	}
	if len(s.unconfirmed) > aheadBatches && !s.impatient {
		s.impatient, err = s.confirmOldest(ctx, s.request.Wait, false)
	}
	return err
}

// confirmOldest waits for the receipts of the oldest batch. If the wait runs
// out, the batch gets another chance later, unless this is its last.
func (s *lineSender) confirmOldest(ctx context.Context, wait client.Seconds, last bool) (ranOut bool, err error) {
	missing, err := client.Await.Call(ctx, s.conn, client.AwaitRequest{IDs: s.unconfirmed[0], Wait: wait})
	if ranOut = len(missing) > 0 && missing[len(missing)-1].State == protocol.Queued; err != nil || (ranOut && !last) {
		return ranOut, err
	}
	s.unconfirmed = s.unconfirmed[1:]
	s.Undelivered += len(missing)
	if s.problem == nil && len(missing) > 0 {
		s.problem = outcome(missing[0], true)
	}
	return ranOut, nil
}
