package main

import (
	"context"
	"time"

	"agentd/client"
)

const (
	// absence is how long the receiver stays stopped: enough for the sender to
	// have tried it, failed and backed off.
	absence = time.Second
	// catchupTarget is how soon after its return a daemon aims to have its mail.
	catchupTarget = 2 * time.Second
)

func catchupSuite(ctx context.Context, h *harness) error {
	p, err := h.startPair(ctx)
	if err != nil {
		return err
	}
	defer p.close()
	took, err := h.medianTime(func() (time.Duration, error) { return catchUp(ctx, p, h.texts.take(1)[0]) })
	if err != nil {
		return err
	}
	printTable(
		[]string{
			"start to receipt",
			milliseconds(took),
			verdict("target "+catchupTarget.String(), took <= catchupTarget),
		},
	)
	return nil
}

// catchUp stops the receiver, queues text for it, and times its return.
func catchUp(ctx context.Context, p *pair, text string) (time.Duration, error) {
	p.receiver.stop()
	sent, err := client.Send.Call(ctx, p.sender.conn, client.SendRequest{Peer: p.receiver.name, Text: text})
	if err != nil {
		return 0, err
	}
	if err := pause(ctx, absence); err != nil {
		return 0, err
	}
	began := time.Now()
	if err := p.receiver.start(ctx); err != nil {
		return 0, err
	}
	err = p.awaitReceipt(ctx, sent.ID)
	return time.Since(began), err
}
