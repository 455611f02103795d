package cli

import (
	"context"
	"errors"
	"fmt"

	"agentd/internal/face/runtimes"
)

func (s *setup) runtimes(ctx context.Context) error {
	binary, err := runtimes.Executable()
	if err != nil {
		return err
	}
	found, err := runtimes.Detect(runtimes.Target{Binary: binary, Home: string(s.w)})
	if err != nil {
		return err
	}
	none := true
	for _, p := range found {
		if p.Installed {
			none, err = false, errors.Join(err, s.offerRuntime(ctx, p))
		}
	}
	if none {
		say("There is no Claude Code, OpenClaw, Codex or Gemini CLI here. Run setup again once you have one.\nAny other agent gets its tools from: %s", s.typed("mcp"))
	}
	return err
}

func (s *setup) offerRuntime(ctx context.Context, p runtimes.Presence) error {
	r, err := runtimes.Find(p.Runtime)
	question := "Connect " + r.Title + "? It can then talk to your peers, and be stopped by you or them."
	switch {
	case err != nil:
		return err
	case p.Problem != "":
		return fmt.Errorf("%s cannot be connected: %s", r.Title, p.Problem)
	case p.Current:
		say("Done already: %s is connected.", r.Title)
		return nil
	case p.Hooked:
		question = r.Title + " is connected to another workspace, or another copy of agentd. Connect it to this one instead?"
	}
	if yes, err := s.confirm(question, !p.Hooked); !yes {
		return err
	}
	if err := s.unlock(ctx); err != nil {
		return err
	}
	return errors.Join(s.connectRuntime(ctx, r.Name, runtimes.Options{Thread: "agentd"}, false), s.out.flush())
}
