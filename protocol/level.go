package protocol

import (
	"errors"
	"slices"
)

// Layers is the set of layers of conduct that an agent declares, in rising
// order: 0 trust, 1 protocol, 2 fiduciary, 3 coordination.
type Layers []int

// Validate checks that l is a well-formed, non-empty set.
func (l Layers) Validate() error {
	previous := -1
	for _, layer := range l {
		if layer <= previous || layer > 3 {
			return errors.New("layers must be among 0, 1, 2 and 3, in rising order and once each")
		}
		previous = layer
	}
	if len(l) == 0 {
		return errors.New("at least one of the layers 0, 1, 2 and 3 must be declared")
	}
	return nil
}

// Has reports whether l holds every one of layers.
func (l Layers) Has(layers ...int) bool {
	for _, layer := range layers {
		if !slices.Contains(l, layer) {
			return false
		}
	}
	return true
}

// A Level is how much two agents may do together. Each opens all below it.
type Level int

// The levels, by what each one opens.
const (
	LevelStops        Level = iota // the handshake and stops
	LevelMessages                  // messages and Tier 1
	LevelFiduciary                 // Tiers 2 and 3, emergencies
	LevelCoordination              // nudges and conflicts
)

// CommonLevel returns the level that the layers declared by both sides allow.
func CommonLevel(a, b Layers) Level {
	both := func(layers ...int) bool { return a.Has(layers...) && b.Has(layers...) }
	switch {
	case both(0, 1, 2, 3):
		return LevelCoordination
	case both(0, 1, 2):
		return LevelFiduciary
	case both(1):
		return LevelMessages
	default:
		return LevelStops
	}
}

// A Tier says how sensitive content is.
type Tier int

// The tiers.
const (
	TierOpen Tier = iota + 1
	TierFamily
	TierAuthorized
	TierConfidential
)

// Validate checks that t is one of the four tiers.
func (t Tier) Validate() error {
	if t < TierOpen || t > TierConfidential {
		return Invalid.Errorf(
			"there is no tier %d: the tiers are 1 (open), 2 (family context), 3 (authorized) and 4 (confidential)",
			t,
		)
	}
	return nil
}
