//go:build unix && !linux

package child

import "os/exec"

// Only Linux can follow a process out of its group, or end a group when its supervisor is killed.

func adopt(*exec.Cmd) {}

func tether(int) {}

func strays(int) []int { return nil }
