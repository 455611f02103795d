package runtimes

import "testing"

// MoveMachine puts the administrator's files under dir for one test.
func MoveMachine(t *testing.T, dir string) {
	machineRoot = dir
	t.Cleanup(func() { machineRoot = "" })
}
