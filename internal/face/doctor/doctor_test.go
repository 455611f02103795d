package doctor

import (
	"errors"
	"strings"
	"testing"
	"time"

	"agentd/client"
	"agentd/internal/edge/config"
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
		want   client.CheckState
	}{
		"down":              {func(f *Findings) { f.Status, f.Daemon = nil, protocol.NotRunning.Errorf("down") }, "daemon", client.CheckAdvice},
		"frozen":            {func(f *Findings) { f.Status, f.Daemon = nil, errors.New("timeout") }, "daemon", client.CheckWrong},
		"halted":            {func(f *Findings) { f.Status.State = safetystop.Halted }, "daemon", client.CheckAdvice},
		"damaged store":     {func(f *Findings) { f.Store, f.Log = errors.New("cut"), errors.New("cut") }, "store", client.CheckWrong},
		"altered log":       {func(f *Findings) { f.Log = errors.New("changed") }, "log", client.CheckWrong},
		"clock gone back":   {func(f *Findings) { f.Examined.Latest = now.Add(time.Hour) }, "clock", client.CheckWrong},
		"clocks disagree":   {alert("stalled-clock", time.Minute), "clock", client.CheckWrong},
		"clocks disagreed":  {alert("clock", 3*time.Hour), "clock", client.CheckAdvice},
		"no transport":      {func(f *Findings) { f.Status.Addresses = nil }, "transports", client.CheckWrong},
		"hub refuses":       {func(f *Findings) { f.Status.NATS = client.NATS{URL: "tls://hub", Problem: "refused"} }, "transports", client.CheckWrong},
		"peer away":         {func(f *Findings) { f.Status.Peers, f.Status.Undelivered = 1, 1 }, "transports", client.CheckAdvice},
		"bad token":         {discord(client.DiscordLimited, client.DiscordBadToken), "discord", client.CheckWrong},
		"rate limit":        {discord(client.DiscordLimited), "discord", client.CheckAdvice},
		"no hook":           {func(f *Findings) { f.Protection.Runtimes[0] = client.Runtime{Name: "codex", Installed: true} }, "hooks", client.CheckAdvice},
		"hook is off":       {func(f *Findings) { f.Protection.Runtimes[0].Gated = false }, "hooks", client.CheckWrong},
		"keys not replaced": {func(f *Findings) { f.Protection.OldKeys = true }, "isolation", client.CheckWrong},
		"sudo asks nothing": {func(f *Findings) { f.Protection.Administrator = true }, "isolation", client.CheckWrong},
		"no wall":           {func(f *Findings) { f.Protection.Isolated = false }, "isolation", client.CheckWrong},
		"old workspace":     {func(f *Findings) { f.Protection.LeftBehind = "/old" }, "isolation", client.CheckWrong},
		"a hole":            {func(f *Findings) { f.Protection.Runtimes[0].Holes = []client.Gap{{Detail: "A.", Remedy: "B."}} }, "holes", client.CheckAdvice},
		"no companion":      {func(f *Findings) { f.Status.Protection = client.Protection{Isolated: true, Unseen: "gone"} }, "companion", client.CheckWrong},
		"not upgraded":      {func(f *Findings) { f.Status.Version = "v0.0.1" }, "daemon", client.CheckAdvice},
		"no backup":         {func(f *Findings) { f.Examined.Backups = client.Backups{} }, "backups", client.CheckAdvice},
		"old backup":        {func(f *Findings) { f.Examined.Backups.Last = now.Add(-2 * stale) }, "backups", client.CheckAdvice},
		"failed daily one":  {alert("backup", time.Minute), "backups", client.CheckWrong},
	} {
		f := Findings{
			Word:   stepName,
			Shared: true,
			Now:    now.Local(),
			Status: &client.Status{
				Standing:  safetystop.Standing{State: safetystop.Running},
				Addresses: []string{"/ip4/127.0.0.1/tcp/1"},
			},
			Examined: client.Examined{Latest: now, Backups: client.Backups{Last: now, Daily: "/backups"}},
		}
		f.Status.Version, f.Protection.Isolated = config.Version(), true
		f.Protection.Runtimes = []client.Runtime{{Name: "codex", Installed: true, Connected: true, Gated: true}}
		c.change(&f)
		f.Protection = f.Protection.Judge()
		all := Diagnose(f)
		for _, got := range all {
			if got.Name == c.check && (got.State != c.want || got.Remedy == "") ||
				got.Name != c.check && got.State != client.CheckOK && got.State != client.CheckSkipped {
				t.Errorf("%s: %+v", name, got)
			}
		}
		if err := Verdict(all); (err != nil) != (c.want == client.CheckWrong) {
			t.Errorf("%s: the verdict is %v", name, err)
		}
	}
}

func TestRoom(t *testing.T) {
	for free, want := range map[uint64]client.CheckState{1 << 20: client.CheckWrong, 1 << 30: client.CheckAdvice, 2 << 30: client.CheckOK} {
		if got := room(free, 1<<30); got.State != want {
			t.Errorf("with %d bytes free: %+v", free, got)
		}
	}
}

func TestEveryFaultIsNamedOnce(t *testing.T) {
	faulty := func(gated bool, detail string) client.Runtime {
		return client.Runtime{Connected: true, Gated: gated, Faults: []client.Gap{{Detail: detail}}}
	}
	for _, isolated := range []bool{true, false} {
		p := client.Protection{Isolated: isolated}
		p.Runtimes = []client.Runtime{faulty(true, "First."), faulty(false, "Second."), faulty(false, "Third.")}
		f := Findings{Protection: p.Judge(), Word: stepName}
		said := hooks(f).Detail + isolation(f).Detail
		for _, r := range p.Runtimes {
			if strings.Count(said, r.Faults[0].Detail) != 1 {
				t.Errorf("isolated %t: it says %q", isolated, said)
			}
		}
	}
}

func stepName(h protocol.Hint) string { return string(h.Step) }
