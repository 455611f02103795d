package client

import "context"

// A Version names the state that an operation showed. It means something only to
// the daemon that made it, and tells nothing about that state.
type Version string

// Absent is the version of something that does not exist yet.
const Absent Version = "absent"

// A Decision is the input of an operation that has a [Spec.ShownBy]: its own
// parameters and, beside them, the version that the person was looking at.
type Decision[In any] struct {
	Params  In      `json:",embed"`
	Version Version `json:"version,omitzero"`
}

// shownBy declares an act on what the operation of that name shows.
func shownBy(name string) func(*Spec) { return func(s *Spec) { s.ShownBy = name } }

// Decide is [Op.Call] for a person who was shown a version first. If that has
// changed since, nothing is done, and the error is [agentd/protocol.Stale].
func (o Op[In, Out]) Decide(ctx context.Context, c *Conn, shown Version, in In) (Out, error) {
	var out Out
	err := c.rpc.Call(ctx, o.Name, &Decision[In]{in, shown}, &out)
	return out, err
}
