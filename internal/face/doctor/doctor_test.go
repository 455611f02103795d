package doctor

import (
	"errors"
	"testing"
	"time"

	"agentd/client"
	"agentd/protocol"
	"agentd/safetystop"
)

func TestEachFindingChangesItsOwnCheck(t *testing.T) {
	now := protocol.At(time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC))
	alert := func(kind string, age time.Duration) func(*Findings) {
		return func(f *Findings) {
			f.Status.Alerts = []client.Alert{{Time: now.Add(-age), Kind: kind, Text: "Trouble."}}
		}
	}
	discord := func(problems ...client.DiscordProblem) func(*Findings) {
		return func(f *Findings) { f.Status.Discord = client.Discord{Mode: client.DiscordBot, Problems: problems} }
	}
	for name, c := range map[string]struct {
		change func(*Findings)
		check  string
		want   State
	}{
		"down":             {func(f *Findings) { f.Status, f.Daemon = nil, protocol.NotRunning.Errorf("down") }, "daemon", Advice},
		"frozen":           {func(f *Findings) { f.Status, f.Daemon = nil, errors.New("timeout") }, "daemon", Wrong},
		"halted":           {func(f *Findings) { f.Status.State = safetystop.Halted }, "daemon", Advice},
		"damaged store":    {func(f *Findings) { f.Store, f.Log = errors.New("cut"), errors.New("cut") }, "store", Wrong},
		"altered log":      {func(f *Findings) { f.Log = errors.New("changed") }, "log", Wrong},
		"clock gone back":  {func(f *Findings) { f.Examined.Latest = now.Add(time.Hour) }, "clock", Wrong},
		"clocks disagree":  {alert("stalled-clock", time.Minute), "clock", Wrong},
		"clocks disagreed": {alert("clock", 3*time.Hour), "clock", Advice},
		"no transport":     {func(f *Findings) { f.Status.Addresses = nil }, "transports", Wrong},
		"hub refuses":      {func(f *Findings) { f.Status.NATS = client.NATS{URL: "tls://hub", Problem: "refused"} }, "transports", Wrong},
		"peer away":        {func(f *Findings) { f.Status.Peers, f.Status.Undelivered = 1, 1 }, "transports", Advice},
		"bad token":        {discord(client.DiscordLimited, client.DiscordBadToken), "discord", Wrong},
		"rate limit":       {discord(client.DiscordLimited), "discord", Advice},
		"no hook":          {func(f *Findings) { f.Runtimes[0] = Runtime{Runtime: "codex", Installed: true} }, "hooks", Advice},
		"another hook":     {func(f *Findings) { f.Runtimes[0].Current = false }, "hooks", Advice},
		"unreadable hook":  {func(f *Findings) { f.Runtimes[0].Problem = "line 3" }, "hooks", Wrong},
		"no backup":        {func(f *Findings) { f.Examined.Backups = client.Backups{} }, "backups", Advice},
		"old backup":       {func(f *Findings) { f.Examined.Backups.Last = now.Add(-2 * stale) }, "backups", Advice},
		"failed daily one": {alert("backup", time.Minute), "backups", Wrong},
	} {
		f := Findings{
			Shared: true, Now: now.Local(),
			Status:   &client.Status{Standing: safetystop.Standing{State: safetystop.Running}, Addresses: []string{"/ip4/127.0.0.1/tcp/1"}},
			Examined: client.Examined{Latest: now, Backups: client.Backups{Last: now, Daily: "/backups"}},
			Runtimes: []Runtime{{Runtime: "codex", Installed: true, Hooked: true, Current: true}},
		}
		c.change(&f)
		all := Diagnose(f)
		for _, got := range all {
			if got.Name == c.check && (got.State != c.want || got.Remedy == "") || got.Name != c.check && got.State != OK && got.State != Skipped {
				t.Errorf("%s: %+v", name, got)
			}
		}
		if err := Verdict(all); (err != nil) != (c.want == Wrong) {
			t.Errorf("%s: the verdict is %v", name, err)
		}
	}
}

func TestRoom(t *testing.T) {
	for free, want := range map[uint64]State{1 << 20: Wrong, 1 << 30: Advice, 2 << 30: OK} {
		if got := room(free, 1<<30); got.State != want {
			t.Errorf("with %d bytes free: %+v", free, got)
		}
	}
}
