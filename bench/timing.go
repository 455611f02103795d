package main

import (
	"os/exec"
	"time"
)

func timed(fn func() error) (time.Duration, error) {
	began := time.Now()
	err := fn()
	return time.Since(began), err
}

// timeCommand times the whole process.
func timeCommand(cmd *exec.Cmd) (time.Duration, error) {
	return timed(func() error {
		_, err := output(cmd)
		return err
	})
}

// inTurns calls each of calls n times, in rotation, and returns their median times.
func inTurns(n int, calls ...func() error) ([]time.Duration, error) {
	times := make([][]time.Duration, len(calls))
	for range n {
		for i, call := range calls {
			took, err := timed(call)
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], took)
		}
	}
	medians := make([]time.Duration, len(calls))
	for i := range medians {
		medians[i] = median(times[i])
	}
	return medians, nil
}

// medianTime takes a measurement once in each round.
func (h *harness) medianTime(measure func() (time.Duration, error)) (time.Duration, error) {
	times := make([]time.Duration, h.rounds)
	for i := range times {
		var err error
		if times[i], err = measure(); err != nil {
			return 0, err
		}
	}
	return median(times), nil
}
