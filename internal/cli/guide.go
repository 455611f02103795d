package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"agentd/protocol"
)

var errNoAnswer = errors.New("stopped, because no answer came")

// say talks to the person on standard error, which leaves standard output to the result.
func say(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// A guide asks the person at the terminal, if there is one.
type guide struct{ terminal *os.File }

func newGuide() guide {
	terminal, _ := openTerminal() // without one, each question names its flag
	return guide{terminal}
}

func (g guide) close() {
	if g.terminal != nil && g.terminal != os.Stdin {
		_ = g.terminal.Close()
	}
}

func (g guide) ask(question, flags string) (string, error) {
	if g.terminal == nil {
		return "", protocol.Invalid.Errorf("run this in a terminal, or give %s", flags)
	}
	fmt.Fprint(os.Stderr, question+" ")
	answer, err := bufio.NewReader(g.terminal).ReadString('\n') // a terminal gives one line to a read
	if err != nil {
		say("")
		return "", errNoAnswer
	}
	return strings.TrimSpace(answer), nil
}

// choose returns the index of one of choices.
func (g guide) choose(question, flags string, choices ...string) (int, error) {
	for i, choice := range choices {
		question += fmt.Sprintf("\n  %d. %s", i+1, inert(choice))
	}
	for question = "\n" + question + "\nType its number:"; ; question = fmt.Sprintf("Type only its number, from 1 to %d:", len(choices)) {
		answer, err := g.ask(question, flags)
		if n, _ := strconv.Atoi(strings.TrimSuffix(answer, ".")); err != nil || (n >= 1 && n <= len(choices)) {
			return n - 1, err
		}
	}
}

// insist asks until check accepts the answer. An empty one stands for usual.
func (g guide) insist(question, usual string, check func(string) error) (string, error) {
	for {
		answer, err := g.ask(question, "the answer as a flag")
		if err != nil {
			return "", err
		}
		answer = cmp.Or(answer, usual)
		if err = check(answer); err == nil {
			return answer, nil
		}
		object(err)
	}
}

func (g guide) confirm(question string, usual bool) (yes bool, err error) {
	hint, usualAnswer := " [y/N]", "n"
	if usual {
		hint, usualAnswer = " [Y/n]", "y"
	}
	_, err = g.insist(question+hint, usualAnswer, func(answer string) error {
		switch strings.ToLower(answer) {
		case "y", "yes":
			yes = true
		case "n", "no":
		default:
			return errors.New("type y for yes, or n for no")
		}
		return nil
	})
	return yes, err
}

// object says what was wrong, when the conversation goes on after it.
func object(err error) { say("! %s", inertLines(explain(err), "")) }
