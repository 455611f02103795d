package main

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// A fault strikes a node, and returns its cure. Two faults of one part never overlap.
type fault struct {
	name, part string
	onlyHub    bool
	strike     func(n *node, dice *rand.Rand) (heal func())
}

var faults = []fault{
	{"SIGKILL", "process", false, killAndRestart},
	{"SIGKILL", "process", false, killAndRestart},
	{"SIGSTOP", "process", false, freeze},
	{"hub restart", "process", true, killAndRestart},
	{"hub wipe", "process", true, wipe},
	{"partition", "routes", false, partition},
	{"packet loss", "cable", false, losePackets},
	{"clock jump", "clock", false, skew},
	{"night", "night", true, night},
	{"full disk", "disk", false, fillDisk},
}

// torment deals out faults, a few at a time, and heals them all once ctx has
// ended. Their order and their victims follow from dice alone.
func (w *world) torment(ctx context.Context, dice *rand.Rand) {
	type ailment struct {
		heal  func()
		until int
	}
	ailments := map[string]ailment{}
	heal := func(step int) {
		for _, part := range slices.Sorted(maps.Keys(ailments)) {
			if a := ailments[part]; a.until <= step {
				delete(ailments, part)
				a.heal()
			}
		}
	}
	const longest = 6 // steps
	step := 0
	defer func() { heal(step + longest) }()
	for {
		for _, i := range dice.Perm(len(faults)) {
			step++
			if !pause(ctx, time.Second+time.Duration(dice.Int64N(int64(3*time.Second)))) {
				return
			}
			heal(step)
			f, n := faults[i], pick(dice, w.all()...)
			if f.onlyHub {
				n = w.hub
			}
			part := n.name + "'s " + f.part
			if _, ailing := ailments[part]; !ailing {
				until := step + 1 + dice.IntN(longest)
				w.t.Logf(
					"%s step %d: %s of %s, until step %d",
					time.Now().Format(time.TimeOnly),
					step,
					f.name,
					n.name,
					until,
				)
				w.record.count("fault: "+f.name, "struck")
				ailments[part] = ailment{f.strike(n, dice), until}
			}
		}
	}
}

// pause waits, and reports whether ctx is still alive.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func pick[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

func killAndRestart(n *node, dice *rand.Rand) func() {
	n.kill()
	if dice.IntN(2) == 0 {
		n.start()
		return func() {}
	}
	return func() { n.start() }
}

func freeze(n *node, _ *rand.Rand) func() {
	must(n.t, n.running.cmd.Process.Signal(syscall.SIGSTOP))
	return func() { must(n.t, n.running.cmd.Process.Signal(syscall.SIGCONT)) }
}

func wipe(n *node, _ *rand.Rand) func() {
	n.kill()
	must(n.t, os.RemoveAll(filepath.Join(n.home, "jetstream")))
	return func() { n.start() }
}

// partition has n's packets for some others go to nobody, with no word to either end.
func partition(n *node, dice *rand.Rand) func() {
	var cut []string
	for _, other := range n.world.all() {
		if other != n && dice.IntN(3) > 0 {
			cut = append(cut, other.machine.address)
			must(
				n.t,
				n.machine.ip(
					"neighbour",
					"replace",
					other.machine.address,
					"lladdr",
					"02:00:00:00:00:01",
					"dev",
					"eth0",
					"nud",
					"permanent",
				),
			)
		}
	}
	return func() {
		for _, address := range cut {
			must(n.t, n.machine.ip("neighbour", "delete", address, "dev", "eth0"))
		}
	}
}

// losePackets drops at random or, on a kernel without netem, whatever overflows
// a slow cable with room for one packet.
func losePackets(n *node, _ *rand.Rand) func() {
	add := []string{"tc", "qdisc", "add", "dev", "eth0", "root"}
	how := "netem"
	if n.exec(append(add, "netem", "loss", "25%", "delay", "20ms", "15ms")...) != nil {
		how = "tbf"
		must(n.t, n.exec(append(add, "tbf", "rate", "128kbit", "burst", "1600", "limit", "1600")...))
	}
	n.world.record.count("fault: packet loss", how)
	return func() { must(n.t, n.exec("tc", "qdisc", "delete", "dev", "eth0", "root")) }
}

func skew(n *node, dice *rand.Rand) func() {
	by := pick(dice, 2*time.Minute, 10*time.Minute, 3*time.Hour, 100*time.Hour)
	if dice.IntN(2) == 0 {
		by = -by
	}
	n.t.Logf("%s's clock moves by %v", n.name, by)
	must(n.t, n.clock.jump(by))
	return func() { must(n.t, n.clock.jump(-by)) }
}

// night moves every clock on for good, so that nudges leave, tickets lapse and secrets are erased.
func night(hub *node, _ *rand.Rand) func() {
	for _, n := range hub.world.all() {
		must(n.t, n.clock.jump(7*time.Hour))
	}
	return func() {}
}

func fillDisk(n *node, _ *rand.Rand) func() {
	filler, err := os.Create(filepath.Join(n.disk, "filler"))
	must(n.t, err)
	for block := make([]byte, 1<<20); err == nil; {
		_, err = filler.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		n.t.Fatalf("the disk did not fill: %v", err)
	}
	must(n.t, filler.Close())
	return func() { must(n.t, os.Remove(filler.Name())) }
}
