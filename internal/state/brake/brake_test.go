package brake_test

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"agentd/internal/edge/store"
	"agentd/internal/state/brake"
	"agentd/internal/testkit/ruletest"
	. "agentd/internal/testkit/statetest"
	"agentd/protocol"
	"agentd/safetystop"
	"agentd/transcripts"
)

func TestMain(m *testing.M) { Main(m) }

type fixture struct {
	*State
	*brake.Brake
	read uint64
}

func newFixture(t T) *fixture {
	f := &fixture{State: New(t, "alice")}
	f.Check(f.Home.WriteStopMark(safetystop.Standing{State: safetystop.Running}))
	f.open()
	return f
}

func (f *fixture) open() {
	f.Brake = ruletest.Must(brake.Open(f.DB, f.Journal, f.Alerts, f.Peers, f.Log, f.Home))
}

func (f *fixture) restart() {
	f.Restart()
	f.open()
}

// expect checks both what the daemon goes by, and the mark that the gate goes by.
func (f *fixture) expect(want safetystop.State) {
	f.Helper()
	Equal(f, "the state", f.Standing().State, want)
	Equal(f, "the mark", ruletest.Must(f.Home.ReadStopMark()).State, want)
}

func (f *fixture) resume(ids ...protocol.MessageID) {
	f.Write(func(tx *store.Tx) { f.Resume(tx, ids) })
}

func halt(by protocol.ID) safetystop.Stop {
	stop := brake.Local(safetystop.Standing{State: safetystop.Halted}, safetystop.Requested, "")
	stop.By = by
	return stop
}

func pause(d time.Duration) safetystop.Stop {
	return brake.Local(safetystop.Standing{State: safetystop.Paused, Until: Now().Add(d)}, safetystop.Requested, "")
}

func TestOnlyACommittedResumeOrTimeEndsAStop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { rapid.SyncTest(t, stopAndResume) })
}

func stopAndResume(t *rapid.T) {
	f := newFixture(t)
	var halted bool
	var until protocol.Time
	t.Repeat(map[string]func(*rapid.T){
		"halt": func(t *rapid.T) {
			f.Engage(halt(protocol.ID{rapid.ByteMax(2).Draw(t, "by")}))
			halted = true
		},
		"pause": func(t *rapid.T) {
			stop := pause(time.Duration(rapid.IntRange(1, 3).Draw(t, "hours")) * time.Hour)
			f.Engage(stop)
			until = max(until, stop.Until)
		},
		"save":         func(*rapid.T) { f.Write(f.Save) },
		"fail to save": func(*rapid.T) { f.Undo(f.Save) },
		"resume": func(*rapid.T) {
			f.resume(f.Stops().IDs()...)
			halted, until = false, 0
		},
		"fail to resume": func(*rapid.T) { f.Undo(func(tx *store.Tx) { f.Resume(tx, f.Stops().IDs()) }) },
		"resume another": func(*rapid.T) { f.resume(protocol.MessageID{9}) },
		"wait":           func(*rapid.T) { time.Sleep(time.Hour) },
		"restart":        func(*rapid.T) { f.restart() },
		"": func(*rapid.T) {
			switch {
			case halted:
				f.expect(safetystop.Halted)
			case Now() < until:
				f.expect(safetystop.Paused)
				Equal(t, "the pause's end", f.Standing().Until, until)
			default:
				f.expect(safetystop.Running)
			}
		},
	})
}

func TestAResumeLeavesAStopThatItDidNotName(t *testing.T) {
	for name, by := range map[string]protocol.ID{"another's": {2}, "a repeat": {1}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.Engage(halt(protocol.ID{1}))
			f.Write(f.Save)
			shown := f.Stops().IDs()
			f.Engage(halt(by))
			f.resume(shown...)
			f.expect(safetystop.Halted)
		})
	}
}

