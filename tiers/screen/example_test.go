package screen_test

import (
	"fmt"

	"agentd/protocol"
	"agentd/tiers/screen"
)

func Example() {
	key := protocol.Key{1} // in real use, a secret
	secrets := []screen.Secret{
		{Name: "passport", Guard: screen.NewGuard(key, "X1234567", "")},
		{Name: "bin day", Guard: screen.NewGuard(key, "Tuesday", ""), Known: true},
	}
	index := screen.NewIndex(key, secrets)
	setting := screen.Setting{
		Treat: func(int) screen.Treatment { return screen.Ration },
		Admit: func(screen.Draw) bool { return false }, // in real use, a stored allowance
	}

	for _, text := range []string{
		"Hers is x 123-45-67.",
		"Shall we come over on Tuesday?",
		"The bins go out on Tuesday.",
	} {
		for _, hit := range index.Hits(index.Scan([]string{text}, nil), setting) {
			fmt.Printf("%s %q\n", secrets[hit.Secret].Name, hit.Words)
		}
	}
	// Output:
	// passport ["x 123-45-67"]
	// bin day ["Tuesday"]
}
