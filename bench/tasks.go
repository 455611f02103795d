package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"agentd/client"
)

const openTasks, claims, claimTarget = 10_000, 500, 5 * time.Millisecond

// tasksSuite has one worker claim and finish tasks from the front of a long queue.
func tasksSuite(ctx context.Context, h *harness) error {
	p, err := h.startPair(ctx)
	if err != nil {
		return err
	}
	defer p.close()
	var filling errgroup.Group
	filling.SetLimit(32)
	for i := range openTasks + claims {
		filling.Go(func() error {
			_, err := client.NewTask.Call(
				ctx,
				p.sender.conn,
				client.TaskRequest{Text: fmt.Sprint("Count the photos in album ", i), To: []string{"analyst"}},
			)
			return err
		})
	}
	if err := filling.Wait(); err != nil {
		return err
	}
	granted, err := asPrincipal(
		ctx,
		h,
		p.sender,
		client.Grant,
		client.GrantRequest{From: "analyst", Narrowing: client.Narrowing{Credits: new(claims)}},
	)
	if err != nil {
		return err
	}
	worker, err := client.Dial(ctx, p.sender.home)
	if err != nil {
		return err
	}
	defer worker.Close()
	if _, err := client.Assume.Call(ctx, worker, client.TokenRequest{Token: granted.Token}); err != nil {
		return err
	}
	took, err := timeClaims(ctx, worker)
	if err != nil {
		return err
	}
	p99 := percentile(took, 99)
	printTable(
		[]string{"", "median", "p99"},
		[]string{
			"claim, " + grouped(openTasks) + " open",
			milliseconds(median(took)),
			milliseconds(p99),
			verdict("target "+claimTarget.String(), p99 < claimTarget),
		},
	)
	return nil
}

func timeClaims(ctx context.Context, worker *client.Conn) (took []time.Duration, err error) {
	for range claims {
		began := time.Now()
		if _, err := client.ClaimTask.Call(ctx, worker, client.ClaimRequest{}); err != nil {
			return nil, err
		}
		took = append(took, time.Since(began))
		// This fails unless the claim gave it a task.
		result := client.ReportRequest{Event: "result", Result: "412"}
		if _, err := client.ReportWork.Call(ctx, worker, result); err != nil {
			return nil, err
		}
	}
	return took, nil
}
