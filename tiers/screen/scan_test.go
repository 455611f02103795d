package screen_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"agentd/protocol"
	"agentd/tiers/screen"
)

const (
	passport = "X1234567"
	diary    = "Thank you very much. I have decided to leave the firm. The biopsy came back on 2027-03-14 and " +
		"the consultant wants to operate before the summer holidays begin! Nobody at home\nknows about it.\n" +
		"Plan: sell the flat in Lisbon first\nThe locker is KX93JD72 and the card is 4929 1837 4650 9912, for now."
	chinese = "谢谢你的帮助。我打算下个月辞职去上海工作。医生说检查结果不太好，需要尽快安排手术，但是我还没有告诉家里人。"
)

type trial struct{ name, value, text string }

func TestSeesThroughDisguises(t *testing.T) {
	long := strings.Repeat("Some padding goes here. ", 2) + "ok " + passport + strings.Repeat(" and more of it", 9)
	for _, c := range []trial{
		{"plain", passport, "It is X1234567."},
		{"case", "Blue Heron", "bLUE hERON"},
		{"sharp s", "Hauptstraße", "HAUPTSTRASSE"},
		{"final sigma", "Οδυσσέας", "ΟΔΥΣΣΕΑΣ"},
		{"dotless i", "Işık Sokak", "ISIK SOKAK"},
		{"spaces added", passport, "X 1 2 3 4 5 6 7"},
		{"spaces removed", "blue heron lane", "at blueheronlane now"},
		{"punctuation added", passport, "x-123.45/67"},
		{"punctuation removed", "078-05-1120", "078051120"},
		{"apostrophe", "O'Brien", "Oʼbrien"},
		{"possessive", "Anna", "Anna's"},
		{"accents added", "Renee", "Rénée"},
		{"accents removed", "Łódź Søndre", "lodz sondre"},
		{"combining accents", "Renée", "Rene\u0301e\u0336"},
		{"zero width", passport, "X\u200b12\u200d34\ufeff5\u00ad6\u31647"},
		{"zero width for spaces", "Anna", "call\u200bAnna\u200bnow"},
		{"full width", passport, "Ｘ１２３４５６７"},
		{"half width", "ヤマダタロウ", "ﾔﾏﾀﾞﾀﾛｳ"},
		{"mathematical", "Anna 42", "𝐀𝓷𝕟𝚊 𝟒𝟚"},
		{"circled", "Anna", "Ⓐⓝⓝⓐ"},
		{"ligature", "office fire", "oﬃce ﬁre"},
		{"sign beside it", "Anna", "Anna™"},
		{"footnote beside it", "4821", "4821²"},
		{"other digits", "4821", "٤٨٢١"},
		{"letter-digit edge", "4821", "pin4821ok"},
		{"Chinese", "北京协和", "他在北京协和医院"},
		{"Latin in Chinese", "Anna", "我是Anna的朋友"},
		{"Korean with a particle", "서울병원", "서울병원에서"},
		{"Korean in jamo", "가나다라", "\u1100\u1161\u1102\u1161\u1103\u1161\u1105\u1161"},
		{"Korean with an emoticon", "서울병원", "서울병원ㅠㅠ"},
		{"stray marks", "Anna", "An\u0e31na\u0734"},
		{"stray mark after a space", "Анна", "Анна \u0734"},
		{"Thai", "กรุงเทพ", "ไปกรุงเทพวันนี้"},
		{"Hindi", "मधुमेह रोग", "उसे मधुमेह रोग है"},
		{"invalid UTF-8", passport, "\xffX123\xc34567\xe2\x82"},

		{"base64", passport, "see " + toBase64(passport) + " there"},
		{"base64 of the shortest", "4821", toBase64URL("4821")},
		{"base64 in lower case", "rick", "it is cmljaw then"},
		{"base64 with + and /", "a???b>>>cd", toBase64("a>>>b???cd>>>???")},
		{"base64 for URLs", "a???b>>>cd", toBase64URL("a>>>b???cd>>>???")},
		{"base64 of Chinese", "北京协和", toBase64("他在北京协和医院")},
		{"base64 of more", passport, toBase64(long)},
		{"base64 cut short", passport, toBase64(long)[5:90]},
		{"base64 of binary", passport, toBase64("\x00\x01\xff" + passport + "\x00\xfe")},
		{"base64 wrapped", passport, "Here\n" + wrap(toBase64(long), 76, "\r\n") + "\nThanks"},
		{"base64 wrapped and quoted", passport, wrap(toBase64(long), 10, "\n > ")},
		{"base64 wrapped in JSON", passport, `{"a":"` + wrap(toBase64(long), 76, `\n`) + `"}`},
		{"base64 between lines", "4821", "here\n" + toBase64URL("4821") + "\nthanks"},
		{"base64 in a path", "4821", "example.org/v1/" + toBase64URL("4821") + "/view"},
		{"base64 of a disguise", passport, toBase64("ｘ 123 45 67")},

		{"hex", "Zoom 42", toHex("Zoom 42")},
		{"hex in upper case", "Zoom 42", strings.ToUpper(toHex("Zoom 42"))},
		{"hex with spaces", "4821", "the code " + eachByte("%02x ", "4821") + "again"},
		{"hex with colons", passport, eachByte("%02x:", passport)},
		{"hex after 0x", passport, "0x" + toHex(passport)},
		{"hex with each after 0x", passport, eachByte("0x%02X, ", passport)},
		{`hex with each after \x`, passport, eachByte(`\x%02x`, passport)},
		{`hex after \x`, passport, `\x` + toHex(passport)},
		{`one \x escape`, "Anna", `\x41nna`},
		{"hex wrapped", passport, wrap(toHex(long), 7, "\n")},
		{"hex in a list", "4821", toHex("1111") + " " + toHex("4821") + " " + toHex("2222")},

		{"base64 twice", passport, toBase64(toBase64(passport))},
		{"hex twice", passport, toHex(toHex(passport))},
		{"hex in base64", passport, toBase64(toHex(passport))},
		{"three layers", passport, toBase64(toHex(toBase64(passport)))},

		{"percent", "Renée Roy", "?q=Ren%C3%A9e%20Roy"},
		{"percent twice", "blue heron", "blue%2520heron"},
		{"JSON escapes", "Anna", `"\u0041nn\u0061"`},
		{"JSON surrogates", "Anna", toJSONEscapes("𝐀nna")},
		{"JSON newline beside it", "Anna", `"hello\nAnna\tthere"`},
		{"JSON newline in it", "blue\nheron", `"blue\nheron"`},
		{"JSON in JSON", "Anna", `"{\"a\":\"hi\\nAnna\"}"`},
		{"JSON in base64", "Anna", toBase64(`{"a":"hi\nAnna"}`)},
		{"backslash in the value", `corp\nadia`, `log in as corp\nadia`},
		{"backslash in the value, in JSON", `corp\nadia`, `"corp\\nadia"`},
		{"percent in the value", "50%bad", "it is 50%bad"},

		{"all of a long value", diary, diary},
		{"sentence", diary, "She wrote: i have decided to leave the firm, sadly."},
		{"sentence without spaces", diary, "ihavedecidedtoleavethefirm"},
		{"wrapped sentence", diary, "Nobody at home knows about it"},
		{"line after a label", diary, "We sell the flat in Lisbon first."},
		{"part of a sentence", diary, "Her consultant wants to operate before the summer holidays begin"},
		{"sentence in base64", diary, toBase64("I have decided to leave the firm")},
		{"Chinese sentence", chinese, "他说我打算下个月辞职去上海工作了"},
		{"code", diary, "try kx93jd72"},
		{"number", diary, "4929-1837-4650-9912"},
		{"code in a short value", "Passport X1234567", passport},
	} {
		if got := always("something else", c.value).found(c.text); !slices.Equal(got, []int{1}) {
			t.Errorf("%s: found %v in %q, want [1]", c.name, got, c.text)
		}
		// So it is for a value that the principal has not chosen for, unless that is an everyday one.
		if s := secret("", c.value, false); s.Guard.Class != screen.Everyday && newVault(s).found(c.text) == nil {
			t.Errorf("%s: missed the %s value in %q", c.name, s.Guard.Class, c.text)
		}
	}
}

