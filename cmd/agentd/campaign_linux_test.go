package main

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"testing"
	"time"

	"agentd/client"
)

var (
	campaignLength = flag.Duration("campaign", 0, "run TestCampaign, with faults for this long")
	campaignSeed   = flag.Uint64("seed", 1, "picks the faults and the operations of TestCampaign")
)

// thorough is the length from which a campaign fails if it has left out a feature.
const thorough = 5 * time.Minute

// TestCampaign has five daemons use every feature under every fault, and then
// checks what they and their drivers have recorded.
func TestCampaign(t *testing.T) {
	if *campaignLength == 0 {
		t.Skip("give it a length, like -campaign 1m")
	}
	// An interrupt ends the faults early, so that the namespaces are still removed.
	interrupted, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	w := newWorld(t, *campaignLength)
	w.introduce()

	ctx, cancel := context.WithTimeout(interrupted, *campaignLength)
	var drivers sync.WaitGroup
	defer drivers.Wait()
	defer cancel()
	seeds := rand.New(rand.NewPCG(*campaignSeed, 0))
	dice := func() *rand.Rand { return rand.New(rand.NewPCG(seeds.Uint64(), 0)) }
	for _, n := range w.nodes {
		for _, role := range []func(*driver){(*driver).talk, (*driver).coordinate, (*driver).read, (*driver).oversee} {
			d := &driver{n, ctx, dice()}
			drivers.Go(func() { d.repeat(role) })
		}
	}
	w.torment(ctx, dice())
	drivers.Wait()
	t.Logf("seed %d:\n%s", *campaignSeed, w.record.summary())
	if interrupted.Err() != nil {
		t.Fatal("interrupted")
	}

	must(t, poll(w.hub.hubAnswers))
	w.drain(dice())
	e := w.collect()
	t.Log(e.summary())
	violations := e.check()
	if *campaignLength >= thorough {
		violations = append(violations, e.unused()...)
	}
	for _, v := range violations[:min(len(violations), 50)] {
		t.Error(v)
	}
	if !t.Failed() {
		expectPlantsCaught(t, e)
	}
}

// drain lets the healed world come to rest. The last message on each route
// brings the receipt that settles whatever was withdrawn before it.
func (w *world) drain(dice *rand.Rand) {
	w.t.Helper()
	var drivers []*driver
	for _, n := range w.nodes {
		drivers = append(drivers, &driver{n, w.t.Context(), dice})
	}
	rest := func() {
		calm := 0
		err := poll(func() (err error) {
			for _, d := range drivers {
				if unrest := d.settle(); unrest != nil {
					calm, err = 0, unrest
				}
			}
			calm++
			if err == nil && calm < 3 {
				err = errors.New("it does not stay at rest")
			}
			return err
		})
		if err != nil {
			w.t.Errorf("it did not drain: %v", err)
		}
	}
	began := time.Now()
	rest()
	for _, d := range drivers {
		for _, peer := range d.peers() {
			d.post(&letter{to: peer.name}, client.SendOptions{})
		}
	}
	rest()
	w.t.Logf("it drained in %v", time.Since(began).Round(time.Second))
}
