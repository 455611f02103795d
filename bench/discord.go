package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"time"

	"agentd/client"
	"agentd/internal/testkit/discordtest"
)

const (
	burstSize, burstBatch = 10_000, 100
	// The mirror aims at no more posts than this for a burst, and to keep this share of the throughput.
	postsTarget, keptTarget = 20, 0.9
)

func discordSuite(ctx context.Context, h *harness) error {
	var plain, mirrored []float64
	posts := 0
	for round := range h.rounds {
		without, _, err := sendBurst(ctx, h, false)
		if err != nil {
			return err
		}
		with, made, err := sendBurst(ctx, h, true)
		if err != nil {
			return err
		}
		plain, mirrored, posts = append(plain, without), append(mirrored, with), max(posts, made)
		progress("round %d of %d: %s a second without, %s with", round+1, h.rounds, grouped(without), grouped(with))
	}
	kept := median(mirrored) / median(plain)
	printTable(
		[]string{"messages a second without the mirror", grouped(median(plain))},
		[]string{"with it", grouped(median(mirrored))},
		[]string{"throughput kept", fmt.Sprintf("%.0f%%", 100*kept), verdict("target 90%", kept >= keptTarget)},
		[]string{
			"most posts for " + grouped(burstSize) + " messages",
			grouped(posts),
			verdict("target 20", posts <= postsTarget),
		},
	)
	return nil
}

// sendBurst times one burst between new daemons, and counts the posts that tell of all of it.
func sendBurst(ctx context.Context, h *harness, mirror bool) (rate float64, posts int, err error) {
	discord := discordtest.New()
	defer discord.Close()
	server := httptest.NewServer(discord)
	defer server.Close()
	p, err := h.startPair(ctx)
	if err != nil {
		return 0, 0, err
	}
	defer p.close()
	if mirror {
		access := client.DiscordAccess{
			Mode:     client.DiscordBot,
			Secret:   discordtest.Token,
			Channel:  discordtest.Channel,
			Endpoint: server.URL,
		}
		r := client.DiscordRequest{
			DiscordAccess: access,
			BindRequest:   client.BindRequest{Peers: []string{p.receiver.name}},
		}
		if _, err := asPrincipal(ctx, h, p.sender, client.SetDiscord, r); err != nil {
			return 0, 0, err
		}
		// With an account, the daemon also follows the log for alerts.
		if _, err := asPrincipal(ctx, h, p.sender, client.LinkDiscord, client.LinkRequest{Account: "1"}); err != nil {
			return 0, 0, err
		}
	}
	if err := pause(ctx, time.Second/2); err != nil { // for the handshake that tells the peer
		return 0, 0, err
	}
	s, err := load{callers: 4, batch: burstBatch, duration: patience, limit: burstSize}.apply(ctx, h.texts, p.sendBatch)
	if err == nil && mirror {
		err = await(ctx, "the mirror to catch up", func() (bool, error) { return told(discord) == s.messages, nil })
	}
	return s.rate(), len(discord.Messages(discordtest.Channel)), err
}

var burstLine = regexp.MustCompile(`([\d,]+) messages ·`)

// told counts the messages that the channel tells of, singly or in bursts.
func told(discord *discordtest.Server) (messages int) {
	for _, post := range discord.Messages(discordtest.Channel) {
		messages += strings.Count(post.Content, " wrote to ")
		for _, match := range burstLine.FindAllStringSubmatch(post.Content, -1) {
			n, _ := strconv.Atoi(strings.ReplaceAll(match[1], ",", "")) // it is all digits
			messages += n
		}
	}
	return messages
}
