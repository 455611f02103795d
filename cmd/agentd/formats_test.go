//go:build unix

package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"agentd/client"
	"agentd/internal/daemon"
	"agentd/internal/edge/config"
	"agentd/internal/edge/store"
	"agentd/protocol"
)

var writeWorkspace = flag.Bool(
	"write-workspace",
	false,
	"keep a new workspace of the current format in testdata/workspaces",
)

// current is the kept workspace of this version's format.
var current = fmt.Sprintf("testdata/workspaces/format-%d.tar.gz", store.Format)

// TestWriteWorkspace also runs without the flag, so that its script still works when it is needed.
func TestWriteWorkspace(t *testing.T) {
	t.Parallel()
	path, err := filepath.Abs(current)
	must(t, err)
	if !*writeWorkspace {
		path = filepath.Join(t.TempDir(), "unwanted.tar.gz")
	}
	runScripts(t, testscript.Params{Dir: "testdata/workspaces", Setup: func(env *testscript.Env) error {
		env.Setenv("FIXTURE", path)
		return setUpScript(env)
	}})
}

// TestEveryFormatOpens fails when a change would strand a workspace that exists.
// The cure is to read the old form too, and never to write the old workspace anew.
func TestEveryFormatOpens(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob("testdata/workspaces/*.tar.gz")
	must(t, err)
	if !slices.Contains(archives, current) {
		t.Errorf("there is no %s; write it with -run WriteWorkspace -write-workspace", current)
	}
	for _, archive := range archives {
		for name, age := range map[string]time.Duration{"a minute later": time.Minute, "ten years later": 10 * 365 * 24 * time.Hour} {
			t.Run(filepath.Base(archive)+"/"+name, func(t *testing.T) { reopen(t, unpack(t, archive), age, checkKept) })
		}
		t.Run(filepath.Base(archive)+"/its backup", func(t *testing.T) {
			dir, secret := t.TempDir(), filepath.Join(t.TempDir(), "passphrase")
			must(t, os.WriteFile(secret, []byte(passphrase), 0o600))
			file := filepath.Join(string(unpack(t, archive)), "alice.backup")
			restore := exec.CommandContext(
				t.Context(),
				"agentd",
				"restore",
				file,
				"--home",
				dir,
				"--passphrase-file",
				secret,
			)
			out, err := restore.CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			reopen(t, config.Workspace(dir), time.Minute, checkVault)
		})
	}
}

func unpack(t *testing.T, archive string) config.Workspace {
	t.Helper()
	dir := t.TempDir()
	must(t, exec.CommandContext(t.Context(), "tar", "-xzf", archive, "-C", dir).Run())
	return config.Workspace(dir)
}

// A reopened workspace has a daemon with a fake clock, and the principal's connection to it.
type reopened struct {
	*testing.T
	conn *client.Conn
	age  time.Duration
}

// reopen runs check at that long after the last entry of w's log, whatever today's date.
func reopen(t *testing.T, w config.Workspace, age time.Duration, check func(reopened)) {
	examined, err := daemon.Examine(w)
	must(t, err)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(examined.Latest.Add(age).Local()))
		d, err := daemon.Start(w, daemon.Options{Brief: true})
		must(t, err)
		defer func() { must(t, d.Close()) }()
		r := reopened{t, d.Connect(), age}
		defer r.conn.Close()
		synctest.Wait() // for the timers that are overdue
		ask(r, client.Unlock, client.UnlockRequest{Passphrase: passphrase})
		ask(r, client.Verify, client.None{})
		check(r)
		ask(r, client.Verify, client.None{})
	})
}

func ask[In, Out any](r reopened, op client.Op[In, Out], in In) Out {
	r.Helper()
	out, err := op.Call(r.Context(), r.conn, in)
	if err != nil {
		r.Fatalf("%s: %v", op.Name, err)
	}
	return out
}

func checkVault(r reopened) {
	for name, want := range map[string]string{"diary": "kept under the stairs", "passport": "X4471902", "wifi": "purple-otter", "blood": "AB negative"} {
		if got := ask(r, client.GetFact, client.FactRequest{Name: name}).Value; got != want {
			r.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func checkKept(r reopened) {
	checkVault(r)
	peers := ask(r, client.Peers, client.None{})
	if len(peers) != 1 || peers[0].Name != "bob-agent" || peers[0].Template != "spouse" {
		r.Errorf("the peers are %+v", peers)
	}
	items := ask(r, client.Inbox, client.InboxRequest{})
	if len(items) < 2 || items[0].Text != "sealed to the first key" || items[1].Text != "to the new keys" {
		r.Errorf("the inbox is %+v", items)
	}
	now := protocol.At(time.Now())
	if busy := ask(r, client.Busy, client.BusyRequest{From: now, To: now.Add(8 * 24 * time.Hour)}); len(busy) == 0 {
		r.Error("the calendar has lost its weekly lunch")
	}
	tickets := ask(r, client.Tickets, client.None{})
	release := slices.IndexFunc(tickets, func(t client.Ticket) bool { return t.Kind == "release" })
	if fresh := r.age < time.Hour; fresh != (release >= 0) {
		r.Fatalf("the tickets are %+v", tickets)
	} else if !fresh {
		return
	}
	if tasks := ask(r, client.Tasks, client.TasksRequest{}); len(tasks) != 1 || tasks[0].Text != "Book the table" {
		r.Errorf("the tasks are %+v", tasks)
	}
	if queued := ask(r, client.Outbox, client.OutboxRequest{}); len(queued) != 1 {
		r.Errorf("the outbox is %+v", queued)
	}
	request := client.ApproveRequest{ID: tickets[release].ID.String()}
	if decided := ask(r, client.Approve, request); decided.Message.State != protocol.Queued {
		r.Errorf("approving gave %+v", decided)
	}
}

func TestErasingAllTakesWhatAFastClockDated(t *testing.T) {
	t.Parallel()
	reopen(t, unpack(t, current), -24*time.Hour, func(r reopened) {
		if erased := ask(r, client.Erase, client.EraseRequest{All: true}); erased.Erased == 0 {
			r.Errorf("erasing all gave %+v", erased)
		}
	})
}
