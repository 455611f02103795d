package outbound

// A Closer is a body that may only say how something has ended. Such a one gives no times
// away, so it passes whatever the peer's calendar setting, and leaves nobody waiting.
type Closer interface {
	Closes() bool
}

// givesTimes reports whether d takes a peer with the calendar setting on.
func (d *Draft) givesTimes() bool {
	if !d.kind.Calendar {
		return false
	}
	closer, ok := d.body.(Closer)
	return !ok || !closer.Closes()
}
