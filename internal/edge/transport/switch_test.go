package transport_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"agentd/internal/edge/transport"
	"agentd/protocol"
)

// A wire is a path that is up as far as anyone can tell.
type wire struct {
	transport.None
	stuck bool
	sent  int
}

func (*wire) Start(h transport.Handler) error { h.Up(protocol.ID{}); return nil }
func (*wire) Path(protocol.ID) transport.Path { return transport.Relayed }
func (*wire) Chosen(protocol.ID) bool         { return false }

func (w *wire) Send(ctx context.Context, _ transport.Endpoint, _ protocol.Lane, _ ...[]byte) error {
	if w.stuck {
		<-ctx.Done()
		return ctx.Err()
	}
	w.sent++
	return nil
}

func TestSilenceGivesEachPathItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := transport.NewSwitch(new(wire), new(wire))
		must(t, s.Start(new(end)))
		for _, want := range []transport.Path{transport.Relayed, transport.Direct, transport.Relayed} {
			time.Sleep(2 * time.Second)
			s.Doubt(protocol.ID{})
			if s.Path(protocol.ID{}) != want {
				t.Fatalf("the path is %s, want %s", s.Path(protocol.ID{}), want)
			}
		}
	})
}

func TestAStuckDirectPathGivesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		relay := new(wire)
		s := transport.NewSwitch(&wire{stuck: true}, relay)
		must(t, s.Start(new(end)))
		must(t, s.Send(t.Context(), transport.Endpoint{}, protocol.Stop, nil))
		if path := s.Path(protocol.ID{}); relay.sent != 1 || path != transport.Relayed {
			t.Fatalf("the relay carried %d frames, and the path is %s", relay.sent, path)
		}
	})
}
