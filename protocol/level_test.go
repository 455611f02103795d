package protocol_test

import (
	"testing"

	"agentd/protocol"
)

// layerSet returns the layers whose bits are set.
func layerSet(bits int) (layers protocol.Layers) {
	for layer := range 4 {
		if bits>>layer&1 == 1 {
			layers = append(layers, layer)
		}
	}
	return layers
}

func TestCommonLevelOfEveryPair(t *testing.T) {
	// By the layers in common. Those without layer 1 are level 0.
	want := map[int]protocol.Level{
		0b1111: 3,
		0b0111: 2,
		0b0010: 1,
		0b0011: 1,
		0b0110: 1,
		0b1010: 1,
		0b1011: 1,
		0b1110: 1,
	}
	for a := range 16 {
		for b := range 16 {
			if got := protocol.CommonLevel(layerSet(a), layerSet(b)); got != want[a&b] {
				t.Errorf("CommonLevel(%v, %v) = %d, want %d", layerSet(a), layerSet(b), got, want[a&b])
			}
		}
	}
}
