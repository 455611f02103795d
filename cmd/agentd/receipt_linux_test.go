package main

import (
	"fmt"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"agentd/client"
	"agentd/protocol"
)

func TestAReceiptThatCouldNotBeStoredIsDrawnAgain(t *testing.T) {
	t.Parallel()
	ctx, alice, bob := t.Context(), startMortal(t, "alice"), startMortal(t, "bob")
	must(t, pair(ctx, alice.home, bob.home, "spouse"))
	limitWrites := func(bytes uint64) {
		must(
			t,
			unix.Prlimit(
				alice.daemon.cmd.Process.Pid,
				unix.RLIMIT_FSIZE,
				&unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY},
				nil,
			),
		)
	}
	send := func(wait client.Seconds) protocol.MessageID {
		sent, err := client.Send.Call(
			ctx,
			alice.conn,
			client.SendRequest{Peer: "bob", Text: "hello", SendOptions: client.SendOptions{Wait: wait}},
		)
		must(t, err)
		return sent.ID
	}
	send(client.In(patience))

	must(t, bob.daemon.cmd.Process.Signal(syscall.SIGSTOP))
	id := send(0)
	limitWrites(0)
	must(t, bob.daemon.cmd.Process.Signal(syscall.SIGCONT))
	_, err := client.Await.Call(
		ctx,
		alice.conn,
		client.AwaitRequest{IDs: []protocol.MessageID{id}, Wait: client.In(patience)},
	)
	must(t, err)
	emptied := func() error {
		status, err := client.GetStatus.Call(ctx, alice.conn, client.None{})
		must(t, err)
		if status.Undelivered > 0 {
			return fmt.Errorf("%d messages still wait", status.Undelivered)
		}
		return nil
	}
	if emptied() == nil {
		t.Fatal("the receipt was stored, though nothing can be written")
	}
	limitWrites(unix.RLIM_INFINITY)
	must(t, poll(emptied))
}
