package main

import "time"

func timed(fn func() error) (time.Duration, error) {
	began := time.Now()
	err := fn()
	return time.Since(began), err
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
