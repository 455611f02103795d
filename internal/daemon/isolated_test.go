package daemon_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"agentd/client"
	"agentd/internal/daemon"
	"agentd/internal/edge/config"
	"agentd/internal/face/companion"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
	"agentd/safetystop"
)

// isolate restarts n as it runs behind a wall, and returns the person's side.
func isolate(w *World, n *Node) config.Workspace {
	shared := config.Workspace(w.T.TempDir())
	n.Tune = func(o *daemon.Options) { o.Isolated, o.Share = true, shared }
	n.Stop()
	n.Start()
	return shared
}

// accompany gives n a companion until its daemon stops or leave is called.
func accompany(w *World, n *Node, inspect companion.Inspector) (leave func()) {
	conn := n.Daemon.Connect()
	go companion.Serve(w.T.Context(), conn, inspect)
	w.Settle(0)
	return func() {
		w.Check(conn.Close())
		w.Settle(0)
	}
}

func hooked(gated *atomic.Bool) companion.Inspector {
	return func(context.Context) (client.Inspection, error) {
		return client.Inspection{
			Runtimes: []client.Runtime{{Installed: true, Connected: true, Gated: gated.Load()}},
		}, nil
	}
}

func TestAHaltsAcknowledgementSaysWhetherTheHookIsActiveNow(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		isolate(w, alice)
		var gated atomic.Bool
		gated.Store(true)
		leave := accompany(w, alice, hooked(&gated))
		Do(alice, client.Gate, client.GateRequest{})
		Equal(w, "gated with the hook on", halt(bob, alice).Gated, true)
		gated.Store(false)
		Equal(w, "gated the moment after it was switched off", halt(bob, alice).Gated, false)
		gated.Store(true)
		leave()
		Equal(w, "gated with nobody to look", halt(bob, alice).Gated, false)
	})
}

func TestAHaltDoesNotWaitForTheCompanionAndIsAcknowledgedAfterACrash(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		isolate(w, alice)
		accompany(w, alice, func(ctx context.Context) (client.Inspection, error) {
			<-ctx.Done()
			return client.Inspection{}, ctx.Err()
		})
		w.Settle(time.Minute)
		acknowledged := make(chan client.Stopped)
		go func() { acknowledged <- halt(bob, alice) }()
		w.Settle(500 * time.Millisecond)
		Equal(
			w,
			"the state while the companion hangs",
			Do(alice, client.Gate, client.GateRequest{}).State,
			safetystop.Halted,
		)
		alice.Crash()
		Equal(w, "acknowledged", (<-acknowledged).Acknowledged, true)
	})
}

func TestAnIsolatedDaemonLeavesThePersonsFoldersToTheCompanion(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice := w.Add("alice")
		made := Do(alice, client.Backup, client.None{})
		err := alice.Agent.CopyBackup(w.T.Context(), new(bytes.Buffer), made.ID)
		Equal(w, "an agent's copy of a backup with no wall", protocol.CodeOf(err), protocol.Refused)

		isolate(w, alice)
		folder := w.T.TempDir()
		copies := func() int {
			found, _ := filepath.Glob(filepath.Join(folder, "*.backup"))
			return len(found)
		}
		if _, err := Try(alice, client.SetDaily, client.DailyRequest{Folder: folder}); err == nil || copies() > 0 {
			w.T.Fatalf("with no companion, the daemon wrote %d backups (%v)", copies(), err)
		}
		leave := accompany(w, alice, hooked(new(atomic.Bool)))
		Do(alice, client.SetDaily, client.DailyRequest{Folder: folder})
		w.Settle(9 * 24 * time.Hour)
		Equal(w, "the backups kept", copies(), 7)
		_, err = os.Stat(alice.Home.Backup())
		Equal(w, "the daemon's own copy is gone", os.IsNotExist(err), true)

		leave()
		w.Settle(25 * time.Hour)
		alerts := Do(alice, client.GetStatus, client.None{}).Alerts
		if len(alerts) != 1 || !strings.Contains(alerts[0].Text, "companion") {
			w.T.Errorf("the alerts are %v", alerts)
		}

		first := Do(alice, client.Backup, client.None{})
		Do(alice, client.Backup, client.None{})
		if alice.Agent.CopyBackup(w.T.Context(), new(bytes.Buffer), first.ID) == nil {
			w.T.Error("pages of a later backup were given for an earlier one")
		}
	})
}

func TestAStopThatNamesThisAgentStopsIt(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice, _ := w.Couple()
		for _, name := range []string{"self", "null", "Alice"} {
			Do(alice, client.Halt, client.StopRequest{Peer: name})
			Equal(w, "halted as "+name, alice.ResumeIfHalted(), true)
		}
	})
}
