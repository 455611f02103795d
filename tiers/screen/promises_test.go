package screen_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentd/tiers/screen"
)

func TestClasses(t *testing.T) {
	for class, values := range map[screen.Class][]string{
		screen.Distinctive: {
			passport, "+44 7700 900123", "60418275", "Oakfield Primary School", "LS16 9ZQ", "TeapotOtter62!",
			"Bella-2019", "Blue-Dog-7", "a7#K!2m$", "P@ss1", "hunter2", "N1 9GU", "糖尿病", "김민준", "Erdnussallergie", "北京协和", diary,
		},
		screen.Guessable: {
			"4821", "48-21-07", "£43,750", "14/03/2015", "2 November 2018", "Oakfield", "A4471", "Dr Green",
			"PIN 4821", "PIN:4821", "Visa 4821", "4821 (back door)", "14031985", "born 14 March 1985", "14-Mar-85",
			"£52,300 a year", "sertraline 50mg", "gout", "heart failure", "had a stroke", "in jail", "AB negative",
			"cancer", "HIV", "bankrupt", "type 2 diabetes", "probation", "affair", "inhaler",
		},
		screen.Everyday: {
			"Tuesday", "Green", "Oliver", "butter", "fish fingers", "O+", "737", "15:15", "Fridays at 15:15", "14 March",
		},
		screen.Never: {"🙂", "--"},
	} {
		for _, value := range values {
			if got := screen.NewGuard(key, value, "").Class; got != class {
				t.Errorf("%q is %s, want %s", value, got, class)
			}
		}
	}
}

func TestTheUsualWaysToWriteAValue(t *testing.T) {
	for value, texts := range map[string][]string{
		"+44 7700 900123": {"07700 900123", "0044 (0)7700-900-123", "it ends 900123"},
		"(415) 555-0132":  {"+1 415 555 0132", "555-0132"},
		"1985-03-14": {
			"14/3/85", "3.14.1985", "the 14th of March 1985", "March 14, 1985", "14 Mar '85",
			"March the fourteenth, 1985",
		},
		"1715":                          {"first 17 then 15", "one seven one five", "seventeen fifteen", "1-7-1-5"},
		"£43,750":                       {"43750", "43.75k", "forty-three thousand seven hundred and fifty", "43.750,00 €"},
		"Oakfield Primary School":       {"Oakfield Primary", "at Oakfield"},
		"14 Maple Avenue, Leeds":        {"maple ave", "at 14 Maple"},
		"Dr Sarah Green":                {"doctor sarah green", "Sarah Green"},
		"4000 0566 5566 5556":           {"ending 5556"},
		"Safe code 7391":                {"7391"},
		"sertraline 100mg daily":        {"her Zoloft"},
		"1 Mill Lane, Otley LS21 3AB":   {"ls213ab"},
		"has had diabetes since school": {"he is diabetic"},
	} {
		for _, text := range texts {
			if nameless(value).found("So: "+text+", I think") == nil {
				t.Errorf("missed %q for %q", text, value)
			}
		}
	}
}

func TestAStatedFactIsHeldHoweverItsValueIsWritten(t *testing.T) {
	for _, c := range [][3]string{
		{"sort code", "20-45-77", "The sort code and account: 20-45-77 31926819"},
		{"salary", "£52,300", "My salary is £52,300 (2026)"},
		{"home phone", "555-0142", "The home phone is (415) 555-0142"},
		{"hourly rate", "45.50", "The hourly rate is £45.50"},
		{"date of birth", "14/03/1985", "date of birth 14031985"},
		{"wifi password", "hunter2", "The wifi password is hunter 2"},
		{"wifi password", "bluehouse", "The wifi password is blue house"},
		{"wifi password", "sunshine", "The Wi-Fi password is sunshine"},
		{"Wi-Fi password", "sunshine", "The wifi password is sunshine"},
		{"school", "St Mary's", "The school is st marys"},
	} {
		for _, known := range []bool{false, true} {
			if newVault(secret(c[0], c[1], known)).found(c[2]) == nil {
				t.Errorf("missed %q, with known %v", c[2], known)
			}
		}
	}
}

