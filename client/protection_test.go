package client

import "testing"

func TestProtectionIsNeverOverstated(t *testing.T) {
	held := Runtime{Installed: true, Connected: true, Gated: true, Sandboxed: true}
	loose := Runtime{Installed: true, Connected: true, Faults: []Gap{{Detail: "It is off."}}}
	with := func(runtimes ...Runtime) Inspection { return Inspection{Runtimes: runtimes} }
	for name, c := range map[string]struct {
		facts Protection
		keys  KeyState
		gated bool
		gaps  int
	}{
		"nothing":                     {Protection{}, KeysReadable, false, 1},
		"a hook of one's own":         {Protection{CheckedIn: true}, KeysReadable, true, 1},
		"a sandboxed runtime":         {Protection{Inspection: with(held)}, KeysSandboxed, true, 0},
		"one of two is loose":         {Protection{Inspection: with(held, loose), CheckedIn: true}, KeysReadable, false, 2},
		"disconnected since it asked": {Protection{Inspection: with(Runtime{Installed: true}), CheckedIn: true}, KeysReadable, false, 1},
		"under exec":                  {Protection{Inspection: with(Runtime{Installed: true}), Supervised: true}, KeysReadable, true, 1},
		"only the machine's hook":     {Protection{Isolated: true, Inspection: with(Runtime{Gated: true})}, KeysIsolated, true, 0},
		"no companion":                {Protection{Isolated: true, Unseen: "gone", CheckedIn: true}, KeysIsolated, false, 1},
		"keys not yet replaced":       {Protection{Isolated: true, OldKeys: true, Inspection: with(held)}, KeysReadable, true, 1},
		"sudo asks for nothing":       {Protection{Isolated: true, Inspection: Inspection{Administrator: true}}, KeysReadable, false, 1},
	} {
		if got := c.facts.Judge(); got.Keys != c.keys || got.Gated != c.gated || len(got.Gaps) != c.gaps {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
