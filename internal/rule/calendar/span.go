package calendar

import (
	"cmp"
	"slices"
	"time"
)

// A Span is the time from Start up to but not including End, in UTC.
type Span struct{ Start, End time.Time }

// Merge returns the time that spans cover as the fewest spans, in order and in
// UTC. Spans that touch are joined and empty ones dropped. It leaves its
// argument as it was.
func Merge(spans []Span) []Span {
	sorted := slices.Clone(spans)
	slices.SortFunc(sorted, func(a, b Span) int { return a.Start.Compare(b.Start) })
	var merged []Span
	for _, s := range sorted {
		switch last := len(merged) - 1; {
		case !s.Start.Before(s.End):
		case last < 0 || s.Start.After(merged[last].End):
			merged = append(merged, Span{s.Start.UTC(), s.End.UTC()})
		case s.End.After(merged[last].End):
			merged[last].End = s.End.UTC()
		}
	}
	return merged
}

// An interval is a Span in Unix seconds: a third of the size, with no pointers.
type interval struct{ start, end int64 }

// merge is Merge for intervals. It overwrites its argument.
func merge(all []interval) []interval {
	slices.SortFunc(all, func(a, b interval) int { return cmp.Compare(a.start, b.start) })
	merged := all[:0]
	for _, s := range all {
		switch last := len(merged) - 1; {
		case s.start >= s.end:
		case last < 0 || s.start > merged[last].end:
			merged = append(merged, s)
		default:
			merged[last].end = max(merged[last].end, s.end)
		}
	}
	return merged
}
