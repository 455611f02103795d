package doctor

import "strings"

// A Runtime is what there is of one program that runs agents.
type Runtime struct {
	Runtime string
	// Hooked is set if it has agentd's hook, and Current if that is for this binary and workspace.
	Installed, Hooked, Current bool
	Problem                    string
}

func hooks(f Findings) Check {
	if f.Hooks != nil {
		return Check{State: Skipped}.saying("The runtimes cannot be looked for: %v.", f.Hooks)
	}
	var gated, elsewhere, bare []string
	for _, r := range f.Runtimes {
		switch {
		case r.Problem != "":
			return wrong("The settings of %s cannot be read: %s.", r.Runtime, r.Problem).mend("Correct that file, then run `agentd connect %s`.", r.Runtime)
		case r.Current:
			gated = append(gated, r.Runtime)
		case r.Hooked:
			elsewhere = append(elsewhere, r.Runtime)
		case r.Installed:
			bare = append(bare, r.Runtime)
		}
	}
	const remedy = "If your agent runs there, run `agentd connect %s`."
	switch {
	case elsewhere != nil:
		return advice("The hook in %s is for another workspace or another agentd.", strings.Join(elsewhere, ", ")).mend(remedy, elsewhere[0])
	case gated != nil:
		return ok("A stop reaches the agent's tools in %s.", strings.Join(gated, ", "))
	case bare != nil:
		return advice("There is no hook in %s, so a stop does not reach the tools there.", strings.Join(bare, ", ")).mend(remedy, bare[0])
	default:
		return advice("No runtime was found, so a stop may reach only the agent's messages.").mend("Run your agent under `agentd exec`, or give it `agentd gate` as a hook.")
	}
}
