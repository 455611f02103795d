//go:build !linux

package service

import (
	"context"

	"agentd/internal/edge/config"
)

// listens takes the daemon's word, since only Linux gives a process two ids.
func listens(context.Context, config.Workspace, int) bool { return true }
