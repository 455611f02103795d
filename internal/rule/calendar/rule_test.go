package calendar_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teambition/rrule-go"
	"pgregory.net/rapid"

	"agentd/internal/rule/calendar"
)

// The patterns all match now and then, because package rrule hangs on one that does not.
var patterns = []string{
	"YEARLY",
	"YEARLY;BYMONTH=2,7",
	"YEARLY;BYDAY=20MO,-3FR",
	"YEARLY;BYMONTH=3,11;BYDAY=-1SU,2TU",
	"YEARLY;BYYEARDAY=1,100,-1",
	"YEARLY;BYWEEKNO=2,20,-2;BYDAY=MO,SU",
	"YEARLY;BYMONTHDAY=13;BYDAY=FR",
	"YEARLY;BYDAY=MO,TU;BYSETPOS=3,-2",
	"MONTHLY",
	"MONTHLY;BYMONTHDAY=31,-3",
	"MONTHLY;BYDAY=5WE,-2MO",
	"MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=1,-1",
	"MONTHLY;BYDAY=SA;BYHOUR=8,20;BYSETPOS=3",
	"WEEKLY",
	"WEEKLY;BYDAY=SU,TU,SA",
	"WEEKLY;BYMONTH=1,6;BYDAY=TH",
	"DAILY",
	"DAILY;BYDAY=MO,FR",
	"DAILY;BYHOUR=9,17;BYMINUTE=0,20",
	"DAILY;BYMONTHDAY=1,-1",
	"HOURLY",
	"HOURLY;BYDAY=TU;BYMINUTE=5,35;BYSETPOS=-1",
	"MINUTELY;BYHOUR=9;BYDAY=WE",
}

func TestRulesAgreeWithPackageRRule(t *testing.T) {
	for _, pattern := range patterns {
		t.Run(pattern, rapid.MakeCheck(func(t *rapid.T) {
			text := fmt.Sprintf(
				"FREQ=%s;INTERVAL=%d;WKST=%s",
				pattern,
				rapid.SampledFrom(
					[]int{1, 2, 3, 5},
				).Draw(t, "interval"),
				rapid.SampledFrom([]string{"MO", "SU", "TH"}).Draw(t, "wkst"),
			)
			reach := 3000 * 24 * time.Hour
			if strings.HasPrefix(pattern, "HOURLY") || strings.HasPrefix(pattern, "MINUTELY") {
				reach /= 200
			}
			start := time.Unix(rapid.Int64Range(-1e8, 2e9).Draw(t, "start"), 0).UTC()
			from := start.Add(reach / 10 * time.Duration(rapid.IntRange(0, 9).Draw(t, "from"))).Add(time.Second)
			to := start.Add(reach)

			option := must(rrule.StrToROption(text))
			option.Dtstart = start
			var want []calendar.Span
			for _, s := range must(rrule.NewRRule(*option)).Between(from, to.Add(-time.Second), true) {
				want = append(want, calendar.Span{Start: s, End: s.Add(time.Second)})
			}
			c, _, err := calendar.Parse(
				[]byte(file(event(start.Format("DTSTART:20060102T150405Z"), "DURATION:PT1S|RRULE:"+text))),
				nil,
			)
			if got := must(c, err).Busy(from, to, nil); !slices.Equal(got, calendar.Merge(want)) {
				t.Fatalf(
					"%s from %v\nonly here: %v\nonly in rrule: %v",
					text,
					start,
					without(got, want),
					without(want, got),
				)
			}
		}))
	}
}
