package protocol

import (
	"fmt"
	"slices"
)

// A Lane is an independent queue to a peer, with its own numbers and its own
// transport stream, so that nothing urgent waits behind a backlog.
type Lane uint8

// The lanes.
const (
	Ordinary Lane = iota
	Emergency
	Stop // also carries handshakes and receipts
)

// Lanes lists every lane.
var Lanes = [...]Lane{Ordinary, Emergency, Stop}

var laneNames = []string{Ordinary: "ordinary", Emergency: "emergency", Stop: "stop"}

// Urgent reports whether l passes a backlog, a full inbox and a wrong clock.
func (l Lane) Urgent() bool { return l != Ordinary }

func (l Lane) String() string { return laneNames[l] }

// MarshalText implements [encoding.TextMarshaler].
func (l Lane) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (l *Lane) UnmarshalText(text []byte) error {
	i := slices.Index(laneNames, string(text))
	if i < 0 {
		return fmt.Errorf("there is no lane %.20q", text)
	}
	*l = Lanes[i]
	return nil
}