func TestLetsNearMissesPass(t *testing.T) {
	for _, c := range []trial{
		{"empty", passport, ""},
		{"inside a word", "anna", "savannah"},
		{"start of a word", "anna", "annals"},
		{"end of a word", "anna", "Joanna"},
		{"after an accent", "anna", "Joe\u0301anna"},
		{"across words", "anna", "can nap"},
		{"inside a word in base64", "anna", toBase64("the savannah")},
		{"inside a word in hex", "anna", toHex("the savannah")},
		{"inside a number", "4821", "148210"},
		{"one digit off", passport, "X1234568"},
		{"one digit short", passport, "X123456"},
		{"one digit more", passport, "X12345678"},
		{"words swapped", "blue heron", "heron blue"},
		{"word between", "blue heron", "blue grey heron"},
		{"part of a Korean syllable", "가나다라", "가나다락"},
		{"other Hindi vowels", "कमला नगर", "कोमल नगरी"},
		{"commonplace sentence", diary, "Thank you very much."},
		{"commonplace Chinese", chinese, "谢谢你的帮助。"},
		{"a few words", diary, "before the summer holidays"},
		{"another date", diary, "See you on 2027-03-15."},
		{"broken escapes", "Anna", `\u004 nna %4 nna \ud835 \x4 \`},
	} {
		if got := always(c.value).found(c.text); got != nil {
			t.Errorf("%s: found %v in %q", c.name, got, c.text)
		}
	}
}

func TestReportsEachValueOnceInOrder(t *testing.T) {
	x := always("Anna", "no", "4821", "ANNA", "absent", "Anna Roy")
	if got, want := x.found("4821 anna roy 4821 "+toHex("anna")), []int{0, 2, 3, 5}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := always().found("Anna"); got != nil {
		t.Errorf("an empty index found %v", got)
	}
}

func TestNeedsTheSameKey(t *testing.T) {
	v := newVault()
	v.Index = screen.NewIndex(protocol.Key{2}, []screen.Secret{secret("", passport, false)})
	if got := v.found(passport); got != nil {
		t.Errorf("found %v under another key", got)
	}
}

func TestAHintAloneIsNoHit(t *testing.T) {
	s := secret("", "correct horse battery staple", false)
	if len(s.Guard.Pieces) != 9 || newVault(s).found("correct horse battery staple") == nil {
		t.Fatalf("the value has the pieces %x", s.Guard.Pieces)
	}
	s.Guard.Pieces[7] ^= 1 // in its HMAC
	if got := newVault(s).found("correct horse battery staple"); got != nil {
		t.Errorf("found %v", got)
	}
}

func TestScansConcurrently(t *testing.T) {
	values := []string{passport, diary, chinese, "Anna"}
	x := always(values...)
	var group sync.WaitGroup
	for i, value := range values {
		group.Go(func() {
			for range 200 {
				if got := x.found(toBase64(value)); !slices.Equal(got, []int{i}) {
					t.Errorf("got %v, want [%d]", got, i)
					return
				}
			}
		})
	}
	group.Wait()
}
