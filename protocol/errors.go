package protocol

import (
	"errors"
	"fmt"
)

// A Code sorts errors by what the caller should do about them.
type Code string

// The error codes.
const (
	Failed     Code = "failed"      // something broke
	Invalid    Code = "invalid"     // the request is wrong
	Refused    Code = "refused"     // a rule or a limit forbids it; nothing is pending
	Pending    Code = "pending"     // it is held until a principal acts
	Stopped    Code = "stopped"     // the agent is halted or paused
	NotRunning Code = "not-running" // there is no daemon to ask
	TimedOut   Code = "timed-out"   // the wait ran out; what was queued stays queued
	Stale      Code = "stale"       // what was shown has changed, so nothing was done
)

var codes = map[Code]struct {
	wire int64
	exit int
}{
	Failed:     {-32603, 1},
	Invalid:    {-32602, 2},
	Refused:    {-32003, 3},
	Pending:    {-32004, 4},
	Stopped:    {-32005, 5},
	NotRunning: {-32006, 6},
	TimedOut:   {-32007, 7},
	Stale:      {-32008, 3},
}

// Wire returns the JSON-RPC error code for c.
func (c Code) Wire() int64 { return codes[c].wire }

// Exit returns the process exit status for c.
func (c Code) Exit() int { return codes[c].exit }

// CodeFromWire is the inverse of [Code.Wire]. What it does not know is [Failed].
func CodeFromWire(wire int64) Code {
	for code, numbers := range codes {
		if numbers.wire == wire {
			return code
		}
	}
	return Failed
}

// Errorf is [fmt.Errorf] for an error that carries c.
func (c Code) Errorf(format string, args ...any) error {
	return &codedError{fmt.Errorf(format, args...), c}
}

// CodeOf returns the outermost code in err's chain, or [Failed] if it has none.
func CodeOf(err error) Code {
	if coded, ok := errors.AsType[*codedError](err); ok {
		return coded.code
	}
	return Failed
}

type codedError struct {
	error
	code Code
}

func (e *codedError) Unwrap() error { return e.error }
