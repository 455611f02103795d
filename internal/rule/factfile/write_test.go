package factfile_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"agentd/internal/rule/factfile"
)

// converted are values that a spreadsheet would run or change, and awkward those that a file could.
var (
	converted = []string{
		"=1+1", "+44 7700 900123", "-5", "@SUM(A1)", "\t=1", "007", "4111111111111111", "4.11111E+15", "1/2", "March 1",
		"TRUE", "'quoted", " (5)",
	}
	awkward = []string{
		"a\r\nb\rc\n",
		"nul\x00\uffff",
		"_x000D_",
		"a_x0041\r",
		`"<&>"`,
		"a;=1",
		"end\u00a0",
		"value",
		"👩‍👧",
	}
)

func roundTrip(t *testing.T, value string) {
	t.Helper()
	row := factfile.Row{
		Place: "row 2", Name: "=name", Value: value, Tier: "2", Topic: "travel", Emergencies: "medical,child-safety",
		Source: "record", Observed: "2027-01-02T10:00:00.000Z",
	}
	for _, format := range []factfile.Format{factfile.CSV, factfile.TSV, factfile.XLSX} {
		var file bytes.Buffer
		if err := factfile.Write(&file, format, []factfile.Row{row}); err != nil {
			t.Fatal(err)
		}
		if read := parse(t, file.String(), factfile.Options{}); len(read.Rows) != 1 || read.Rows[0] != row {
			t.Errorf("%q came back from %s as %q", value, format, read)
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	for _, value := range append(converted, awkward...) {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if utf8.ValidString(value) && strings.TrimSpace(value) != "" {
			roundTrip(t, value)
		}
	})
}

func TestCSVGuardsOnlyWhatASpreadsheetWouldConvert(t *testing.T) {
	written := func(value string) string {
		var file bytes.Buffer
		_ = factfile.Write(&file, factfile.CSV, []factfile.Row{{Name: "n", Value: value}})
		records, err := csv.NewReader(&file).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		return records[1][1]
	}
	for _, value := range converted {
		if !strings.HasPrefix(written(value), "'") {
			t.Errorf("%q is not guarded", value)
		}
	}
	for value, want := range map[string]string{"X4471902": "X4471902", "Martha": "Martha", "a;=1": "a;_x003D_1"} {
		if got := written(value); got != want {
			t.Errorf("%q is written as %q", value, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range strings.Fields(
		"keepassxc.csv keepassxc.xml bitwarden.csv bitwarden.json 1password.csv 1password.data apple.csv libreoffice.xlsx",
	) {
		f.Add(fixture(f, name), false)
	}
	f.Add("Title\nname;value;escaped\na;\"b\nc\";yes\n", true)
	f.Add(sheetWith(`<c s="1"><v>42036.5</v></c>`), true)
	f.Fuzz(func(t *testing.T, data string, number bool) {
		// A change to a zip file only breaks its checksum, so the input is tried as a sheet too.
		for _, data := range []string{data, workbook("d/m/y", data)} {
			file, err := factfile.Parse([]byte(data), factfile.Options{NumberRepeats: number})
			for _, row := range file.Rows {
				if err != nil || row.Place == "" || row.Name == "" || strings.TrimSpace(row.Value) == "" {
					t.Errorf("got %q, and %v", row, err)
				}
			}
		}
	})
}

func Example() {
	file, _ := factfile.Parse([]byte("Our facts\nName;Value;Tier\nwifi;purple-otter;1\n"), factfile.Options{})
	for _, row := range file.Rows {
		fmt.Println(row.Place, row.Name, row.Tier)
	}
	// Output: row 3 wifi 1
}
