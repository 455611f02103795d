package cli

import (
	"context"
	"errors"
	"fmt"

	"agentd/client"
	"agentd/internal/face/runtimes"
)

func (s *setup) runtimes(ctx context.Context) error {
	binary, err := runtimes.Executable()
	if err != nil {
		return err
	}
	found, err := runtimes.Inspect(runtimes.Target{Binary: binary, Home: string(s.w)})
	if err != nil {
		return err
	}
	none := true
	for _, p := range found {
		if p.Installed {
			none = false
			failed := s.offerRuntime(ctx, p) // which is no reason to leave out the others
			err = errors.Join(err, failed)
		}
	}
	if none {
		say(
			"There is no Claude Code, OpenClaw, Codex or Gemini CLI here. Run setup again once you have one.\nAny other agent gets its tools from: %s",
			s.typed("mcp"),
		)
	}
	return err
}

func (s *setup) offerRuntime(ctx context.Context, found client.Runtime) error {
	r, err := runtimes.Find(found.Name)
	if err != nil {
		return err
	}
	var o runtimes.Options
	if err := s.describeAgent(ctx, &o); err != nil {
		return err
	}
	question, byDefault := "Connect "+r.Title+"? It can then talk to your peers, and be stopped by you or them.", true
	plan, err := r.Plan(o)
	exposure, exposed := errors.AsType[runtimes.Exposure](err)
	switch {
	case exposed:
		say("In %s the agent could read your keys, since %s. Running `agentd isolate` first prevents that.",
			r.Title, inert(exposure.Reason))
		question, byDefault, o.Unprotected = "Connect "+r.Title+" all the same?", false, true
	case err != nil:
		return fmt.Errorf("%s cannot be connected: %w", r.Title, err)
	case len(plan.Changes) == 0:
		say("Done already: %s is connected.", r.Title)
		return nil
	case found.Connected:
		question = r.Title + " is connected, but its settings are out of date. Put them right?"
	}
	if !found.Connected && r.HasAgentd() {
		question, byDefault = r.Title+" is connected to another workspace. Connect it to this one instead?", false
	}
	if !exposed && !s.w.IsShared() {
		say(
			"To keep %s from your keys, connecting it limits or takes away its shell. `agentd isolate` spares it that.",
			r.Title,
		)
	}
	if yes, err := s.confirm(question, byDefault); !yes {
		return err
	}
	if err := s.unlock(ctx); err != nil {
		return err
	}
	err = s.connectRuntime(ctx, r.Name, o, false)
	return errors.Join(err, s.out.flush())
}
