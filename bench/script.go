package main

import (
	"context"
	"embed"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"agentd/client"
)

// scripts holds what the operations suite plays. Each line is one step:
//
//	ROW  ACTOR  INTERFACE  WORD... [< INPUT] [-> EXPECTATION...]
//
// ROW is the operation that the step times, and after a slash any variant of
// it. In its place "-" is a step that is not timed, and "..." one that is
// repeated until it succeeds. The words depend on the interface:
//
//	cli     the arguments of agentd, with INPUT on standard input
//	mcp     the arguments of the operation's tool, as name=string or name:=JSON
//	socket  the same, for an operation that no command calls
//	page    the address of a page of the console
//	form    the address of a form, and its fields as name=value
//
// A step must succeed, and must have called the operation of its row. Further:
//
//	exit=4      the command ends with this code
//	state=done  the daemon's reply has a field with this value
//	id          it has such a field, and $id is its value from now on
//
// $text is a text of the scene's size, and $new a name that was not used before.
//
//go:embed scripts
var scripts embed.FS

// A step is one line of a script.
type step struct {
	row, actor, face string
	words            []string
	input            string
	exit             string
	expected         []string
}

func operationOf(row string) string {
	name, _, _ := strings.Cut(row, "/")
	return name
}

func (s step) timed() bool { return s.row != "-" && s.row != "..." }

func parseStep(line string, variable func(string) string) step {
	line, expected, _ := strings.Cut(line, " -> ")
	line, input, _ := strings.Cut(line, " < ")
	expand := func(text string) []string {
		words := strings.Fields(text)
		for i := range words {
			words[i] = os.Expand(words[i], variable)
		}
		return words
	}
	words := expand(line)
	s := step{
		row:      words[0],
		actor:    words[1],
		face:     words[2],
		words:    words[3:],
		input:    strings.Join(expand(input), " "),
		expected: expand(expected),
	}
	if len(s.expected) > 0 && strings.HasPrefix(s.expected[0], "exit=") {
		s.exit, s.expected = strings.TrimPrefix(s.expected[0], "exit="), s.expected[1:]
	}
	return s
}

// A player performs scripts.
type player struct {
	actors    map[string]*actor
	variables map[string]string
	texts     *corpus
	names     int // how many $new has given out
	note      func(row, face string, took time.Duration)
}

func (p *player) variable(name string) string {
	switch name {
	case "text":
		return p.texts.take(1)[0]
	case "new":
		p.names++
		return fmt.Sprint("new-", p.names)
	}
	return p.variables[name]
}

func (p *player) play(ctx context.Context, name string) error {
	script, err := scripts.ReadFile("scripts/" + name + ".txt")
	if err != nil {
		return err
	}
	for i, line := range strings.Split(string(script), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		s := parseStep(line, p.variable)
		err := p.perform(ctx, s)
		for deadline := time.Now().Add(patience); err != nil && s.row == "..." && time.Now().Before(deadline) && ctx.Err() == nil; {
			err = p.perform(ctx, s)
		}
		if err != nil {
			return fmt.Errorf("scripts/%s.txt:%d: %w", name, i+1, err)
		}
	}
	return nil
}

func (p *player) perform(ctx context.Context, s step) error {
	a := p.actors[s.actor]
	act, err := a.prepare(ctx, s, p.variables["token"])
	if err != nil {
		return err
	}
	a.tap.take()
	took, err := timed(act)
	if err != nil {
		return err
	}
	calls := a.tap.take()
	if s.timed() {
		if calls, err = p.record(s, took, calls); err != nil {
			return err
		}
	}
	return p.check(s.expected, calls)
}

// record notes the times of a step, and returns the calls of its own operation.
func (p *player) record(s step, took time.Duration, calls []roundTrip) (own []roundTrip, err error) {
	if s.face == "page" || s.face == "form" { // the console is inside the daemon, and has no use for its socket
		p.note(s.row, viaConsole, took)
		return nil, nil
	}
	var onSocket time.Duration
	for _, call := range calls {
		switch call.operation {
		case operationOf(s.row):
			own, onSocket = append(own, call), onSocket+call.took
		case client.Unlock.Name:
			took -= call.took
		}
	}
	if len(own) == 0 {
		return nil, fmt.Errorf("the step never called %s", operationOf(s.row))
	}
	p.note(s.row, viaSocket, onSocket)
	if s.face != viaSocket {
		p.note(s.row, s.face, took)
	}
	return own, nil
}

// check looks for each expected field, at any depth, in the last reply that has it.
func (p *player) check(expected []string, calls []roundTrip) error {
	var replies strings.Builder
	for _, call := range slices.Backward(calls) {
		replies.WriteString(call.reply)
	}
	for _, expectation := range expected {
		name, want, compare := strings.Cut(expectation, "=")
		found := regexp.MustCompile(`"` + name + `":"?([^",}]+)`).FindStringSubmatch(replies.String())
		if found == nil || (compare && found[1] != want) {
			return fmt.Errorf("expected %s in %.500s", expectation, &replies)
		}
		if !compare {
			p.variables[name] = found[1]
		}
	}
	return nil
}
