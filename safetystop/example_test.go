package safetystop_test

import (
	"fmt"
	"time"

	"agentd/protocol"
	"agentd/safetystop"
)

func Example() {
	now := protocol.At(time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC))
	pause := safetystop.Stop{ID: protocol.MessageID{1}, State: safetystop.Paused, Until: now.Add(time.Hour)}
	halt := safetystop.Stop{ID: protocol.MessageID{2}, State: safetystop.Halted}

	stops := safetystop.Stops{}.Add(pause)
	seen := stops.IDs()
	fmt.Println(stops.At(now).State, "and then", stops.At(now.Add(time.Hour)).State)

	// A resume clears only what the principal saw.
	_, stops = stops.Add(halt).Resume(seen)
	fmt.Println(stops.At(now.Add(1000 * time.Hour)).State)
	// Output:
	// paused and then running
	// halted
}
