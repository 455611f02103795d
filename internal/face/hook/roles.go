package hook

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"agentd/client"
	"agentd/internal/config"
	"agentd/internal/mandate"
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
	name := call.AgentType[strings.LastIndexByte(call.AgentType, ':')+1:] // after a plugin's prefix
	if role, err := mandate.FindRole(roles, name); err == nil {
		return allow(role.Name, role.Limits, call)
	}
	return nil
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
	return cmp.Or(err, allow(m.Role, m.Limits, call))
}

func allow(role string, limits mandate.Limits, call Call) error {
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
	args, isList := given.([]any)
	if text, _ := given.(string); !isList {
		return text
	}
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = fmt.Sprint(arg)
	}
	if len(words) == 3 && slices.Contains([]string{"bash", "sh"}, words[0]) && slices.Contains([]string{"-c", "-lc"}, words[1]) {
		return words[2]
	}
	for i, word := range words {
		words[i] = "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
	}
	return strings.Join(words, " ")
}
