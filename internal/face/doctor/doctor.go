// Package doctor judges a workspace. The caller gathers [Findings], from the
// daemon or without one, and [Diagnose] makes named checks of them, each with its remedy.
package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/protocol"
	"agentd/safetystop"
)

// Findings are what could be learnt of a workspace. Each error is that of the part which it names.
type Findings struct {
	Home config.Workspace
	// Shared is set if Home is only the directory that a daemon of another OS user shares.
	Shared bool
	Now    time.Time
	// HowToStart says, as a clause, what to do about the daemon being down.
	HowToStart string
	// Word puts a next step as a sentence, and the zero hint as "".
	Word func(protocol.Hint) string

	// Status is nil if no daemon answered, and then Daemon says why.
	Status *client.Status
	// Marked is the state in the stop mark, if that can be read.
	Marked   safetystop.State
	Examined client.Examined
	Verified client.Verified
	// Files are from [CheckFiles], or nil if only a daemon that does not answer could look at them.
	Files []client.Check
	// Protection is as the person's own process sees it.
	Protection client.Protection

	Daemon, Store, Log error
}

// A Check is the outcome of one.
type Check client.Check

var checks = []struct {
	name  string
	judge func(Findings) Check
}{
	{"daemon", daemon},
	{"settings", file("settings")},
	{"permissions", file("permissions")},
	{"keys", file("keys")},
	{"store", stored(store)},
	{"log", stored(log)},
	{"clock", stored(clock)},
	{"disk", file("disk")},
	{"transports", running(transports)},
	{"discord", running(discord)},
	{"hooks", hooks},
	{"backups", stored(backups)},
	{"isolation", isolation},
	{"holes", holes},
	{"companion", running(companion)},
}

// Diagnose returns every check, always in the same order.
func Diagnose(f Findings) (all []Check) {
	for _, c := range checks {
		outcome := c.judge(f)
		outcome.Name = c.name
		all = append(all, outcome)
	}
	return all
}

// Verdict returns an error that names the checks which are [client.CheckWrong], if any are.
func Verdict(all []Check) error {
	var names []string
	for _, c := range all {
		if c.State == client.CheckWrong {
			names = append(names, c.Name)
		}
	}
	if names == nil {
		return nil
	}
	return protocol.Failed.Errorf("something is wrong with: %s", strings.Join(names, ", "))
}

// file is for the check of that name from [CheckFiles].
func file(name string) func(Findings) Check {
	return func(f Findings) Check {
		if i := slices.IndexFunc(f.Files, func(c client.Check) bool { return c.Name == name }); i >= 0 {
			return Check(f.Files[i])
		}
		return Check{State: client.CheckSkipped, Detail: "Only the daemon can check this, and it does not answer."}
	}
}

// stored is for a check of the store, which a daemon that does not answer keeps to itself.
func stored(judge func(Findings) Check) func(Findings) Check {
	judge = unless(
		func(f Findings) bool { return f.Shared && f.Status == nil },
		"From a shared directory, this takes a running daemon.",
		judge,
	)
	return unless(Findings.stuck, "The daemon has the store, and does not answer.", judge)
}

func running(judge func(Findings) Check) func(Findings) Check {
	return unless(func(f Findings) bool { return f.Status == nil }, "This takes a running daemon.", judge)
}

func unless(skip func(Findings) bool, why string, judge func(Findings) Check) func(Findings) Check {
	return func(f Findings) Check {
		if skip(f) {
			return Check{State: client.CheckSkipped, Detail: why}
		}
		return judge(f)
	}
}

func (f Findings) stuck() bool {
	return f.Daemon != nil && protocol.CodeOf(f.Daemon) != protocol.NotRunning
}

// alert returns the daemon's latest alert of one of these kinds.
func (f Findings) alert(kinds ...string) (latest client.Alert, found bool) {
	if f.Status == nil {
		return latest, false
	}
	for _, a := range f.Status.Alerts {
		if slices.Contains(kinds, a.Kind) {
			latest, found = a, true
		}
	}
	return latest, found
}

func ok(format string, args ...any) Check {
	return Check{State: client.CheckOK}.saying(format, args...)
}
func advice(format string, args ...any) Check {
	return Check{State: client.CheckAdvice}.saying(format, args...)
}
func wrong(format string, args ...any) Check {
	return Check{State: client.CheckWrong}.saying(format, args...)
}

func (c Check) saying(format string, args ...any) Check {
	c.Detail = fmt.Sprintf(format, args...)
	return c
}

func (c Check) mend(format string, args ...any) Check {
	c.Remedy = fmt.Sprintf(format, args...)
	return c
}

func when(t protocol.Time) string { return t.Local().Format(time.DateTime) }
