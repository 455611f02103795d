//go:build unix && !linux

package child

import "os/exec"

// Only Linux can follow a process out of its group.

func adopt(*exec.Cmd) {}

func strays(int) []int { return nil }
