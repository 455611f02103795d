package socket

import (
	"bufio"
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// serveTaking serves calls that take something away: "wait" once it is cancelled, and any other at once.
func serveTaking(t *testing.T, putBack *atomic.Int32) net.Conn {
	ours, theirs := net.Pipe()
	go Serve(t.Context(), theirs, func(ctx context.Context, method string, _ []byte) (any, error) {
		if method == "wait" {
			<-ctx.Done()
		}
		IfUnheard(ctx, func() { putBack.Add(1) })
		return "taken", nil
	})
	t.Cleanup(func() { _ = ours.Close() })
	return ours
}

func expectPutBack(t *testing.T, putBack *atomic.Int32, want int32) {
	t.Helper()
	time.Sleep(time.Second)
	if got := putBack.Load(); got != want {
		t.Fatalf("%d were put back, want %d", got, want)
	}
}

func TestACallWhoseCallerHasGoneTakesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var putBack atomic.Int32
		c := NewClient(serveTaking(t, &putBack))
		ctx, cancel := context.WithCancel(t.Context())
		go func() { _ = c.Call(ctx, "wait", nil, new(string)) }()
		go func() { _ = c.Call(t.Context(), "wait", nil, new(string)) }()
		if err := c.Call(t.Context(), "take", nil, new(string)); err != nil {
			t.Fatal(err)
		}
		expectPutBack(t, &putBack, 0)
		cancel()
		expectPutBack(t, &putBack, 1)
		_ = c.Close()
		expectPutBack(t, &putBack, 2)
	})
}

func TestACancellationThatCrossesItsAnswerUndoesItOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var putBack atomic.Int32
		conn := serveTaking(t, &putBack)
		_, _ = io.WriteString(conn, `{"jsonrpc":"2.0","id":"a","method":"take"}`+"\n")
		bufio.NewScanner(conn).Scan()
		for _, id := range []string{`"a"`, `"a"`, `"b"`, `null`} {
			_, _ = io.WriteString(conn, `{"jsonrpc":"2.0","method":"$/cancelRequest","params":{"id":`+id+"}}\n")
		}
		expectPutBack(t, &putBack, 1)
	})
}
