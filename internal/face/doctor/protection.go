package doctor

import (
	"slices"
	"strings"

	"agentd/client"
)

func hooks(f Findings) Check {
	p := f.Protection
	if p.Unseen != "" {
		return Check{State: client.CheckSkipped}.saying("The runtimes cannot be looked for: %s.", p.Unseen)
	}
	var gated, bare []client.Runtime
	var faults []client.Gap
	for _, r := range p.Runtimes {
		if !isolationNames(p, r) {
			faults = append(faults, r.Faults...)
		}
		switch {
		case r.Gated:
			gated = append(gated, r)
		case r.Connected && len(r.Faults) == 0:
			faults = append(faults, client.Gap{
				Detail: "A stop does not reach the tools in " + r.Title + ".",
				Remedy: "Run `agentd connect " + r.Name + "`.",
			})
		default:
			bare = append(bare, r)
		}
	}
	switch {
	case faults != nil:
		return f.gapped(client.CheckWrong, faults)
	case gated != nil && p.Gated:
		return ok("A stop reaches the agent's tools in %s.", names(gated))
	case bare != nil:
		const detail = "There is no hook in %s for this workspace, so a stop does not reach the tools there."
		return advice(detail, names(bare)).mend("If your agent runs there, run `agentd connect %s`.", bare[0].Name)
	default:
		return advice("No runtime was found, so a stop may reach only the agent's messages.").
			mend("Run your agent under `agentd exec`, or give it `agentd gate` as a hook.")
	}
}

func names(runtimes []client.Runtime) string {
	var all []string
	for _, r := range runtimes {
		all = append(all, r.Name)
	}
	return strings.Join(all, ", ")
}

// isolationNames reports whether r's faults are for that check to name. The check of the hooks names all others.
func isolationNames(p client.Protection, r client.Runtime) bool {
	return p.Keys == client.KeysReadable && r.Connected && r.Gated
}

// isolation is wrong only if there is an agent to read the keys, or a wall that was meant to keep it out.
func isolation(f Findings) Check {
	p := f.Protection
	if p.Keys != client.KeysReadable {
		return ok("%s", p.Keys.Summary())
	}
	gaps := []client.Gap{p.KeyGap()}
	for _, r := range p.Runtimes {
		if isolationNames(p, r) {
			gaps = append(gaps, r.Faults...)
		}
	}
	if p.Isolated || len(p.Connected()) > 0 {
		return f.gapped(client.CheckWrong, gaps)
	}
	return f.gapped(client.CheckAdvice, gaps)
}

// holes names what remains when all is set up right.
func holes(f Findings) Check {
	var all []client.Gap
	for _, r := range f.Protection.Connected() {
		all = append(all, r.Holes...)
	}
	if all == nil {
		return ok("No connected runtime has a known way round its hook.")
	}
	return f.gapped(client.CheckAdvice, all)
}

func companion(f Findings) Check {
	switch p := f.Status.Protection; {
	case !p.Isolated:
		return Check{State: client.CheckSkipped, Detail: "Only an isolated daemon has one."}
	case p.Unseen != "":
		return wrong("Wakes and daily backups cannot be relied on: %s.", p.Unseen).
			mend("Run `agentd isolate`, which starts it again.")
	default:
		return ok("It is running.")
	}
}

// gapped says each gap on a line of its own.
func (f Findings) gapped(state client.CheckState, gaps []client.Gap) Check {
	var details, remedies []string
	for _, gap := range gaps {
		details = append(details, gap.Detail)
		if remedy := gap.Advice(f.Word); remedy != "" && !slices.Contains(remedies, remedy) {
			remedies = append(remedies, remedy)
		}
	}
	return Check{State: state, Detail: strings.Join(details, "\n"), Remedy: strings.Join(remedies, "\n")}
}
