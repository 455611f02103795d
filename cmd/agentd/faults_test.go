//go:build unix

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"agentd/client"
	"agentd/internal/daemon"
	"agentd/internal/edge/config"
	"agentd/internal/edge/socket"
	"agentd/protocol"
)

// TestFaultDescriptorsLeak counts for the whole process, so it runs alone.
func TestFaultDescriptorsLeak(t *testing.T) {
	home := config.Workspace(filepath.Join(t.TempDir(), "alice"))
	must(t, makeWorkspace(string(home), protocol.Layers{0, 1}))
	d, err := daemon.Start(home, daemon.Options{})
	must(t, err)
	defer d.Close()
	must(t, d.Listen())
	count := func() (descriptors, goroutines int) {
		open, err := os.ReadDir("/dev/fd")
		must(t, err)
		return len(open), runtime.NumGoroutine()
	}
	descriptors, goroutines := count()
	// Clients leave in silence, in the middle of a request, after one, and during a long poll.
	requests := []string{
		"",
		`{"jsonrpc":`,
		`{"jsonrpc":"2.0","id":1,"method":"status"}` + "\n",
		`{"jsonrpc":"2.0","id":1,"method":"inbox","params":{"wait":3600}}` + "\n",
	}
	for i := range 10_000 {
		conn, err := socket.Dial(t.Context(), home.Socket())
		must(t, err)
		fmt.Fprint(conn, requests[i%len(requests)])
		must(t, conn.Close())
		if i%50 == 0 { // so that the listener's queue never fills
			_, err = call(t.Context(), string(home), client.GetStatus, client.None{})
			must(t, err)
		}
	}
	must(t, poll(func() error {
		if d, g := count(); d > descriptors+2 || g > goroutines+5 {
			return fmt.Errorf("%d descriptors became %d, and %d goroutines %d", descriptors, d, goroutines, g)
		}
		return nil
	}))
}

func TestAHangingWebhookDelaysNothing(t *testing.T) {
	t.Parallel()
	called, released := make(chan struct{}, 100), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		called <- struct{}{}
		<-released
	}))
	defer server.Close()
	defer close(released)
	ctx, alice, bob := t.Context(), startMortal(t, "alice"), startMortal(t, "bob")
	must(t, pair(ctx, alice.home, bob.home, "spouse"))
	_, err := call(ctx, alice.home, client.SetWake, client.Wake{Name: "hangs", URL: server.URL})
	must(t, err)
	for i := range 3 {
		_, err := call(
			ctx,
			bob.home,
			client.Send,
			client.SendRequest{
				Peer:        "alice",
				Text:        "hello",
				SendOptions: client.SendOptions{Wait: client.In(patience)},
			},
		)
		must(t, err)
		if i == 0 {
			<-called
		}
	}
	// Had anything waited for the webhook, that would have timed out and raised an alert.
	status, err := call(ctx, alice.home, client.GetStatus, client.None{})
	must(t, err)
	if status.Unread != 3 || len(status.Alerts) > 0 {
		t.Fatalf("the status is %+v", status)
	}
	must(t, alice.daemon.terminate())
}
