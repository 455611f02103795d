package transcripts

import (
	"fmt"

	"agentd/protocol"
)

// Findings are what [VerifyBundle] found. Unless Verified is set, the rest is
// only what the bundle claims.
type Findings struct {
	Verified bool     `json:"verified"`
	Checks   []*Check `json:"checks"`

	Principal protocol.ID `json:"principal_id"`
	Agent     protocol.ID `json:"agent_id"`
	// The names are left out unless the principal has signed them.
	PrincipalName string `json:"principal,omitzero"`
	AgentName     string `json:"agent,omitzero"`

	Entries uint64         `json:"entries"`
	Root    protocol.Bytes `json:"root"`
	// First is the time of the first entry, and Signed that of the checkpoint.
	First  protocol.Time `json:"first,omitzero"`
	Signed protocol.Time `json:"signed"`

	Sent     uint64 `json:"sent"`
	Received uint64 `json:"received"`
	Stops    uint64 `json:"stops"`
	// Delegated counts the acts that the agent's key signed for the principal.
	Delegated uint64 `json:"delegated"`
}

// Failed returns the names of the checks that did not pass.
func (f Findings) Failed() (names []string) {
	for _, c := range f.Checks {
		if !c.Passed {
			names = append(names, c.Name)
		}
	}
	return names
}

// maxProblems is how many of one check's failures are spelled out.
const maxProblems = 10

// A Check is one claim about a bundle, and whether it holds.
type Check struct {
	Name   string `json:"name"`
	Claim  string `json:"claim"`
	Passed bool   `json:"passed"`
	// Examined counts the things that the claim is about.
	Examined uint64 `json:"examined"`
	Failures uint64 `json:"failures"`
	// Problems describes the first few failures.
	Problems []string `json:"problems"`
}

// Unlisted returns the number of failures that are not among c.Problems.
func (c *Check) Unlisted() uint64 { return c.Failures - uint64(len(c.Problems)) }

// check adds a check, which passes until it is failed.
func (f *Findings) check(name, claim string) *Check {
	c := &Check{Name: name, Claim: claim, Passed: true}
	f.Checks = append(f.Checks, c)
	return c
}

func (c *Check) fail(format string, args ...any) {
	c.Passed = false
	c.Failures++
	if c.Failures <= maxProblems {
		c.Problems = append(c.Problems, fmt.Sprintf(format, args...))
	}
}
