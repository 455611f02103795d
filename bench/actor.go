package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"strconv"
	"strings"

	"agentd/client"
)

// The interfaces that an operation is timed through.
const viaCLI, viaSocket, viaMCP, viaConsole = "cli", "socket", "mcp", "console"

// An actor takes the steps of a script, through each interface of one daemon.
type actor struct {
	*daemon
	h      *harness
	tap    *tap
	dir    string // where its commands run
	worker bool   // it acts under a mandate

	// Each is opened by the first step that needs it.
	tools *mcpServer
	web   *browser
}

// hangUp closes what the steps have opened.
func (a *actor) hangUp() {
	if a.tools != nil {
		a.tools.stop()
	}
	a.tools, a.web = nil, nil
}

// prepare does the part of a step that is not timed, and returns the rest.
func (a *actor) prepare(ctx context.Context, s step, token string) (act func() error, err error) {
	switch s.face {
	case viaCLI:
		return func() error { return runCommand(a.tapped(ctx, token, s.words...), s) }, nil
	case viaSocket:
		return func() error { return a.call(ctx, s) }, nil
	case viaMCP:
		if a.tools == nil {
			a.tools, err = startMCP(a.tapped(ctx, token, "mcp"))
		}
		return func() error { return a.tools.useTool(specOf(s).Tool, arguments(s.words)) }, err
	case "page", "form":
		if a.web == nil {
			a.web, err = openConsole(ctx, a.h, a.daemon)
		}
		if s.face == "page" {
			return func() error { return a.web.load(s.words[0]) }, err
		}
		return func() error { return a.web.submit(s.words[0], fields(s.words[1:])) }, err
	}
	return nil, fmt.Errorf("there is no interface %q", s.face)
}

// tapped returns agentd, pointed at the tap and with nothing of the user's environment.
func (a *actor) tapped(ctx context.Context, token string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, a.binary, args...)
	cmd.Dir = a.dir
	cmd.Env = []string{"HOME=" + a.dir, "AGENTD_HOME=" + a.tap.home, "AGENTD_PASSPHRASE_FILE=" + a.h.passphraseFile()}
	if a.worker {
		cmd.Env = append(cmd.Env, client.MandateVariable+"="+token)
	}
	return cmd
}

func runCommand(cmd *exec.Cmd, s step) error {
	cmd.Stdin = strings.NewReader(s.input)
	_, err := output(cmd)
	switch {
	case s.exit == "":
		return err
	case s.exit == strconv.Itoa(cmd.ProcessState.ExitCode()):
		return nil
	}
	return errors.Join(errors.New("expected exit "+s.exit), err)
}

func (a *actor) call(ctx context.Context, s step) error {
	in, err := json.Marshal(arguments(s.words))
	if err != nil {
		return err
	}
	conn, err := client.Dial(ctx, a.tap.home)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = specOf(s).CallJSON(ctx, conn, in)
	return err
}

// specOf is empty for an unknown operation, which the daemon then refuses.
func specOf(s step) client.Spec {
	for _, spec := range client.Specs() {
		if spec.Name == operationOf(s.row) {
			return spec
		}
	}
	return client.Spec{}
}

func arguments(words []string) map[string]any {
	object := map[string]any{}
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		if name, raw := strings.CutSuffix(name, ":"); raw {
			object[name] = json.RawMessage(value)
		} else {
			object[name] = value
		}
	}
	return object
}

func fields(words []string) url.Values {
	form := url.Values{}
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		form.Add(name, value)
	}
	return form
}
