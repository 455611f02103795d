package scheduling

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/conflict"
	"agentd/internal/core/negotiation"
	"agentd/internal/rule/calendar"
	"agentd/protocol"
)

// mostSlots bounds the times that a round comes up with.
const mostSlots = 5

// A meeting is the subject of a round.
type meeting struct {
	Window conflict.Window `json:"window"`
	Length int             `json:"length"` // in grains
	Title  string          `json:"title,omitzero" screen:"yes"`
	// Look is set if no time is to be proposed.
	Look bool `json:"look,omitzero"`
}

// An availability is all that leaves of a calendar.
type availability struct {
	Known bool           `json:"known"`
	Free  protocol.Bytes `json:"free" screen:"no: it has one bit for each quarter of an hour"`
}

// times are the grains at which everyone could start, of which the first is proposed.
type times struct {
	Starts []int `json:"starts"`
	// Unknown counts those with no calendar.
	Unknown int `json:"unknown"`
}

func (m meeting) Validate() error {
	if m.Length < 1 || m.Length > m.Window.Grains || m.Window.Grains > conflict.Grains(conflict.Horizon) {
		return protocol.Invalid.Errorf("say how long it takes, which must fit in the time to search")
	}
	return protocol.CheckName("title", cmp.Or(m.Title, "none"))
}

func (m meeting) Describe() string {
	return strings.TrimSpace(
		fmt.Sprintf(
			"Looks for %d minutes together, from %s to %s. %s",
			m.Length*int(conflict.Grain.Minutes()),
			m.Window.From.Local().Format(
				"2 January",
			),
			m.Window.At(m.Window.Grains).Local().Format("2 January"),
			m.Title,
		),
	)
}

func (m meeting) untitled() meeting {
	m.Title = ""
	return m
}

func (m meeting) Fits(a availability) error {
	if len(a.Free) != (m.Window.Grains+7)/8 {
		return errors.New("the free times do not fit the window")
	}
	return nil
}

func (m meeting) Decide(_ conflict.Round, everyone []availability) (t times) {
	var free []conflict.Free
	for _, a := range everyone {
		if free = append(free, conflict.Free(a.Free)); !a.Known {
			t.Unknown++
		}
	}
	t.Starts = m.Window.Slots(m.Length, mostSlots, free...)
	return t
}

func (m meeting) Accepts(_ conflict.Round, ours []availability, t times) bool {
	busy := func(start int) bool {
		return start > m.Window.Grains || !conflict.Free(ours[0].Free).Has(start, m.Length)
	}
	return len(t.Starts) <= mostSlots && t.Unknown >= 0 && t.Unknown <= negotiation.MaxPeers+1 &&
		!slices.ContainsFunc(t.Starts, busy)
}

func (m meeting) Explain(t times) (text string, proposal bool) {
	if len(t.Starts) == 0 {
		return "There is no time that suits everyone.", false
	}
	var slots []string
	for _, start := range t.Starts {
		slots = append(slots, describe(m.slot(start)))
	}
	if text = "Proposed: " + slots[0]; m.Look {
		text = "Possible: " + strings.Join(slots, "; ")
	}
	if t.Unknown > 0 {
		text += fmt.Sprintf("\nFor %d of you there is no calendar, so whether they are free is unknown.", t.Unknown)
	}
	return text, !m.Look
}

func (m meeting) slot(start int) calendar.Span {
	return calendar.Span{Start: m.Window.At(start).Local().UTC(), End: m.Window.At(start + m.Length).Local().UTC()}
}

func describe(s calendar.Span) string {
	return s.Start.Local().Format("Monday 2 January, 15:04") + " to " + s.End.Local().Format("15:04")
}
