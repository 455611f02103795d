package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"agentd/client"
	"agentd/protocol"
)

// matrixCalls is how often each cell is timed.
const matrixCalls = 15

// A timing is one operation through one interface.
type timing struct {
	label string
	call  func() error
}

// matrixSuite times the everyday operations through each interface that has
// them, on a small store and a large one, with short texts and long ones.
func matrixSuite(ctx context.Context, h *harness) error {
	rows := [][]string{{"messages stored"}, {"bytes in a text"}}
	for _, n := range []int{baseline, h.messages} {
		columns, err := measureMatrix(ctx, h, n)
		if err != nil {
			return fmt.Errorf("with %s messages: %w", grouped(n), err)
		}
		for _, c := range columns {
			for i, label := range c.labels {
				if i == len(rows) {
					rows = append(rows, []string{label})
				}
				rows[i] = append(rows[i], c.values[i])
			}
		}
	}
	printTable(rows...)
	fmt.Printf("\nMedians of %d calls. A send waits for its receipt, and the inbox and the log's page hold texts of that size.\n", matrixCalls)
	return nil
}

// measureMatrix returns a column for each size of text, at the receiver of n messages.
func measureMatrix(ctx context.Context, h *harness, n int) (columns []*column, err error) {
	p, err := h.startPair(ctx)
	if err != nil {
		return nil, err
	}
	defer p.close()
	if err := fill(ctx, h, p, n); err != nil {
		return nil, err
	}
	for _, size := range []int{100, 200 << 10} {
		c := &column{}
		c.add("messages stored", grouped(n))
		c.add("bytes in a text", grouped(size))
		if err := c.timeInterfaces(ctx, h, p, newCorpus(size)); err != nil {
			return nil, err
		}
		columns = append(columns, c)
	}
	return columns, nil
}

func (c *column) timeInterfaces(ctx context.Context, h *harness, p *pair, texts *corpus) error {
	const unread = 50
	d := p.receiver
	server, err := startMCP(d.command(ctx, "mcp"))
	if err != nil {
		return err
	}
	defer server.stop()
	web, err := openConsole(ctx, h, d)
	if err != nil {
		return err
	}
	for _, text := range texts.take(unread) {
		if err := p.sendOne(ctx, text); err != nil {
			return err
		}
	}
	for _, t := range timings(ctx, p, texts, server, web) {
		times := make([]time.Duration, matrixCalls)
		for i := range times {
			if times[i], err = timed(t.call); err != nil {
				return fmt.Errorf("%s: %w", t.label, err)
			}
		}
		c.add(t.label, milliseconds(median(times)))
	}
	return acknowledge(ctx, d, unread)
}

func timings(ctx context.Context, p *pair, texts *corpus, server *mcpServer, web *browser) []timing {
	d := p.receiver
	command := func(args ...string) func() error {
		return func() error {
			cmd := d.command(ctx, args...)
			if args[0] == "send" {
				cmd.Stdin = strings.NewReader(texts.take(1)[0])
			}
			_, err := output(cmd)
			return err
		}
	}
	page := func(name string) func() error { return func() error { return web.load(name) } }
	tool := func(name string, arguments any) error { return server.call("tools/call", toolCall{name, arguments}) }
	request := func() client.SendRequest {
		return client.SendRequest{Peer: p.sender.name, Text: texts.take(1)[0], SendOptions: client.SendOptions{Tier: protocol.TierOpen, Wait: client.In(patience)}}
	}
	return []timing{
		{"status, command", command("status")},
		{"status, socket", func() error { return perform(ctx, d, client.GetStatus, client.None{}) }},
		{"status, MCP", func() error { return tool("status", client.None{}) }},
		{"inbox, command", command("inbox")},
		{"inbox, socket", func() error { return perform(ctx, d, client.Inbox, client.InboxRequest{}) }},
		{"inbox, MCP", func() error { return tool("inbox", client.InboxRequest{}) }},
		{"log, command", command("log")},
		{"log, socket", func() error { return perform(ctx, d, client.Log, client.LogRequest{}) }},
		{"log, console", page("log")},
		{"conversations, console", page("conversations")},
		{"send, command", command("send", p.sender.name, "-", "--wait", patience.String())},
		{"send, socket", func() error { return perform(ctx, d, client.Send, request()) }},
		{"send, MCP", func() error { return tool("send", request()) }},
	}
}

func perform[In, Out any](ctx context.Context, d *daemon, op client.Op[In, Out], in In) error {
	_, err := op.Call(ctx, d.conn, in)
	return err
}
