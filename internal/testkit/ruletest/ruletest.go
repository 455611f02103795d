// Package ruletest is what the tests of the base and the rules share.
package ruletest

import (
	"flag"
	"os"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Main runs a package's tests, which must import rapid. Every run tries the
// same cases, unless -rapid.seed=0 asks for new ones.
func Main(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// Must unwraps a call that only sets a test up.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Update is set if stored vectors are to be written anew.
var Update = flag.Bool("update", false, "write new vectors to testdata")

// Golden returns the vectors in a file, which -update first fills from generate.
func Golden[T any](t *testing.T, path string, generate func() T) (vectors T) {
	t.Helper()
	if *Update {
		encoded := Must(json.Marshal(generate(), json.Deterministic(true), jsontext.WithIndent("  ")))
		if err := os.WriteFile(path, append(encoded, '\n'), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := json.Unmarshal(Must(os.ReadFile(path)), &vectors, json.RejectUnknownMembers(true)); err != nil {
		t.Fatal(err)
	}
	return vectors
}
