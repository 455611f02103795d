package calendar_test

import (
	"slices"
	"testing"

	"agentd/internal/rule/calendar"
)

func FuzzParse(f *testing.F) {
	for _, test := range cases {
		f.Add([]byte(file(test.body)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, _, err := calendar.Parse(data, berlin)
		if err != nil {
			return
		}
		from, to := at("20270101"), at("20270401")
		if busy := c.Busy(from, to, berlin); !tidy(busy) || !slices.Equal(busy, reload(t, c).Busy(from, to, berlin)) {
			t.Errorf("untidy, or changed by storing: %v", busy)
		}
	})
}

func FuzzUnmarshalBinary(f *testing.F) {
	for _, test := range cases {
		c, _ := parse(f, file(test.body))
		f.Add(must(c.MarshalBinary()))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var c calendar.Calendar
		if c.UnmarshalBinary(data) == nil && !tidy(c.Busy(at("20270101"), at("20270401"), berlin)) {
			t.Error("the busy times are untidy")
		}
	})
}
