package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"agentd/client"
	"agentd/protocol"
	"agentd/safetystop"
)

const (
	backlog = 100_000
	// minHalts is enough for a 99th percentile that is not simply the worst.
	minHalts = 200
	// haltGap leaves most of the time to the backlog, so that it drains at full speed.
	haltGap = 10 * time.Millisecond
	// pairedRuns is how often each of two compared things is timed, in turns.
	pairedRuns = 500

	haltTarget = 50 * time.Millisecond
	gateTarget = 1.5
	mcpTarget  = time.Millisecond
)

func stopSuite(ctx context.Context, h *harness) error {
	if err := measureHalts(ctx, h); err != nil {
		return err
	}
	p, err := h.startPair(ctx)
	if err != nil {
		return err
	}
	defer p.close()
	if err := measureGate(ctx, p.sender); err != nil {
		return err
	}
	return measureMCP(ctx, h, p)
}

func measureHalts(ctx context.Context, h *harness) error {
	var times []time.Duration
	backlogs := 0
	for ; len(times) < minHalts; backlogs++ {
		progress("draining a backlog; %d of %d halts timed", len(times), minHalts)
		more, err := haltBehindBacklog(ctx, h)
		if err != nil {
			return err
		} else if len(more) == 0 {
			return errors.New("the backlog drained before a halt could be timed")
		}
		times = append(times, more...)
	}
	p99 := percentile(times, 99)
	printTable(
		[]string{
			fmt.Sprintf("%d halts behind %d backlogs of %s", len(times), backlogs, grouped(backlog)),
			"p50",
			"p99",
			"worst",
		},
		[]string{
			"call to acknowledgement",
			milliseconds(median(times)),
			milliseconds(p99),
			milliseconds(percentile(times, 100)),
			verdict("target "+haltTarget.String(), p99 < haltTarget),
		},
	)
	return nil
}

// haltBehindBacklog times halts for as long as one backlog drains. Its pair is
// new, so it stays within the stops that a peer may send in an hour.
func haltBehindBacklog(ctx context.Context, h *harness) (times []time.Duration, err error) {
	p, err := h.startPair(ctx)
	if err != nil {
		return nil, err
	}
	defer p.close()
	if err := queueBacklog(ctx, h, p); err != nil {
		return nil, err
	}
	principal, err := h.dialAsPrincipal(ctx, p.receiver)
	if err != nil {
		return nil, err
	}
	defer principal.Close()
	if _, err := asPrincipal(ctx, h, p.sender, client.Resume, client.ResumeRequest{}); err != nil {
		return nil, err
	}
	for len(times) < protocol.MaxStops {
		if err := pause(ctx, haltGap); err != nil {
			return nil, err
		}
		if received, err := p.received(ctx); err != nil || received >= backlog {
			return times, err
		}
		took, err := timed(func() error { return p.haltReceiver(ctx) })
		if err != nil {
			return nil, err
		}
		times = append(times, took)
		if _, err := client.Resume.Call(ctx, principal, client.ResumeRequest{}); err != nil {
			return nil, err
		}
	}
	return times, nil
}

// queueBacklog leaves the pair connected and the sender halted, so that the
// whole backlog waits for the sender's resume.
func queueBacklog(ctx context.Context, h *harness, p *pair) error {
	p.receiver.stop()
	if err := p.queue(ctx, h.texts, backlog); err != nil {
		return err
	}
	if _, err := client.Halt.Call(ctx, p.sender.conn, client.StopRequest{}); err != nil {
		return err
	}
	if err := p.receiver.start(ctx); err != nil {
		return err
	}
	return p.awaitConnected(ctx)
}

// haltReceiver returns once the signed acknowledgement is back.
func (p *pair) haltReceiver(ctx context.Context) error {
	results, err := client.Halt.Call(
		ctx,
		p.sender.conn,
		client.StopRequest{Peer: p.receiver.name, Wait: client.In(patience)},
	)
	if err == nil && (!results[0].Acknowledged || results[0].State != safetystop.Halted) {
		return fmt.Errorf("a halt was not acknowledged: %s", results[0].Detail)
	}
	return err
}

func measureGate(ctx context.Context, d *daemon) error {
	const call = `{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"go test ./... > /tmp/test.log"}}`
	process := func(name string) func() error {
		return func() error {
			cmd := d.command(ctx, name)
			cmd.Stdin = strings.NewReader(call)
			_, err := output(cmd)
			return err
		}
	}
	medians, err := inTurns(pairedRuns, process("version"), process("gate"))
	if err != nil {
		return err
	}
	version, gate := medians[0], medians[1]
	ratio := gate.Seconds() / version.Seconds()
	fmt.Println()
	printTable(
		[]string{"agentd version", milliseconds(version)},
		[]string{
			"agentd gate",
			milliseconds(gate),
			fmt.Sprintf("%.2fx", ratio),
			verdict(fmt.Sprintf("target %.1fx", gateTarget), ratio <= gateTarget),
		},
	)
	return nil
}

// measureMCP stops the receiver, so that no send waits for the delivery of the one before.
func measureMCP(ctx context.Context, h *harness, p *pair) error {
	p.receiver.stop()
	server, err := startMCP(p.sender.command(ctx, "mcp"))
	if err != nil {
		return err
	}
	defer server.stop()
	request := func() client.SendRequest {
		return client.SendRequest{
			Peer:        p.receiver.name,
			Text:        h.texts.take(1)[0],
			SendOptions: client.SendOptions{Tier: protocol.TierOpen},
		}
	}
	medians, err := inTurns(pairedRuns, func() error {
		_, err := client.Send.Call(ctx, p.sender.conn, request())
		return err
	}, func() error {
		return server.useTool("send", request())
	})
	if err != nil {
		return err
	}
	socket, mcp := medians[0], medians[1]
	if status, err := p.sender.status(ctx); err != nil || status.Undelivered != 2*pairedRuns {
		return errors.Join(err, fmt.Errorf("%d of %d sends were queued", status.Undelivered, 2*pairedRuns))
	}
	fmt.Println()
	printTable(
		[]string{"send on the socket", milliseconds(socket)},
		[]string{
			"send over MCP",
			milliseconds(mcp),
			"+" + milliseconds(mcp-socket),
			verdict("target +"+mcpTarget.String(), mcp-socket <= mcpTarget),
		},
	)
	return nil
}
