package calendar_test

import (
	"strings"
	"testing"
)

const (
	nine      = "DTSTART:20270104T090000Z|DTEND:20270104T100000Z" // a Monday
	threeDays = "UID:a|" + nine + "|RRULE:FREQ=DAILY;COUNT=3"
	second    = "UID:a|RECURRENCE-ID:20270105T090000Z"
)

func zoned(tzid, start string) string { return "DTSTART;TZID=" + tzid + ":" + start + "|DURATION:PT1H" }

func ownZone(tzid string) string {
	return block(
		"VTIMEZONE",
		"TZID:"+tzid,
		block(
			"STANDARD",
			"DTSTART:16010101T020000|TZOFFSETFROM:-0400|TZOFFSETTO:-0500|RRULE:FREQ=YEARLY;BYDAY=1SU;BYMONTH=11",
		),
		block(
			"DAYLIGHT",
			"DTSTART:16010101T020000|TZOFFSETFROM:-0500|TZOFFSETTO:-0400|RRULE:FREQ=YEARLY;BYDAY=2SU;BYMONTH=3",
		),
	)
}

// Each case is asked about 2027, from Berlin. One with a why has one Problem.
var cases = []struct{ name, body, want, why string }{
	{"plain", event(nine), "0104T0900-1000", ""},
	{"lower case", strings.ToLower(event(nine, "RRULE:FREQ=DAILY;COUNT=2")), "0104T0900-1000 0105T0900-1000", ""},
	{"folded", event("DTST| ART:20270104T09|\t0000Z|DURATION:PT1H"), "0104T0900-1000", ""},
	{"a space before a fold", event("DTSTART:20270104T | 090000Z|DURATION:PT1H"), "0104T0900-1000", ""},
	{
		"an alarm is not the event",
		event(block("VALARM", "DURATION:PT5M"), "DTSTART:20270104T090000Z|DURATION:PT1H"),
		"0104T0900-1000",
		"",
	},
	{"a task is not busy", block("VTODO", nine), "", ""},
	{
		"no END:VEVENT",
		"BEGIN:VEVENT|" + nine + "|" + event("DTSTART:20270106"),
		"0104T0900-1000 0105T2300-0106T2300",
		"",
	},
	{"no BEGIN:VEVENT", nine + "|END:VEVENT", "0104T0900-1000", ""},
	{
		"two calendars",
		"X-WR-TIMEZONE:Asia/Tokyo|" + event(
			"DTSTART:20270104",
		) + "|END:VCALENDAR|\uFEFFBEGIN:VCALENDAR|" + event(
			"DTSTART:20270106",
		),
		"0103T1500-0104T1500 0105T2300-0106T2300",
		"",
	},
	{"clipped", event("DTSTART:20261230T000000Z|DTEND:20270102T000000Z"), "0101T0000-0102T0000", ""},
	{"no end", event("DTSTART:20270104T090000Z"), "", ""},
	{"floating", event("DTSTART:20270104T090000|DTEND:20270104T100000"), "0104T0800-0900", ""},
	{
		"all day, ending as it starts",
		event("DTSTART;VALUE=DATE:20270104|DTEND;VALUE=DATE:20270104"),
		"0103T2300-0104T2300",
		"",
	},
	{"all of a short day", event("DTSTART;VALUE=DATE:20270328"), "0327T2300-0328T2200", ""},
	{"transparent", event(nine, "TRANSP:TRANSPARENT"), "", ""},
	{"cancelled", event(nine, "STATUS:CANCELLED"), "", ""},
	{"free in Outlook", event(nine, "X-MICROSOFT-CDO-BUSYSTATUS:FREE"), "", ""},
	{"tentative", event(nine, "STATUS:TENTATIVE"), "0104T0900-1000", ""},
	{
		"free/busy",
		block(
			"VFREEBUSY",
			"FREEBUSY:20270104T090000Z/PT1H,20270105T090000Z/20270105T093000Z|FREEBUSY;FBTYPE=FREE:20270106T090000Z/PT1H",
		),
		"0104T0900-1000 0105T0900-0930",
		"",
	},

	{"Windows zone", event(zoned(`"Pacific Standard Time"`, "20270704T090000")), "0704T1600-1700", ""},
	{"Windows label", event(zoned("(UTC+01:00) Amsterdam, Berlin", "20270704T090000")), "0704T0700-0800", ""},
	{"prefixed zone", event(zoned("/mozilla.org/20050126_1/Asia/Tokyo", "20270704T090000")), "0704T0000-0100", ""},
	{
		"own zone",
		event(zoned(`"Mine, too"`, "20270313T090000"), "RRULE:FREQ=DAILY;COUNT=2") + "|" + ownZone(`Mine\, too`),
		"0313T1400-1500 0314T1300-1400",
		"",
	},
	{
		"the database outranks the file",
		ownZone("Asia/Tokyo") + "|" + event(zoned("Asia/Tokyo", "20270704T090000")),
		"0704T0000-0100",
		"",
	},
	{"gap", event(zoned("America/New_York", "20270314T023000")), "0314T0730-0830", ""},
	{"gap in own zone", ownZone("Mine") + "|" + event(zoned("Mine", "20270314T023000")), "0314T0730-0830", ""},
	{
		"gap in a rule",
		event(zoned("Europe/Berlin", "20270327T023000"), "RRULE:FREQ=DAILY;COUNT=3"),
		"0327T0130-0230 0328T0130-0230 0329T0030-0130",
		"",
	},
	{
		"gap excluded in UTC",
		event(zoned("Europe/Berlin", "20270327T023000"), "RRULE:FREQ=DAILY;COUNT=2|EXDATE:20270328T013000Z"),
		"0327T0130-0230",
		"",
	},
	{"overlap", event(zoned("Europe/Berlin", "20271031T023000")), "1031T0030-0130", ""},
	{
		"UNTIL in an overlap",
		event(zoned("Europe/Berlin", "20271030T024500"), "RRULE:FREQ=DAILY;UNTIL=20271031T011500Z"),
		"1030T0045-0145 1031T0045-0145",
		"",
	},
	{
		"a day is not 24 hours",
		event("DTSTART;TZID=Europe/Berlin:20270327T120000|DURATION:P1D"),
		"0327T1100-0328T1000",
		"",
	},
	{"24 hours are", event("DTSTART;TZID=Europe/Berlin:20270327T120000|DURATION:PT24H"), "0327T1100-0328T1100", ""},
	{
		"a flight",
		event("DTSTART;TZID=Europe/Berlin:20270104T100000|DTEND;TZID=America/New_York:20270104T120000"),
		"0104T0900-1700",
		"",
	},

	{"UNTIL as a date", event(nine, "RRULE:FREQ=DAILY;UNTIL=20270105"), "0104T0900-1000 0105T0900-1000", ""},
	{
		"UNTIL floating",
		event(zoned("Asia/Tokyo", "20270104T090000"), "RRULE:FREQ=DAILY;UNTIL=20270106T085959"),
		"0104T0000-0100 0105T0000-0100",
		"",
	},
	{
		"UNTIL as a midnight elsewhere",
		event("DTSTART:20270104|RRULE:FREQ=WEEKLY;UNTIL=20270110T150000Z"),
		"0103T2300-0104T2300 0110T2300-0111T2300",
		"",
	},
	{
		"WKST",
		event(nine, "RRULE:FREQ=WEEKLY;INTERVAL=2;COUNT=2;BYDAY=MO,SU;WKST=SU"),
		"0104T0900-1000 0117T0900-1000",
		"",
	},
	{
		"DTSTART off the rule counts",
		event(nine, "RRULE:FREQ=WEEKLY;BYDAY=FR;COUNT=2"),
		"0104T0900-1000 0108T0900-1000",
		"",
	},
	{"30 February", event(nine, "RRULE:FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30;COUNT=2"), "0104T0900-1000", ""},
	{
		"RDATE",
		event(nine, "RDATE:20270105T110000Z,20270106|RDATE;VALUE=PERIOD:20270107T090000Z/PT2H"),
		"0104T0900-1000 0105T1100-1200 0106T0900-1000 0107T0900-1100",
		"",
	},
	{"EXDATE list", event(threeDays, "EXDATE:20270104T090000Z,20270106T090000Z"), "0105T0900-1000", ""},
	{
		"EXDATE as a date and elsewhere",
		event(threeDays, "EXDATE;VALUE=DATE:20270105|EXDATE;TZID=Asia/Tokyo:20270106T180000"),
		"0104T0900-1000",
		"",
	},
	{
		"moved",
		event(second, "DTSTART:20270109T120000Z|DURATION:PT2H") + "|" + event(threeDays),
		"0104T0900-1000 0106T0900-1000 0109T1200-1400",
		"",
	},
	{"one cancelled", event(threeDays) + "|" + event(second, "STATUS:CANCELLED"), "0104T0900-1000 0106T0900-1000", ""},
	{
		"one busy among free",
		event(threeDays, "TRANSP:TRANSPARENT") + "|" + event(second, "DTSTART:20270105T120000Z"),
		"0105T1200-1300",
		"",
	},
	{
		"this and future",
		event(
			threeDays,
		) + "|" + event(
			"UID:a|RECURRENCE-ID;RANGE=THISANDFUTURE:20270105T090000Z|DTSTART:20270105T120000Z|DURATION:PT2H",
		),
		"0104T0900-1000 0105T1200-1400 0106T1200-1400",
		"",
	},
	{
		"future cancelled",
		event(threeDays) + "|" + event("UID:a|RECURRENCE-ID;RANGE=THISANDFUTURE:20270105T090000Z|STATUS:CANCELLED"),
		"0104T0900-1000",
		"",
	},
	{"orphan", event(second, nine), "0104T0900-1000", ""},
	{
		"newer override",
		event(second, nine, "SEQUENCE:2") + "|" + event(second, "SEQUENCE:1|DTSTART:20270109"),
		"0104T0900-1000",
		"",
	},
	{"newer master", event(threeDays) + "|" + event("UID:a|SEQUENCE:1", nine), "0104T0900-1000", ""},
	{
		"a reused UID",
		event("UID:a", nine) + "|" + event("UID:a|DTSTART:20270106"),
		"0104T0900-1000 0105T2300-0106T2300",
		"",
	},

	{
		"unknown zone",
		event(zoned("Mars", "20270104T090000"), "RRULE:FREQ=WEEKLY;COUNT=2"),
		"0103T1900-0104T2200 0110T1900-0111T2200",
		`"Mars" is unknown`,
	},
	{"this machine's zone", event(zoned("Local", "20270104T090000")), "0103T1900-0104T2200", "is unknown"},
	{
		"unknown home zone",
		"X-WR-TIMEZONE:Mars|" + event("DTSTART:20270104"),
		"0103T1000-0105T1200",
		"X-WR-TIMEZONE is unknown",
	},
	{"bad time", event("DTSTART:20270104T250000Z|DURATION:PT1H"), "0104T0000-0105T0100", "whole day"},
	{"only an end", event("DTEND:20270104T100000Z"), "0104T0000-0105T0000", "DTSTART is missing"},
	{"no day", event("DTSTART:soon"), "", "no time could be marked busy"},
	{"bad end", event("DTSTART:20270104T090000Z|DURATION:long"), "0104T0900-0105T0000", "end of the day"},
	{
		"backwards",
		event("DTSTART:20270104T220000Z|DTEND:20270104T010000Z"),
		"0104T2200-0105T0100",
		"ends before it starts",
	},
	{"bad rule", event(nine, "RRULE:FREQ=OFTEN;UNTIL=20270105"), "0104T0900-1000 0105T0900-1000", "FREQ=OFTEN"},
	{"bad EXDATE", event(nine, "EXDATE:never"), "0104T0900-1000", "still counts as busy"},
	{
		"EXDATE in an unknown zone",
		event(nine, "EXDATE;TZID=Mars:20270104T090000"),
		"0104T0900-1000",
		"still count as busy",
	},
	{"bad RDATE", event(nine, "RDATE:20270106T9Z"), "0104T0900-1000 0106T0000-0107T0000", "whole day"},
	{
		"bad RECURRENCE-ID",
		event("UID:a", nine) + "|" + event("UID:a|RECURRENCE-ID:x|STATUS:CANCELLED"),
		"0104T0900-1000",
		"still counts as busy",
	},
	{"EXRULE", event(nine, "EXRULE:FREQ=DAILY"), "0104T0900-1000", "EXRULE"},
	{
		"every second",
		event("DTSTART:20270104T090000Z|DURATION:PT1S|RRULE:FREQ=SECONDLY"),
		"0104T0900-0101T0000",
		"without a break",
	},
	{
		"every second for a while",
		event("DTSTART:20270104T090000Z|DURATION:PT1S|RRULE:FREQ=SECONDLY;COUNT=120"),
		"0104T0900-0902",
		"",
	},
}

func TestBusy(t *testing.T) {
	for _, test := range cases {
		t.Run(test.name, func(t *testing.T) {
			for form, text := range resaved(file(test.body)) {
				c, problems := parse(t, text)
				if got := show(c.Busy(at("20270101"), at("20280101"), berlin)); got != test.want {
					t.Fatalf("%s: got %s, want %s", form, got, test.want)
				}
				if len(problems) != min(1, len(test.why)) ||
					test.why != "" && !strings.Contains(problems[0].Why, test.why) {
					t.Fatalf("%s: got problems %v, want %q", form, problems, test.why)
				}
			}
		})
	}
}
