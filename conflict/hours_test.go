package conflict_test

import (
	"testing"

	"agentd/conflict"
)

func TestHoursAreReadAsMeantOrRefused(t *testing.T) {
	const week, refused = "Monday, Tuesday, Wednesday, Thursday and Friday ", ""
	for line, want := range map[string]string{
		"Monday to Friday 13:00-16:00":           week + "from 13:00 until 16:00",
		"MON – FRI: 9am to 5.30 p.m.":            week + "from 09:00 until 17:30",
		"weekdays from 9-5pm":                    week + "from 09:00 until 17:00",
		"mon wed fri 6-9pm":                      "Monday, Wednesday and Friday from 18:00 until 21:00",
		"Saturday and Sunday 10:00\u00a0- 24:00": "Saturday and Sunday from 10:00 until midnight",
		"Tues/Thurs noon until 14h":              "Tuesday and Thursday from 12:00 until 14:00",
		"sat-mon, weds all day":                  "Monday, Wednesday, Saturday and Sunday, all day",
		"Fridays 10-2am":                         "Friday from 22:00 until 02:00 the next day",
		"22:00-7:00":                             "every day from 22:00 until 07:00 the next day",
		"10:00-02:00":                            "every day from 10:00 until 02:00 the next day",
		"9:00-12:00":                             "every day from 09:00 until 12:00",
		"daily 9-17":                             "every day from 09:00 until 17:00",
		" Off ":                                  "never",
		"9:00-5:00":                              refused,
		"11:00-7:00":                             refused,
		"2:00-4:00":                              refused,
		"6pm-10:00":                              refused,
		"13pm-2pm":                               refused,
		"24:30-02:00":                            refused,
		"monkey 09:00-17:00":                     refused,
		"mon-fri except wed 09:00-17:00":         refused,
		"mon- 09:00-17:00":                       refused,
		"to fri 09:00-17:00":                     refused,
		"09:00-17:00 mon":                        refused,
		"mon 09:00-12:00, 14:00-17:00":           refused,
	} {
		hours, err := conflict.ParseHours([]string{line})
		if (err != nil) != (want == refused) || (err == nil && hours.Describe() != want) {
			t.Errorf("%q is read as %q (%v), want %q", line, hours.Describe(), err, want)
		}
	}
	for _, lines := range [][]string{nil, {"off", "09:00-17:00"}} {
		if _, err := conflict.ParseHours(lines); err == nil {
			t.Errorf("%q is taken", lines)
		}
	}
}
