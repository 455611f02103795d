package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"agentd/client"
	"agentd/internal/edge/hub"
)

const (
	// hubShare is the part of the direct throughput that a hub aims to keep.
	hubShare = 0.5
	// idleShare is the part of one core that an idle daemon aims to stay under.
	idleShare = 0.001
)

func hubSuite(ctx context.Context, h *harness) error {
	for _, part := range []func(context.Context, *harness) error{hubThroughput, hubCrowd, hubIdle} {
		if err := part(ctx, h); err != nil {
			return err
		}
		fmt.Println()
	}
	return nil
}

// A hubProcess is a running `agentd hub run`.
type hubProcess struct {
	*process
	home hub.Home
}

// startHub makes a hub, which the caller must close.
func (h *harness) startHub(ctx context.Context) (*hubProcess, error) {
	dir, err := os.MkdirTemp(h.dir, "hub")
	if err != nil {
		return nil, err
	}
	program := daemon{binary: h.binary, home: dir}
	p, err := startProcess(program.command(ctx, "hub", "run", "--listen", "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	s := &hubProcess{p, hub.Home(dir)}
	err = await(ctx, "the hub to start", func() (bool, error) {
		_, err := hub.Call[[]hub.Member](ctx, s.home, hub.MethodMembers, client.None{})
		return err == nil, s.alive()
	})
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *hubProcess) close() {
	s.stop()
	_ = os.RemoveAll(string(s.home))
}

func (s *hubProcess) invite(ctx context.Context) (client.HubRequest, error) {
	invitation, err := hub.Call[hub.Invitation](ctx, s.home, hub.MethodInvite, hub.InviteRequest{})
	return client.HubRequest{Code: invitation.Code}, err
}

func (s *hubProcess) enrol(ctx context.Context, h *harness, d *daemon) error {
	request, err := s.invite(ctx)
	if err == nil {
		_, err = asPrincipal(ctx, h, d, client.JoinHub, request)
	}
	return err
}

// hubInstance is two daemons that can reach only their hub.
type hubInstance struct {
	agentdInstance
	hub *hubProcess
}

func startOverHub(ctx context.Context, h *harness, style string) (instance, error) {
	s, err := h.startHub(ctx)
	if err != nil {
		return nil, err
	}
	p, err := h.startPairOn(ctx, s, true)
	if err != nil {
		s.close()
		return nil, err
	}
	return hubInstance{agentdInstance{p, style != ""}, s}, nil
}

func (i hubInstance) close() {
	i.pair.close()
	i.hub.close()
}

// hubThroughput alternates between the two paths, under each load in each round.
func hubThroughput(ctx context.Context, h *harness) error {
	var loads []throughputCase
	for _, callers := range h.callers {
		loads = append(loads, throughputCase{callers: callers, batch: 1})
	}
	for _, batch := range h.batches {
		loads = append(loads, throughputCase{style: "batch", callers: h.batchCallers, batch: batch})
	}
	var cases []*throughputCase
	for _, c := range loads {
		direct, relayed := c, c
		direct.system, relayed.system = system{
			name:  "direct",
			start: startAgentd,
		}, system{
			name:  "hub",
			start: startOverHub,
		}
		cases = append(cases, &direct, &relayed)
	}
	if err := measureCases(ctx, h, cases); err != nil {
		return err
	}
	rows := [][]string{{"messages/s", "callers", "direct", "hub", "ratio"}}
	for i := 0; i < len(cases); i += 2 {
		c := cases[i]
		direct, relayed := median(each(c, sample.rate)), median(each(cases[i+1], sample.rate))
		rows = append(rows, []string{
			fmt.Sprintf("%d a call", c.batch), strconv.Itoa(c.callers), grouped(direct), grouped(relayed),
			fmt.Sprintf("%.2f", relayed/direct), verdict(fmt.Sprint("target ", hubShare), relayed >= hubShare*direct),
		})
	}
	printTable(rows...)
	return nil
}

// hubIdle watches a pair that is connected both directly and through a hub.
func hubIdle(ctx context.Context, h *harness) error {
	s, err := h.startHub(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	p, err := h.startPairOn(ctx, s, false)
	if err != nil {
		return err
	}
	defer p.close()
	progress("idling for %v", idleTime+h.idle)
	if err := pause(ctx, idleTime); err != nil {
		return err
	}
	processes := []*process{p.sender.process, p.receiver.process, s.process}
	var before []time.Duration
	for _, running := range processes {
		before = append(before, running.cpu())
	}
	if err := pause(ctx, h.idle); err != nil {
		return err
	}
	rows := [][]string{{"idle for " + h.idle.String(), "resident", "anonymous", "of a core"}}
	for i, name := range []string{"inviter", "joiner", "hub"} {
		m, share := processes[i].memory(), (processes[i].cpu()-before[i]).Seconds()/h.idle.Seconds()
		row := []string{name, megabytes(m.resident), megabytes(m.anonymous), fmt.Sprintf("%.3f%%", 100*share)}
		if processes[i] != s.process && m.resident > 0 {
			row = append(
				row,
				verdict("target "+megabytes(idleTarget), m.resident < idleTarget),
				verdict(fmt.Sprintf("target %.1f%%", 100*idleShare), share < idleShare),
			)
		}
		rows = append(rows, row)
	}
	printTable(rows...)
	return p.checkBothPaths(ctx)
}

func (p *pair) checkBothPaths(ctx context.Context) error {
	for i, d := range p.daemons() {
		status, err := d.status(ctx)
		if err != nil {
			return err
		}
		peer, err := client.ShowPeer.Call(ctx, d.conn, client.PeerRequest{Peer: p.daemons()[1-i].name})
		if err != nil {
			return err
		}
		if !status.NATS.Mailbox || peer.Path != "direct" {
			return fmt.Errorf("the %s was not on both transports", d.name)
		}
	}
	return nil
}
