package child

import (
	"context"
	"errors"
	"os/exec"

	"agentd/protocol"
	"agentd/safetystop"
)

func isolate(*exec.Cmd) {}

// Supervise is not possible here.
func Supervise(context.Context, []string, []string, <-chan safetystop.State) (int, error) {
	return 0, protocol.UseHook.After(errors.New("exec needs process groups, which Windows lacks"))
}
