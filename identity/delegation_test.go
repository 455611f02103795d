package identity_test

import (
	"testing"

	"agentd/identity"
	"agentd/protocol"
)

func TestADelegateSignsOnlyWhatWasDelegatedToIt(t *testing.T) {
	const now protocol.Time = 1_800_000_000_000
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	alice := identity.NewPrincipal("Alice", identity.NewSeed())
	agent, err := alice.Appoint("agent", protocol.Layers{0, 1}, identity.NewSeed(), now)
	check(err)
	under, err := alice.Delegate(identity.Delegation{Agent: agent.ID(), Acts: []string{"approve"}}, now)
	check(err)
	delegate := identity.Delegate{Agent: agent, Under: under}
	act, err := delegate.Sign("approve", now, "it")
	check(err)
	check(identity.VerifyAct(act, alice.ID(), agent.ID()))

	if _, err := delegate.Sign("invite", now, "it"); err == nil {
		t.Error("it signed an act that was not delegated")
	}
	bare, err := agent.Sign("approve", now, "it")
	check(err)
	attached := bare
	attached.Under = &under
	stranger := identity.NewPrincipal("Eve", identity.NewSeed()).ID()
	for what, err := range map[string]error{
		"with no delegation":            identity.VerifyAct(bare, alice.ID(), agent.ID()),
		"with one added after signing":  identity.VerifyAct(attached, alice.ID(), agent.ID()),
		"for another principal":         identity.VerifyAct(act, stranger, agent.ID()),
		"in the log of another's agent": identity.VerifyAct(act, alice.ID(), stranger),
	} {
		if err == nil {
			t.Errorf("an act counts %s", what)
		}
	}
}