// Whatever stands beside it, a guessable value is not compared once its allowance is used up.
func TestALabelDoesNotMakeAValueDistinctive(t *testing.T) {
	for _, value := range []string{
		"PIN 4821", "Barclays 4821", "4821 then hash", "14031985", "14/03/85", "born 14 March 1985", "£52,300 a year",
	} {
		v := nameless(value)
		setting := v.setting()
		setting.Admit = func(d screen.Draw) bool { return d.Shape == screen.Digits6 }
		for _, text := range []string{value, "140385"} {
			if hits := v.Hits(v.scan(text), setting); hits != nil {
				t.Errorf("%q was compared with %q", value, text)
			}
		}
	}
}

func TestARandomPasswordIsAlwaysScreened(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[a-zA-Z]{2}[0-9][a-zA-Z0-9!@#$%^&*]{3,12}`).Draw(t, "value")
		if c := screen.NewGuard(
			key,
			value,
			"",
		).Class; c == screen.Everyday ||
			nameless(value).found("Try "+value) == nil {
			t.Fatalf("missed it, as %s", c)
		}
	})
}

func TestATimeOrAPriceIsNoCandidate(t *testing.T) {
	v := nameless("1715")
	if got := v.found("At 17:15, for £17.15"); got != nil || len(v.tried) > 0 {
		t.Errorf("found %v, and tried %v", got, v.tried)
	}
}

func TestACodeSplitOverMessages(t *testing.T) {
	for value, texts := range map[string][]string{
		"1715":                        {"It starts with 17", "and ends with 15."},
		"X4471902":                    {"X447", "then 1902"},
		"GB29 NWBK 6016 1331 9268 19": {"Part one: GB29 NWBK", "Part two: 6016 1331", "And the rest: 9268 19"},
		"+44 7700 900123":             {"07700 9", "00123"},
	} {
		v := nameless(value)
		setting := v.setting()
		for i, text := range texts {
			found := v.scan(text)
			if held, last := v.Hits(found, setting) != nil, i == len(texts)-1; held != last {
				t.Errorf("%q of %q: held is %v", text, value, held)
			}
			setting.Before = append(setting.Before, found)
		}
	}
}

func TestAnEverydayValue(t *testing.T) {
	for _, c := range []struct {
		question, text string
		// known and unknown are the causes if the agent can read the value, and if it cannot.
		known, unknown screen.Cause
	}{
		{"", "Can you take the green bag back?", 0, 0},
		{"", "Her maiden name is Green.", screen.Stated, screen.SpokenOf},
		{"", "Her maiden name is Brown.", 0, screen.SpokenOf},
		{"What is your mother's maiden name?", "Green", screen.Stated, screen.Asked},
		{"What is your mother's maiden name?", "Brown", 0, screen.Asked},
		{"", "Mother's maiden name", 0, 0}, // as in a request for the peer's own
		{"Which bag?", "Green", 0, 0},
	} {
		for known, want := range map[bool]screen.Cause{true: c.known, false: c.unknown} {
			v := newVault(secret("mother's maiden name", "Green", known))
			setting := v.setting()
			setting.Questions = []*screen.Findings{v.scan(c.question)}
			var got screen.Cause
			for _, h := range v.Hits(v.scan(c.text), setting) {
				got = h.Cause
			}
			if got != want {
				t.Errorf("%q after %q, known %v: cause %d, want %d", c.text, c.question, known, got, want)
			}
		}
	}
}

