package courier

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"agentd/protocol"
)

var epoch = time.Unix(1_800_000_000, 0)

// inFlight returns a window with ten messages, of which six have left in runs of two.
func inFlight() *window {
	w := &window{numbered: 10}
	for through := uint64(2); through <= 6; through += 2 {
		w.launch(flight{through, 100}, retransmit, epoch)
	}
	return w
}

func TestAReceiptMovesTheWindow(t *testing.T) {
	gap, full := protocol.Receipt{Stall: protocol.ReasonGap}, protocol.Receipt{Stall: protocol.ReasonFull}
	for name, c := range map[string]struct {
		through         uint64
		receipt         protocol.Receipt
		confirmed, sent uint64
		open            bool
	}{
		"part":                {through: 2, confirmed: 2, sent: 6, open: true},
		"more than has left":  {through: 10, confirmed: 10, sent: 10},
		"a gap":               {through: 2, receipt: gap, confirmed: 2, sent: 2, open: true},
		"a full inbox":        {through: 2, receipt: full, confirmed: 2, sent: 6},
		"a greeting restarts": {receipt: protocol.Receipt{Greeting: true}, open: true},
	} {
		w := inFlight()
		w.confirm(c.through, c.receipt, epoch)
		if w.confirmed != c.confirmed || w.sent != c.sent || w.open() != c.open {
			t.Errorf("%s: confirmed %d, sent %d, open %v", name, w.confirmed, w.sent, w.open())
		}
	}
}

func TestOneLossSendsTheWindowAgainOnce(t *testing.T) {
	w, gap := inFlight(), protocol.Receipt{Stall: protocol.ReasonGap}
	w.confirm(0, gap, epoch)
	w.launch(flight{6, 300}, retransmit, epoch)
	w.confirm(0, gap, epoch)
	if w.sent != 6 {
		t.Errorf("a second receipt for one gap went back to %d", w.sent)
	}
}

func TestOnlyAnUnansweredWaitIsSilence(t *testing.T) {
	w := inFlight()
	if w.tick(epoch) || w.sent != 6 {
		t.Error("it went back before its time")
	}
	if !w.tick(w.retryAt) || w.sent != 0 {
		t.Error("it did not go back in silence")
	}
	w.block(epoch)
	if w.open() || w.tick(w.retryAt) || !w.open() {
		t.Error("a lack of any path should close the window until the retry, and be no silence")
	}
}

func TestTheWindowIsBoundedInBytes(t *testing.T) {
	w := inFlight()
	w.launch(flight{7, windowBytes}, retransmit, epoch)
	if w.open() {
		t.Error("a full window is open")
	}
	w.confirm(7, protocol.Receipt{}, epoch)
	if !w.open() || !w.retryAt.IsZero() {
		t.Error("an empty window is closed, or waits for a receipt")
	}
}

func TestTheWindowNeverStrandsAMessage(t *testing.T) {
	stalls := []protocol.Reason{"", protocol.ReasonGap, protocol.ReasonFull}
	rapid.Check(t, func(t *rapid.T) {
		w := &window{}
		t.Repeat(map[string]func(*rapid.T){
			"queue": func(*rapid.T) { w.numbered++ },
			"send": func(t *rapid.T) {
				if w.open() {
					through := rapid.Uint64Range(w.sent+1, w.numbered).Draw(t, "through")
					run := flight{through, rapid.IntRange(1, windowBytes).Draw(t, "bytes")}
					w.launch(run, retransmit, epoch)
				}
			},
			"receipt": func(t *rapid.T) {
				r := protocol.Receipt{Stall: rapid.SampledFrom(stalls).Draw(t, "stall")}
				r.Greeting = rapid.Bool().Draw(t, "greeting")
				w.confirm(rapid.Uint64Range(0, w.numbered).Draw(t, "through"), r, epoch)
			},
			"lose the path": func(*rapid.T) { w.block(epoch) },
			"wait":          func(*rapid.T) { w.tick(epoch.Add(time.Hour)) },
			"": func(t *rapid.T) {
				if w.confirmed > w.sent || w.sent > w.numbered {
					t.Fatalf("out of order: %+v", w)
				}
				if w.confirmed < w.numbered && !w.open() && w.retryAt.IsZero() {
					t.Fatalf("nothing will ever send the rest: %+v", w)
				}
			},
		})
	})
}
