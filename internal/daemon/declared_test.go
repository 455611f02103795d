package daemon_test

import (
	"strings"
	"testing"

	"agentd/internal/core/courier"
	"agentd/internal/core/negotiation"
	"agentd/internal/testkit/coretest"
)

func TestAKindThatStatesTooLittleIsNotRegistered(t *testing.T) {
	for name, register := range map[string]func(){
		"does not say what Discord may show": func() {
			courier.Handle(new(courier.Courier), courier.Kind{Name: "new"}, courier.Handler[coretest.Text]{})
		},
		"does not say how it is erased": func() { new(negotiation.Table).Register("new", negotiation.Kind{}) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if said, _ := recover().(string); !strings.Contains(said, name) {
					t.Errorf("registering it said %q", said)
				}
			}()
			register()
		})
	}
}
