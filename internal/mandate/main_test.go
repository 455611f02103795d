package mandate_test

import (
	"flag"
	"testing"
)

func TestMain(m *testing.M) {
	// Every run tries the same cases, unless -rapid.seed=0 asks for new ones.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
