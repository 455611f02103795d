//go:build unix

package runtimes

import "testing"

func TestAHooksLineIsReadBack(t *testing.T) {
	target := Target{Binary: `/Zoë's programs/agentd`, Home: `/a "b"; $c''d`}
	for _, h := range []hook{{}, {powerShell: true}} {
		for _, want := range []gateCall{{binary: target.Binary, home: target.Home}, {binary: target.Binary, machine: true}} {
			line := h.line(&Plan{o: Options{Target: target}, machine: want.machine})
			if got, ok := parseGate(line); !ok || got != want {
				t.Errorf("%s is read as %+v", line, got)
			}
		}
	}
}
