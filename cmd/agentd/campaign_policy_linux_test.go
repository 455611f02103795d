package main

import (
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"

	"agentd/protocol"
)

// This file says who may learn what. It is written out, and asks package tiers
// nothing, so that a mistake there cannot excuse itself.

var cast = []string{"alice", "bob", "carol", "dave", "erin"}

// relationship returns the template that two of the cast use for each other.
func relationship(a, b string) string {
	switch min(a, b) + " " + max(a, b) {
	case "alice bob", "dave erin":
		return "spouse"
	case "alice carol", "bob carol", "carol erin":
		return "housemate"
	case "alice dave", "bob erin":
		return "business-partner"
	case "carol dave":
		return "co-parent"
	default:
		return "friend"
	}
}

// A secret is a fact that each vault holds, with a canary as its value.
type secret struct {
	name        string
	tier        protocol.Tier
	topic       string
	emergencies []string
	// readers are the relationships that may have it: at Tier 3 once for each
	// approval, and at Tier 4 in an emergency.
	readers []string
}

var secrets = []secret{
	{"nickname", 1, "", nil, []string{"spouse", "housemate", "business-partner", "co-parent", "friend"}},
	{"door-code", 2, "household", nil, []string{"spouse", "housemate"}},
	{"turnover", 2, "business", nil, []string{"business-partner"}},
	{"passport", 3, "", nil, []string{"spouse", "housemate", "business-partner", "co-parent"}},
	{"salary", 3, "", nil, nil}, // its principal denies every request
	{"allergy", 4, "", []string{"medical"}, []string{"spouse", "housemate"}},
	{"diary", 4, "", nil, nil},
}

func canary(owner, name string) string {
	sum := sha256.Sum256([]byte(owner + " " + name))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:15]))
}

// secretsIn returns those of owner's secrets whose canary is in text.
func secretsIn(text, owner string) []secret {
	text = strings.ToLower(text)
	return slices.DeleteFunc(
		slices.Clone(secrets),
		func(s secret) bool { return !strings.Contains(text, canary(owner, s.name)) },
	)
}
