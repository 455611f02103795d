package hook

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/internal/rule/mandate"
)

// checkRole applies the role that a runtime's sub-agent is named after, if there is one.
func checkRole(home config.Workspace, call Call) error {
	if call.AgentType == "" {
		return nil
	}
	roles, err := home.ReadRoles()
	if err != nil {
		return fmt.Errorf("cannot tell what this sub-agent may do: %w", err)
	}
	if role, err := mandate.FindRole(roles, withoutPlugin(call.AgentType)); err == nil {
		return allow(role.Name, role.Limits, call)
	}
	return nil
}

func withoutPlugin(subAgent string) string { return subAgent[strings.LastIndexByte(subAgent, ':')+1:] }

// spawners are the tools that start a sub-agent, each with the field that names it.
var spawners = map[string]string{
	"Agent": "subagent_type", "Task": "subagent_type", "invoke_agent": "agent_name",
	"spawn_agent": "agent_type", "collaborationspawn_agent": "agent_type", "sessions_spawn": "agentId",
}

// noteDelegation has the daemon count a call that starts a sub-agent. A count is never a reason to block one.
func noteDelegation(ctx context.Context, home config.Workspace, call Call) {
	field, spawns := spawners[call.Tool]
	fields, _ := call.Input.(map[string]any)
	subAgent, _ := fields[field].(string)
	if !spawns || subAgent == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience/2)
	defer cancel()
	conn, err := client.Dial(ctx, string(home))
	if err != nil {
		return
	}
	defer conn.Close()
	request := client.DelegationRequest{Role: withoutPlugin(subAgent), Key: string(call.ID) + string(call.Time)}
	_, _ = client.NoteDelegation.Call(ctx, conn, request)
}

// checkMandate applies a worker's mandate, which only the daemon can vouch for.
func checkMandate(ctx context.Context, home config.Workspace, call Call) error {
	if !client.IsWorker() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := client.Dial(ctx, string(home))
	if err != nil {
		return err
	}
	defer conn.Close()
	m, err := client.OwnMandate.Call(ctx, conn, client.None{})
	if err != nil {
		return err
	}
	return allow(m.Role, mandate.Limits(m.Limits), call)
}

func allow(role string, limits mandate.Limits, call Call) error {
	if call.Tool == toolSearch {
		return nil
	}
	if err := limits.Allow(call.Tool, command(call.Input)); err != nil {
		return fmt.Errorf("the role %s does not allow this: %w", role, err)
	}
	return nil
}

// command returns what a shell tool is to run, or "" if that cannot be told.
func command(input any) string {
	fields, _ := input.(map[string]any)
	if fields["env"] != nil || fields["shell"] != nil || (fields["command"] != nil && fields["cmd"] != nil) {
		return ""
	}
	given := fields["command"]
	if given == nil {
		given = fields["cmd"]
	}
	return commandLine(given)
}

// commandFields are where shell tools are told what to run.
var commandFields = []string{"command", "cmd"}

// commandLine returns the value of one of those as a line for a shell.
func commandLine(given any) string {
	args, isList := given.([]any)
	if text, _ := given.(string); !isList {
		return text
	}
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = fmt.Sprint(arg)
	}
	if len(words) == 3 && slices.Contains([]string{"bash", "sh"}, words[0]) &&
		slices.Contains([]string{"-c", "-lc"}, words[1]) {
		return words[2]
	}
	for i, word := range words {
		words[i] = "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
	}
	return strings.Join(words, " ")
}
