package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A helpText is what the binary says of one command, and so a node of its real tree.
type helpText string

var helpTexts sync.Map // from a command's path to a func() (helpText, error)

func helpFor(path []string) (helpText, error) {
	once, _ := helpTexts.LoadOrStore(strings.Join(path, " "), sync.OnceValues(func() (helpText, error) {
		text, err := exec.Command("agentd", append([]string{"help"}, path...)...).Output()
		return helpText(text), err
	}))
	get, _ := once.(func() (helpText, error))
	return get()
}

func (h helpText) has(pattern, word string) bool {
	return regexp.MustCompile("(?m)" + fmt.Sprintf(pattern, regexp.QuoteMeta(word))).MatchString(string(h))
}

func (h helpText) hasMember(name string) bool {
	_, lists, _ := strings.Cut(string(h), "\nUsage:\n")
	return name != "agentd" && helpText(lists).has(`^  %s +[A-Z]`, name)
}

func (h helpText) hasFlag(flag string) bool { return h.has(`^  (?:-\w,|   ) %s `, flag) }

// wantsMember reports whether a word after the command can only be one of its members.
func (h helpText) wantsMember() bool {
	return h.has(`^Usage:\n(?:  agentd[a-z ]* \[flags\]\n)?  agentd[a-z ]* %s$`, "[command]")
}

// waitsByDefault reports whether the command gives up after a time that nobody named.
func (h helpText) waitsByDefault() bool { return h.has(`^ +%s .*\(default [1-9]`, "--wait") }

var (
	commandWord = regexp.MustCompile(`^[a-z][a-z-]*$`)
	flagWord    = regexp.MustCompile(`^\[?(--[a-z0-9-]+)`)
)

// resolve finds the command that args name, and checks that it has their flags.
// It looks at no value, so those may be placeholders.
func resolve(args []string) (command string, help helpText, err error) {
	var path []string
	for {
		if help, err = helpFor(path); err != nil {
			return "", "", err
		}
		if len(args) == 0 || !help.hasMember(args[0]) {
			break
		}
		path, args = append(path, args[0]), args[1:]
	}
	command = strings.Join(path, " ")
	if len(args) > 0 && help.wantsMember() && commandWord.MatchString(args[0]) {
		return "", "", fmt.Errorf("there is no command %q", strings.Join(append(path, args[0]), " "))
	}
	for i, arg := range args {
		if arg == "--" {
			return command, help, checkPassedOn(command, args[:i], args[i+1:])
		}
		if flag := flagWord.FindStringSubmatch(arg); flag != nil && !help.hasFlag(flag[1]) {
			return "", "", fmt.Errorf("`agentd %s` has no flag %s", command, flag[1])
		}
	}
	return command, help, nil
}

// checkPassedOn checks what follows "--", where that is agentd's own business.
func checkPassedOn(command string, before, after []string) error {
	if command != "service install" {
		return nil
	}
	run := []string{"run"}
	if slices.Contains(before, "--hub") {
		run = []string{"hub", "run"}
	}
	_, _, err := resolve(append(run, after...))
	return err
}

// argumentsIn returns what a simple command passes to agentd, also through sudo or
// docker, where "agentd" may first be a flag's value.
func argumentsIn(words []string) (args []string, found bool) {
	for i, word := range words {
		if word == "agentd" && (i == 0 || !strings.HasPrefix(words[i-1], "-")) {
			return words[i+1:], true
		}
	}
	return nil, false
}

// checkSpan checks code in running text, if it starts with agentd or with one of its commands.
func checkSpan(span string) error {
	root, err := helpFor(nil)
	words := strings.Fields(span)
	if err != nil || len(words) < 2 {
		return err
	}
	args, found := argumentsIn(words)
	if root.hasMember(words[0]) {
		args, found = words, true
	}
	if found {
		_, _, err = resolve(args)
	}
	return err
}