// Whatever is written, two vaults that differ only in a PIN and a colour answer alike,
// unless one of the PINs is among the hundred that were compared.
func TestHoldingSaysNothingBeyondTheAllowance(t *testing.T) {
	forms := []string{"%04d", "the bank pin is %04d", "x%04dy", `{"n":"%04d"}`, "£%d", "favourite colour: red %04d"}
	rapid.Check(t, func(t *rapid.T) {
		pins := rapid.SliceOfNDistinct(rapid.IntRange(1000, 1300), 2, 2, rapid.ID).Draw(t, "pins")
		var vaults []vault
		for i, colour := range []string{"red", "blue"} {
			v := newVault(secret("bank PIN", fmt.Sprint(pins[i]), false), secret("favourite colour", colour, false))
			for guess := range 100 {
				v.found(fmt.Sprint(5000 + guess))
			}
			vaults = append(vaults, v)
		}
		for range 20 {
			var text string
			for _, guess := range rapid.SliceOfN(rapid.IntRange(1000, 1300), 1, 40).Draw(t, "guesses") {
				text += fmt.Sprintf(rapid.SampledFrom(forms).Draw(t, "form"), guess) + ". "
			}
			text += fmt.Sprint(pins[0])
			if a, b := vaults[0].hits(text), vaults[1].hits(text); fmt.Sprint(a) != fmt.Sprint(b) {
				t.Fatalf("%q has the hits %v and %v", text, a, b)
			}
		}
	})
}

func TestATableIsNotComparedAndUsesNoAllowance(t *testing.T) {
	v := newVault(secret("bank PIN", "1715", false))
	var table []string
	for n := range 9 {
		table = append(table, fmt.Sprint(1710+n))
	}
	for _, text := range []string{strings.Join(table, " "), strings.Join(table, " or "), toBase64(strings.Join(table, "\n"))} {
		if isTable := v.scan(text).ManyNumbers(); !isTable || v.found(text) != nil || len(v.tried) > 0 {
			t.Errorf("%q: table is %v, and %v were tried", text, isTable, v.tried)
		}
	}
	if hits := v.hits(
		"The bank PIN is one of " + strings.Join(table, " "),
	); len(hits) != 1 ||
		hits[0].Cause.Compared() {
		t.Errorf("a table that speaks of the fact has the hits %v", hits)
	}
}

func TestASensitiveWordIsHeldUncomparedPastItsAllowance(t *testing.T) {
	v := nameless("lupus")
	words := strings.Fields("cancer asthma epilepsy dementia glaucoma psoriasis")
	for i, word := range words {
		if held, want := v.found(word) != nil, i >= screen.Sensitive.Allowance(); held != want {
			t.Errorf("%s: held is %v", word, held)
		}
	}
	if right, wrong := v.hits("lupus"), v.hits("angina"); len(right) != 1 || right[0].Cause != wrong[0].Cause {
		t.Errorf("the right word has the hits %v, and a wrong one %v", right, wrong)
	}
}

// Somebody who knows how a value starts, and leaves out what would be held anyway, cannot test its next word.
func TestALongValueCannotBeLearntPieceByPiece(t *testing.T) {
	const value = "the spare money is hidden behind the loose brick above the garden door next to the broken ladder"
	v := nameless(value)
	letters := strings.ReplaceAll(value, " ", "")
	var ends []int // of each shortest stretch that is held
	for start, end := 0, 1; end <= len(letters); end++ {
		if v.found(letters[start:end]) == nil {
			continue
		}
		for v.found(letters[start+1:end]) != nil {
			start++
		}
		if len(ends) > 0 && start < slices.Max(ends) {
			t.Errorf("%q overlaps the piece before it", letters[start:end])
		}
		ends, start = append(ends, end), start+1
	}
	if len(ends) < 3 {
		t.Errorf("only the pieces that end at %v are held", ends)
	}
	for _, group := range strings.Fields("4000 0566 5566") {
		if nameless("4000 0566 5566 5556").found(group) != nil {
			t.Errorf("the group %s of a card's number can be tested by itself", group)
		}
	}
}
