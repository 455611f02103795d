package screen_test

import (
	"fmt"

	"agentd/protocol"
	"agentd/tiers/screen"
)

func Example() {
	key := protocol.Key{1} // in real use, a secret
	index := screen.NewIndex(key, [][]screen.Fingerprint{
		screen.Fingerprints(key, "X1234567"),
		screen.Fingerprints(key, "Anna"),
	})

	fmt.Println(index.Scan("Her passport is x 123-45-67."))
	fmt.Println(index.Scan("Ask for QW5uYQ== at the desk."))
	fmt.Println(index.Scan("We are off to the savannah."))
	// Output:
	// [0]
	// [1]
	// []
}
