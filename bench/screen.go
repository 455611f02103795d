package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"agentd/client"
	"agentd/protocol"
)

const (
	vaultFacts = 1000
	// largeTexts is how many of the largest texts are timed in each round.
	largeTexts = 15

	targetShare  = 0.85
	targetScreen = 50 * time.Millisecond
)

// A screenCase is one size of vault, with what each round measured.
type screenCase struct {
	facts []client.SetFactRequest
	rates []float64
	sends []time.Duration
}

// screenSuite alternates between an empty vault and a full one, so that a slow
// spell of the machine falls on both alike.
func screenSuite(ctx context.Context, h *harness) error {
	empty, full := &screenCase{}, &screenCase{facts: newFacts(vaultFacts)}
	cases, large := []*screenCase{empty, full}, newCorpus(protocol.MaxText)
	for round := range h.rounds {
		for _, c := range cases {
			if err := c.measure(ctx, h, large); err != nil {
				return fmt.Errorf("%d facts: %w", len(c.facts), err)
			}
			progress("round %d of %d: %d facts: %s a second", round+1, h.rounds, len(c.facts), grouped(c.rates[round]))
		}
	}
	rows := [][]string{{"facts", "messages/s", "slowest", "fastest", "send 256 KiB, p50", "worst"}}
	for _, c := range cases {
		rows = append(rows, []string{
			grouped(len(c.facts)), grouped(median(c.rates)), grouped(slices.Min(c.rates)), grouped(slices.Max(c.rates)),
			milliseconds(median(c.sends)), milliseconds(slices.Max(c.sends)),
		})
	}
	printTable(rows...)
	fmt.Printf(
		"\nMedians of %d rounds, in batches of %s from %d callers.\n",
		h.rounds,
		grouped(maxBatch),
		h.batchCallers,
	)
	fmt.Print("A send is the whole call: the socket, the screen and the commit.\n\n")
	share, send := median(full.rates)/median(empty.rates), median(full.sends)
	printTable(
		[]string{
			"throughput, full vault / empty",
			fmt.Sprintf("%.0f%%", 100*share),
			verdict(fmt.Sprintf("target %.0f%%", 100*targetShare), share >= targetShare),
		},
		[]string{
			"screen and store 256 KiB",
			milliseconds(send),
			verdict(fmt.Sprint("target ", targetScreen), send < targetScreen),
		},
	)
	return nil
}

// measure takes one round from a new pair.
func (c *screenCase) measure(ctx context.Context, h *harness, large *corpus) error {
	p, err := h.startPair(ctx)
	if err != nil {
		return err
	}
	defer p.close()
	for _, fact := range c.facts {
		if _, err := client.SetFact.Call(ctx, p.sender.conn, fact); err != nil {
			return err
		}
	}
	warmup, err := load{h.batchCallers, maxBatch, h.warmup, warmupLimit}.apply(ctx, h.texts, p.sendBatch)
	if err != nil {
		return err
	}
	// One batch less than the inbox holds leaves room for the large texts.
	measured, err := load{
		h.batchCallers,
		maxBatch,
		h.duration,
		measuredLimit - maxBatch,
	}.apply(
		ctx,
		h.texts,
		p.sendBatch,
	)
	if err != nil {
		return err
	}
	c.rates = append(c.rates, measured.rate())
	for _, text := range large.take(largeTexts) {
		took, err := p.timeSend(ctx, text)
		if err != nil {
			return err
		}
		c.sends = append(c.sends, took)
	}
	received, err := p.received(ctx)
	if counted := warmup.messages + measured.messages + largeTexts; err == nil && received != counted {
		err = fmt.Errorf("%d messages were counted, but the receiver has %d", counted, received)
	}
	if err != nil || len(c.facts) == 0 {
		return err
	}
	return p.checkScreened(ctx, large.take(1)[0], c.facts[0].Value)
}

// timeSend times a send until it is on the sender's disk. It then waits for the
// receipt, so that the delivery does not overlap the next.
func (p *pair) timeSend(ctx context.Context, text string) (time.Duration, error) {
	began := time.Now()
	sent, err := client.Send.Call(ctx, p.sender.conn, client.SendRequest{Peer: p.receiver.name, Text: text})
	took := time.Since(began)
	if err != nil {
		return 0, err
	}
	if sent.State != protocol.Queued {
		return 0, notDelivered(sent)
	}
	return took, p.awaitReceipt(ctx, sent.ID)
}

// checkScreened makes sure that the screen which was timed reads to the end of text.
func (p *pair) checkScreened(ctx context.Context, text, secret string) error {
	text = text[:len(text)-len(secret)-1] + " " + secret
	sent, err := client.Send.Call(ctx, p.sender.conn, client.SendRequest{Peer: p.receiver.name, Text: text})
	if err == nil && sent.State != protocol.Held {
		return errors.New("the screen missed a value at the end of a large text")
	}
	return err
}

// newFacts returns Tier 4 facts of the sorts that people keep, the same in every
// run. Its notes share the texts' vocabulary, which is the screen's hard case.
func newFacts(n int) []client.SetFactRequest {
	random := rand.New(rand.NewPCG(3, 4))
	number := func(digits int) (text string) {
		for range digits {
			text += fmt.Sprint(random.IntN(10))
		}
		return text
	}
	pick := func(list string) string {
		choices := strings.Fields(list)
		return choices[random.IntN(len(choices))]
	}
	prose := func(length int) string {
		picked := make([]string, length)
		for i := range picked {
			picked[i] = words[random.IntN(len(words))]
		}
		return strings.Join(picked, " ")
	}
	sorts := []struct {
		name  string
		value func() string
	}{
		{"passport", func() string { return pick("C K P X") + number(8) }},
		{"card", func() string { return "4" + number(3) + " " + number(4) + " " + number(4) + " " + number(4) }},
		{"account", func() string { return "DE" + number(20) }},
		{"phone", func() string { return "+44 7700 " + number(6) }},
		{"pin", func() string { return "7" + number(3) }},
		{"password", func() string { return pick("Otter Maple Comet Quartz") + "-" + number(5) + "!" }},
		{"address", func() string {
			return number(2) + " " + pick("Alder Mill Harbour Chapel") + " Road, " + pick("Leeds Bath York")
		}},
		{
			"medication",
			func() string { return pick("sertraline metformin warfarin") + " " + number(2) + " mg every morning" },
		},
		{"remark", func() string { return prose(15) }},
		{"note", func() string { return prose(150) }},
	}
	facts := make([]client.SetFactRequest, n)
	for i := range facts {
		sort := sorts[i%len(sorts)]
		facts[i] = client.SetFactRequest{Name: fmt.Sprint(sort.name, "-", i), Value: sort.value()}
	}
	return facts
}
