package cli

import (
	"strings"
	"testing"

	"agentd/client"
	"agentd/protocol"
)

func TestAnApprovalSaysWhatCameOfIt(t *testing.T) {
	var out strings.Builder
	a := &app{out: newPrinter(&out)}
	a.printDecided(client.Decided{
		State: "approved", Lowered: []string{"diagnosis"}, Warning: "This time now clashes.",
		Message: client.Sent{State: protocol.Rejected, Reason: protocol.ReasonLimit, Detail: "it is past a limit"},
	}, 3)
	if err := a.out.flush(); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`"diagnosis" is now Tier 3`, "clashes", "not delivered, though, because it is past a limit"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &out)
		}
	}
}
