// Package hook brings the safety stop to an agent's own tools.
package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/internal/rule/mandate"
	"agentd/protocol"
	"agentd/safetystop"
)

// A Call is what a runtime's pre-tool hook is given.
type Call struct {
	Tool  string `json:"tool_name"`
	Input any    `json:"tool_input"`
	Dir   string `json:"cwd"`
	// AgentType is set inside a sub-agent.
	AgentType string `json:"agent_type"`
	// ID, or in Gemini CLI Time, is the same for each hook that is asked about one call.
	ID   jsontext.Value `json:"tool_use_id"`
	Time jsontext.Value `json:"timestamp"`
}

// emergencyTool matches our own two tools that pass a pause, however a runtime prefixes them.
var emergencyTool = regexp.MustCompile(`^(mcp_+)?agentd[_.]+emergency_(claim|declare)$`)

// maxCall bounds a call, which may hold a whole file.
const maxCall = 64 << 20

// toolSearch only fetches the definition of a tool, which Claude Code must do before it can call one of ours.
const toolSearch = "ToolSearch"

// Check returns why the tool call in input must be blocked, or nil if it may run.
func Check(ctx context.Context, home config.Workspace, settings Settings, input io.Reader) error {
	var call Call
	err := json.UnmarshalRead(config.Text(io.LimitReader(input, maxCall)), &call, jsontext.AllowInvalidUTF8(true))
	if err != nil || call.Tool == "" {
		return errors.New("the hook's input is not a JSON object with a tool_name, so the call is blocked")
	}
	if err := checkStop(ctx, home, call); err != nil {
		return err
	}
	if err := checkWords(call, home, settings); err != nil {
		return err
	}
	if err := checkRole(home, call); err != nil {
		return err
	}
	if err := checkMandate(ctx, home, call); err != nil {
		return err
	}
	noteDelegation(ctx, home, call)
	return nil
}

// checkWords refuses a call for what it names. A stop is never refused so, since its reason may well name a key.
func checkWords(call Call, home config.Workspace, settings Settings) error {
	if isStop(call) {
		return nil
	}
	if call.Tool == patchTool {
		call.Input = patchedFiles(call.Input)
	}
	if err := checkPaths(call, home, settings); err != nil {
		return err
	}
	if err := checkWrite(call, home, settings); err != nil {
		return err
	}
	return checkSwitch(call)
}

// stopTool matches our own tools that stop an agent or call for help.
var stopTool = regexp.MustCompile(`^(mcp_+)?agentd[_.]+(halt|pause|emergency_(claim|declare))$`)

// isStop reports whether call is one of those, directly, through our tool "more" or as a command.
func isStop(call Call) bool {
	fields, _ := call.Input.(map[string]any)
	if prefix, isMore := strings.CutSuffix(call.Tool, "more"); isMore {
		tool, _ := fields["tool"].(string)
		return stopTool.MatchString(prefix + tool)
	}
	return stopTool.MatchString(call.Tool) || (mandate.IsShell(call.Tool) && isStopCommand(command(call.Input)))
}

func checkStop(ctx context.Context, home config.Workspace, call Call) error {
	standing, err := Standing(ctx, home, client.GateRequest{})
	if err != nil {
		return err
	}
	if standing.State == safetystop.Paused && (emergencyTool.MatchString(call.Tool) || call.Tool == toolSearch) {
		return nil
	}
	return standing.Err()
}

// patience is how long a daemon may take to answer, well inside a hook's time-out.
const patience = 2 * time.Second

// Standing asks the daemon how the agent stands, or else reads what it last said.
func Standing(ctx context.Context, home config.Workspace, r client.GateRequest) (safetystop.Standing, error) {
	ctx, cancel := context.WithTimeout(ctx, patience+r.Wait.Duration())
	defer cancel()
	conn, err := client.Dial(ctx, string(home))
	if protocol.CodeOf(err) == protocol.Refused { // a worker whose mandate has ended
		return safetystop.Standing{State: safetystop.Halted}, err
	} else if err == nil {
		defer conn.Close()
		if s, err := client.Gate.Call(ctx, conn, r); err == nil {
			// A halt that a hung daemon never heard of is in the mark alone.
			if marked, err := home.ReadStopMark(); err == nil && marked.State.Exceeds(s.State) {
				return marked, nil
			}
			return s, nil
		}
	}
	s, err := home.ReadStopMark()
	if err != nil {
		return s, fmt.Errorf(
			"cannot tell whether the agent is stopped, so it counts as halted: %w",
			cmp.Or(home.Check(), err),
		)
	}
	return s, nil
}

// Follow sends each new state of the agent, after known, until ctx ends.
func Follow(ctx context.Context, home config.Workspace, known safetystop.State) <-chan safetystop.State {
	states := make(chan safetystop.State)
	go func() {
		for ctx.Err() == nil {
			s, _ := Standing(ctx, home, client.GateRequest{Known: known, Wait: 1})
			if s.State == known {
				time.Sleep(100 * time.Millisecond) // with no daemon there is no long poll
				continue
			}
			select {
			case states <- s.State:
				known = s.State
			case <-ctx.Done():
			}
		}
	}()
	return states
}
