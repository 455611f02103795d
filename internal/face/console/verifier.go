package console

import (
	"context"
	"sync"
	"time"

	"agentd/client"
	"agentd/protocol"
)

// verificationLife is how old a check may be before opening the log starts another.
const verificationLife = 10 * time.Minute

// A verification is the latest check of the log.
type verification struct {
	Running bool
	Ended   protocol.Time // zero if none has
	Entries uint64
	Failure error
}

// A verifier checks the log in the background, since a long one takes seconds.
type verifier struct {
	ctx  context.Context
	conn *client.Conn

	mu     sync.Mutex
	latest verification
}

func (f *verifier) state() verification {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.latest
}

// start begins a check, unless one is running or is younger than maxAge.
func (f *verifier) start(maxAge time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.latest.Running || time.Since(f.latest.Ended.Local()) < maxAge {
		return
	}
	f.latest.Running = true
	go func() {
		verified, err := client.Verify.Call(f.ctx, f.conn, client.None{})
		f.mu.Lock()
		defer f.mu.Unlock()
		f.latest = verification{Ended: protocol.At(time.Now()), Entries: verified.Entries, Failure: err}
	}()
}

func verify(v *visit) outcome {
	v.verifier.start(0)
	return outcome{to: logPage}
}
