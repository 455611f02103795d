package protocol_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"agentd/protocol"
)

// Scripts branch on the exit status, so it must survive wrapping and the socket.
func TestCodeReachesTheExitStatus(t *testing.T) {
	for code, exit := range map[protocol.Code]int{protocol.Failed: 1, protocol.Invalid: 2, protocol.Refused: 3, protocol.NotRunning: 6, protocol.TimedOut: 7} {
		err := fmt.Errorf("sending: %w", code.Errorf("reading: %w", io.EOF))
		if got := protocol.CodeFromWire(protocol.CodeOf(err).Wire()).Exit(); got != exit {
			t.Errorf("%s exits with %d, want %d", code, got, exit)
		}
		if !errors.Is(err, io.EOF) {
			t.Errorf("%s hides its cause", code)
		}
	}
	if protocol.CodeOf(io.EOF) != protocol.Failed || protocol.CodeFromWire(42) != protocol.Failed {
		t.Error("an error without a known code is not a failure")
	}
}
