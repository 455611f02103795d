package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"agentd/client"
	"agentd/protocol"
)

var waitForReceipt = client.SendOptions{Wait: client.In(patience)}

// A pair is two new daemons, paired and connected.
type pair struct {
	dir              string
	sender, receiver *daemon
}

// startPair makes a pair, which the caller must close.
func (h *harness) startPair(ctx context.Context) (*pair, error) {
	return h.startPairOn(ctx, nil, false)
}

// startPairOn makes a pair whose daemons are members of hub, unless that is nil.
func (h *harness) startPairOn(ctx context.Context, hub *hubProcess, noDirect bool) (*pair, error) {
	dir, err := os.MkdirTemp(h.dir, "")
	if err != nil {
		return nil, err
	}
	p := &pair{dir: dir}
	if err := h.setUp(ctx, p, hub, noDirect); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (h *harness) setUp(ctx context.Context, p *pair, hub *hubProcess, noDirect bool) (err error) {
	if p.sender, err = h.startDaemon(ctx, p.dir, "sender", noDirect); err != nil {
		return err
	}
	if p.receiver, err = h.startDaemon(ctx, p.dir, "receiver", noDirect); err != nil {
		return err
	}
	if hub != nil {
		if err := hub.enrol(ctx, h, p.sender); err != nil {
			return err
		}
		if err := hub.enrol(ctx, h, p.receiver); err != nil {
			return err
		}
	}
	if err := h.introduce(ctx, p.sender, p.receiver); err != nil {
		return err
	}
	return p.awaitConnected(ctx)
}

func (p *pair) daemons() []*daemon { return []*daemon{p.sender, p.receiver} }

func (p *pair) awaitConnected(ctx context.Context) error {
	if err := p.sender.awaitOnline(ctx, 1); err != nil {
		return err
	}
	return p.receiver.awaitOnline(ctx, 1)
}

// sendOne returns once the receipt is back.
func (p *pair) sendOne(ctx context.Context, text string) error {
	sent, err := client.Send.Call(
		ctx,
		p.sender.conn,
		client.SendRequest{Peer: p.receiver.name, Text: text, SendOptions: waitForReceipt},
	)
	if err == nil && !sent.State.Arrived() {
		return notDelivered(sent)
	}
	return err
}

// sendBatch returns once every receipt is back.
func (p *pair) sendBatch(ctx context.Context, texts []string) error {
	batch, err := client.SendBatch.Call(
		ctx,
		p.sender.conn,
		client.BatchRequest{Peer: p.receiver.name, Texts: texts, SendOptions: waitForReceipt},
	)
	switch {
	case err != nil:
		return err
	case len(batch.IDs) != len(texts):
		return notDelivered(batch.Refused)
	case len(batch.Undelivered) > 0:
		return notDelivered(batch.Undelivered[0])
	}
	return nil
}

// queue sends n messages, and waits for no receipt.
func (p *pair) queue(ctx context.Context, texts *corpus, n int) error {
	for ; n > 0; n -= maxBatch {
		batch, err := client.SendBatch.Call(
			ctx,
			p.sender.conn,
			client.BatchRequest{Peer: p.receiver.name, Texts: texts.take(min(n, maxBatch))},
		)
		if err != nil {
			return err
		} else if len(batch.IDs) != min(n, maxBatch) {
			return notDelivered(batch.Refused)
		}
	}
	return nil
}

// deliver sends n messages, and returns once every receipt is back.
func (p *pair) deliver(ctx context.Context, texts *corpus, n int) (err error) {
	const batchBytes = 1 << 20 // well within what a request may hold
	most := min(maxBatch, batchBytes/len(texts.texts[0]))
	for ; n > 0 && err == nil; n -= most {
		err = p.sendBatch(ctx, texts.take(min(n, most)))
	}
	return err
}

// awaitReceipt returns once the receipt of a queued message is back.
func (p *pair) awaitReceipt(ctx context.Context, id protocol.MessageID) error {
	missing, err := client.Await.Call(
		ctx,
		p.sender.conn,
		client.AwaitRequest{IDs: []protocol.MessageID{id}, Wait: waitForReceipt.Wait},
	)
	if len(missing) > 0 {
		return notDelivered(missing[0])
	}
	return err
}

func notDelivered(sent client.Sent) error {
	return fmt.Errorf("a message is %s, not delivered: %s", sent.State, sent.Detail)
}

// received counts what is in the receiver's inbox.
func (p *pair) received(ctx context.Context) (int, error) {
	status, err := p.receiver.status(ctx)
	return status.Unread, err
}

// close stops the daemons and removes their workspaces.
func (p *pair) close() {
	for _, d := range p.daemons() {
		if d != nil {
			d.stop()
		}
	}
	_ = os.RemoveAll(p.dir)
}

// fill sends n messages, while the receiver reads and acknowledges them.
func fill(ctx context.Context, h *harness, p *pair, n int) error {
	progress("storing %s messages", grouped(n))
	began := time.Now()
	ends, ctx := errgroup.WithContext(ctx)
	ends.Go(func() error { return p.deliver(ctx, h.texts, n) })
	ends.Go(func() error { return acknowledge(ctx, p.receiver, n) })
	if err := ends.Wait(); err != nil {
		return err
	}
	progress("stored and acknowledged %s a second", grouped(float64(n)/time.Since(began).Seconds()))
	return nil
}

// acknowledge reads d's inbox until it has acknowledged n messages.
func acknowledge(ctx context.Context, d *daemon, n int) error {
	for n > 0 {
		items, err := client.Inbox.Call(
			ctx,
			d.conn,
			client.InboxRequest{Limit: client.MaxBatch, Wait: client.In(patience)},
		)
		if err != nil {
			return err
		}
		if len(items) == 0 {
			return fmt.Errorf("%d messages never reached the inbox", n)
		}
		var request client.AckRequest
		for _, item := range items {
			request.IDs = append(request.IDs, item.ID)
		}
		acked, err := client.Ack.Call(ctx, d.conn, request)
		if err != nil {
			return err
		}
		n -= acked.Acknowledged
	}
	return nil
}
