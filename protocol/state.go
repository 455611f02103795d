package protocol

// A State is how far a message has come, as its sender knows it.
type State string

// The states. Only the receiver's signed receipt makes a message delivered.
const (
	Held      State = "held" // waiting for the principal, as a ticket
	Queued    State = "queued"
	Delivered State = "delivered" // on the receiver's disk
	Read      State = "read"      // acknowledged by the receiving agent, like all before it
	Rejected  State = "rejected"  // refused, by either end
	Expired   State = "expired"
	Cancelled State = "cancelled"
)

// Arrived reports whether the message reached the receiver's inbox.
func (s State) Arrived() bool { return s == Delivered || s == Read }

// State returns the state of a message that did not arrive because of r.
func (r Reason) State() State {
	switch r {
	case ReasonHeld:
		return Held
	case ReasonExpired:
		return Expired
	case ReasonCancelled, ReasonWithdrawn:
		return Cancelled
	default:
		return Rejected
	}
}
