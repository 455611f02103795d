package calendar

import (
	"bytes"
	"encoding/binary"

	"agentd/protocol"
)

// The stored form is this header and then varints: the number of events, and
// lists of fixed times, floating times and series. A list begins
// with its length. Times in order are stored as differences.
const header = "busy\x01"

// MarshalBinary returns the stored form, which is the same for the same file.
func (c *Calendar) MarshalBinary() ([]byte, error) {
	w := encoder(header)
	w.ints(int64(c.events))
	w.intervals(c.fixed)
	w.ints(int64(len(c.floating)))
	var previous int64
	for _, one := range c.floating {
		w.ints(one.start-previous, one.wall, one.exact)
		previous = one.start
	}
	// A zone or rule is written out where it is first used, after its number.
	zones, rules := map[*zone]int64{nil: 0, utc: 1, anywhere: 2}, map[*rule]int64{}
	w.ints(int64(len(c.series)))
	for _, s := range c.series {
		if number(&w, zones, s.zone) {
			w.zone(s.zone)
		}
		if number(&w, rules, s.rule) {
			w.text(s.rule.text)
			w.ints(s.rule.start)
		}
		w.ints(s.first-s.rule.start, s.last-s.first, s.shift, s.wall, s.exact)
		w.intervals(s.skips)
	}
	return w, nil
}

// UnmarshalBinary loads what [Calendar.MarshalBinary] returned, into a Calendar
// that is not yet in use. After an error, c is unchanged.
func (c *Calendar) UnmarshalBinary(data []byte) error {
	rest, ok := bytes.CutPrefix(data, []byte(header))
	if !ok {
		return protocol.Invalid.Errorf("not a stored calendar of this version")
	}
	r := decoder{rest: rest, zones: []*zone{nil, utc, anywhere}}
	loaded := Calendar{events: int(r.int(0, MaxSize)), fixed: r.intervals()}
	loaded.floating = make([]instance, r.count(3))
	var previous int64
	for i := range loaded.floating {
		previous = r.after(previous)
		loaded.floating[i] = instance{previous, r.length()}
	}
	loaded.series = make([]series, r.count(8))
	for i := 0; i < len(loaded.series) && !r.damaged; i++ {
		loaded.series[i] = r.series()
	}
	if r.damaged || len(r.rest) > 0 {
		return protocol.Invalid.Errorf("the stored calendar is damaged")
	}
	*c = loaded
	return nil
}

type encoder []byte

func (w *encoder) ints(values ...int64) {
	for _, n := range values {
		*w = binary.AppendVarint(*w, n)
	}
}

func (w *encoder) text(s string) {
	w.ints(int64(len(s)))
	*w = append(*w, s...)
}

func (w *encoder) intervals(all []interval) {
	w.ints(int64(len(all)))
	var previous int64
	for _, s := range all {
		w.ints(s.start-previous, s.end-s.start)
		previous = s.end
	}
}

// zone writes a name only if it is the database's, since a file's own names
// could say anything.
func (w *encoder) zone(z *zone) {
	w.ints(int64(len(z.changes)))
	if z.location != nil {
		w.text(z.location.String())
	}
	var previous int64
	for _, c := range z.changes {
		w.ints(c.at-previous, c.offset)
		previous = c.at
	}
}

// number writes the number of key, and reports whether it had none before.
func number[K comparable](w *encoder, numbers map[K]int64, key K) bool {
	_, known := numbers[key]
	if !known {
		numbers[key] = int64(len(numbers))
	}
	w.ints(numbers[key])
	return !known
}

// A decoder gives harmless values once it is damaged, to be checked at the end.
type decoder struct {
	rest    []byte
	damaged bool
	zones   []*zone
	rules   []*rule
}

// maxStored is more than any time or length that Parse makes, and far from overflow.
const maxStored = 8 * maxLength

func (r *decoder) int(low, high int64) int64 {
	n, size := binary.Varint(r.rest)
	if r.damaged || size <= 0 || n < low || n > high {
		r.damaged = true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// count reads the length of a list whose items take at least size bytes.
func (r *decoder) count(size int) int { return int(r.int(0, int64((len(r.rest)-1)/size))) }

// after reads a time stored as its difference from previous.
func (r *decoder) after(previous int64) int64 {
	return previous + r.int(-maxStored-previous, maxStored-previous)
}

func (r *decoder) length() length { return length{r.int(0, maxStored), r.int(0, maxStored)} }

func (r *decoder) text() string {
	n := min(r.count(1), len(r.rest))
	text := string(r.rest[:n])
	r.rest = r.rest[n:]
	return text
}

func (r *decoder) intervals() []interval {
	all := make([]interval, r.count(2))
	var previous int64
	for i := range all {
		start := r.after(previous)
		r.damaged = r.damaged || i > 0 && start <= previous
		previous = start + r.int(1, maxStored-start)
		all[i] = interval{start, previous}
	}
	return all
}

func (r *decoder) zone() *zone {
	z := &zone{changes: make([]change, r.count(2))}
	if len(z.changes) == 0 {
		if z = ianaZone(r.text()); z == nil {
			r.damaged = true
		}
		return z
	}
	var previous int64
	for i := range z.changes {
		previous = r.after(previous)
		z.changes[i] = change{previous, r.int(-day, day)}
	}
	return z
}

func (r *decoder) series() series {
	z := r.int(0, int64(len(r.zones)))
	if z == int64(len(r.zones)) {
		r.zones = append(r.zones, r.zone())
	}
	n := r.int(0, int64(len(r.rules)))
	if n == int64(len(r.rules)) {
		pattern, _, err := parseRule(r.text(), r.after(0))
		if err != nil {
			r.damaged = true
			return series{}
		}
		r.rules = append(r.rules, pattern)
	}
	s := series{zone: r.zones[z], rule: r.rules[n], first: r.after(r.rules[n].start)}
	s.last, s.shift, s.length, s.skips = r.after(s.first), r.after(0), r.length(), r.intervals()
	return s
}
