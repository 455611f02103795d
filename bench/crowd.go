package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"agentd/client"
	"agentd/identity"
	embedded "agentd/internal/daemon"
	"agentd/internal/edge/config"
	"agentd/protocol"
)

const (
	crowdPeers = 5
	// Each agent sends crowdSends messages to each peer, one message every crowdGap.
	crowdSends = 3
	crowdGap   = time.Second
)

// A member is a whole daemon inside this process, with only the hub to reach others by.
type member struct {
	name   string
	daemon *embedded.Daemon
	// The principal's connection sets up, and the agent's sends.
	principal, agent *client.Conn
	peers            []*member
}

// hubCrowd has many agents exchange messages through one hub.
func hubCrowd(ctx context.Context, h *harness) error {
	s, err := h.startHub(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	dir, err := os.MkdirTemp(h.dir, "crowd")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	rows := [][]string{{"the hub's memory", "resident", "anonymous"}}
	weigh := func(when string) {
		m := s.memory()
		rows = append(rows, []string{when, megabytes(m.resident), megabytes(m.anonymous)})
	}
	weigh("with no members")
	progress("starting and pairing %d agents", h.agents)
	var crowd []*member
	for i := range h.agents {
		m := &member{name: fmt.Sprintf("agent-%d", i)}
		if err := m.start(h, config.Workspace(filepath.Join(dir, m.name))); err != nil {
			return err
		}
		defer m.close()
		if err := m.enrol(ctx, h, s); err != nil {
			return err
		}
		crowd = append(crowd, m)
	}
	if err := pairCrowd(ctx, crowd); err != nil {
		return err
	}
	weigh("with all paired")
	times, err := exchange(ctx, h, crowd)
	if err != nil {
		return err
	}
	weigh("after the exchange")
	printTable(rows...)
	fmt.Printf(
		"\n%d agents with %d peers each sent %s messages. From the call to the receipt: p50 %s, p99 %s, worst %s.\n",
		h.agents,
		crowdPeers,
		grouped(
			len(times),
		),
		milliseconds(median(times)),
		milliseconds(percentile(times, 99)),
		milliseconds(slices.Max(times)),
	)
	return nil
}

func (m *member) start(h *harness, home config.Workspace) error {
	principal := identity.NewPrincipal(m.name+"-principal", identity.NewSeed())
	locked, _, err := principal.Lock(h.passphrase, identity.Cost{Passes: 1, MemoryKiB: 8, Lanes: 1})
	if err != nil {
		return err
	}
	if _, err := embedded.Create(home, principal, locked, m.name, protocol.Layers{0, 1, 2, 3}); err != nil {
		return err
	}
	if m.daemon, err = embedded.Start(home, embedded.Options{}); err != nil {
		return err
	}
	m.principal, m.agent = m.daemon.Connect(), m.daemon.Connect()
	return nil
}

func (m *member) close() {
	_, _, _ = m.principal.Close(), m.agent.Close(), m.daemon.Close()
}

func (m *member) enrol(ctx context.Context, h *harness, s *hubProcess) error {
	if _, err := client.Unlock.Call(ctx, m.principal, client.UnlockRequest{Passphrase: h.passphrase}); err != nil {
		return err
	}
	if _, err := client.SetBudget.Call(ctx, m.principal, client.BudgetRequest{Mode: "shadow"}); err != nil {
		return err
	}
	request, err := s.invite(ctx)
	if err == nil {
		_, err = client.JoinHub.Call(ctx, m.principal, request)
	}
	return err
}

// pairCrowd stands the agents in a ring, and pairs each with two on either side and the one opposite.
func pairCrowd(ctx context.Context, crowd []*member) error {
	const template = "spouse"
	pairings, ctx := errgroup.WithContext(ctx)
	pairings.SetLimit(8)
	for i, inviter := range crowd {
		steps := []int{1, 2}
		if i < len(crowd)/2 {
			steps = append(steps, len(crowd)/2)
		}
		for _, step := range steps {
			joiner := crowd[(i+step)%len(crowd)]
			inviter.peers, joiner.peers = append(inviter.peers, joiner), append(joiner.peers, inviter)
			pairings.Go(func() error {
				invite, err := client.Invite.Call(ctx, inviter.principal, client.InviteRequest{Template: template})
				if err == nil {
					_, err = client.Join.Call(
						ctx,
						joiner.principal,
						client.JoinRequest{Code: invite.Code, Template: template},
					)
				}
				return err
			})
		}
	}
	return pairings.Wait()
}

// exchange times each message from when it was due, so that a slow one cannot
// hide the wait of the next, and checks every inbox afterwards.
func exchange(ctx context.Context, h *harness, crowd []*member) ([]time.Duration, error) {
	const perAgent = crowdPeers * crowdSends
	progress("exchanging messages for %v", perAgent*crowdGap)
	times := make([]time.Duration, len(crowd)*perAgent)
	agents, sending := errgroup.WithContext(ctx)
	for i, m := range crowd {
		first := time.Now().Add(rand.N(crowdGap))
		agents.Go(func() error {
			for n := range perAgent {
				due := first.Add(time.Duration(n) * crowdGap)
				if err := pause(sending, time.Until(due)); err != nil {
					return err
				}
				sent, err := client.Send.Call(
					sending,
					m.agent,
					client.SendRequest{
						Peer:        m.peers[n%crowdPeers].name,
						Text:        h.texts.take(1)[0],
						SendOptions: waitForReceipt,
					},
				)
				if err != nil {
					return err
				}
				if !sent.State.Arrived() {
					return notDelivered(sent)
				}
				times[i*perAgent+n] = time.Since(due)
			}
			return nil
		})
	}
	if err := agents.Wait(); err != nil {
		return nil, err
	}
	for _, m := range crowd {
		status, err := client.GetStatus.Call(ctx, m.agent, client.None{})
		if err != nil {
			return nil, err
		}
		if status.Unread != perAgent {
			return nil, fmt.Errorf("%s was sent %d messages, but has %d", m.name, perAgent, status.Unread)
		}
	}
	return times, nil
}