func TestAHaltDuringAResumeHolds(t *testing.T) {
	f := newFixture(t)
	f.Engage(halt(protocol.ID{}))
	f.Write(func(tx *store.Tx) {
		f.Resume(tx, f.Stops().IDs())
		f.Engage(halt(protocol.ID{}))
	})
	f.expect(safetystop.Halted)
}

func TestTheMarkCanStopTheAgentButNotFreeIt(t *testing.T) {
	for name, c := range map[string]struct {
		stored bool
		mark   string // none if empty
	}{
		"removed":       {true, ""},
		"made to run":   {true, `{"state":"running"}`},
		"made to halt":  {false, `{"state":"halted"}`},
		"made nonsense": {false, `{"state":"fine"}`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			if c.stored {
				f.Engage(halt(protocol.ID{}))
				f.Write(f.Save)
			}
			f.Check(os.Remove(f.Home.StopMark()))
			if c.mark != "" {
				f.Check(os.WriteFile(f.Home.StopMark(), []byte(c.mark), 0o600))
			}
			f.restart()
			f.expect(safetystop.Halted)
		})
	}
}

func TestAPauseIsLoggedAndEndsByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.Go(f.Run)
		f.Engage(pause(time.Minute))
		time.Sleep(time.Minute - time.Millisecond)
		f.expect(safetystop.Paused)
		Equal(t, "the stops logged", len(f.Logged(transcripts.Stopped)), 1)
		changed := f.Changed()
		time.Sleep(time.Millisecond)
		<-changed
		synctest.Wait()
		f.expect(safetystop.Running)
		Equal(t, "the ends logged", len(f.Logged(transcripts.Resumed)), 1)
	})
}

// turns has the agent read and answer n messages, and returns how many answers could go.
func (f *fixture) turns(n int) (allowed int) {
	f.Write(func(tx *store.Tx) {
		for range n {
			f.NoteRead(f.read)
			f.read++
			if f.Spend(tx, protocol.TierOpen) {
				allowed++
			}
		}
	})
	return allowed
}

func TestWhatEachBudgetDoesToALoop(t *testing.T) {
	for mode, want := range map[safetystop.Mode]struct {
		allowed, alerts int
		state           safetystop.State
	}{
		safetystop.Default: {120, 1, safetystop.Running},
		safetystop.Strict:  {20, 1, safetystop.Halted},
		safetystop.Shadow:  {130, 0, safetystop.Running},
		safetystop.Off:     {130, 0, safetystop.Running},
	} {
		t.Run(string(mode), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t)
				f.Write(func(tx *store.Tx) { f.SetBudget(tx, mode) })
				allowed := f.turns(10)
				f.restart() // which refills nothing
				Equal(t, "the sends allowed", allowed+f.turns(120), want.allowed)
				f.expect(want.state)
				f.Read(func(tx *store.Tx) { Equal(t, "the alerts", len(f.Alerts.Recent(tx)), want.alerts) })
			})
		})
	}
}

func TestResumingRefillsAStrictBudget(t *testing.T) {
	f := newFixture(t)
	f.Write(func(tx *store.Tx) { f.SetBudget(tx, safetystop.Strict) })
	f.turns(21)
	f.resume(f.Stops().IDs()...)
	Equal(t, "the sends allowed", f.turns(20), 20)
	f.expect(safetystop.Running)
}

func TestLendingNeverMakesCredits(t *testing.T) {
	f := newFixture(t)
	lend := func(credits int) (lent bool) {
		f.Write(func(tx *store.Tx) { lent = f.Lend(tx, credits) })
		return lent
	}
	f.Write(func(tx *store.Tx) { f.SetBudget(tx, safetystop.Strict) })
	Equal(t, "15 of 20", lend(15), true)
	Equal(t, "6 of 5", lend(6), false)
	lend(-100)
	Equal(t, "21 of 20", lend(21), false)
	Equal(t, "20 of 20", lend(20), true)
}
