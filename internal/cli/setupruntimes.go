package cli

import (
	"context"
	"errors"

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
			none, err = false, errors.Join(err, s.offerRuntime(ctx, p))
		}
	}
	if none {
		say("There is no Claude Code, OpenClaw, Codex or Gemini CLI here. Run setup again once you have one.\nAny other agent gets its tools from: %s", s.typed("mcp"))
	}
	return err
}

func (s *setup) offerRuntime(ctx context.Context, r client.Runtime) error {
	if r.Connected && len(r.Faults) == 0 {
		say("Done already: %s is connected.", r.Title)
		return nil
	}
	if yes, err := s.confirm("Connect "+r.Title+"? It can then talk to your peers, and be stopped by you or them.", true); !yes {
		return err
	}
	if err := s.unlock(ctx); err != nil {
		return err
	}
	return errors.Join(s.connectRuntime(ctx, r.Name, runtimes.Options{Thread: "agentd"}, false), s.out.flush())
}
