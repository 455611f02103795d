package protocol_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"agentd/protocol"
)

func textMessage(text string) protocol.Message {
	return protocol.Message{
		Kind: "message",
		Tier: protocol.TierOpen,
		Time: now,
		Body: must(json.Marshal(object{"text": text})),
	}
}

func TestCheckText(t *testing.T) {
	for _, text := range []string{"", "caf\xe9"} {
		if err := protocol.CheckText(text); protocol.CodeOf(err) != protocol.Invalid {
			t.Errorf("CheckText(%q) = %v, want it invalid", text, err)
		}
	}
	for char, encodedSize := range map[string]int{"a": 1, "<": 1, "é": 2, "\n": 2, `"`: 2, "😀": 4, "\x00": 6} {
		count, rest := protocol.MaxText/encodedSize, protocol.MaxText%encodedSize
		longest := strings.Repeat(char, count) + strings.Repeat("a", rest)
		if err := protocol.CheckText(longest); err != nil {
			t.Errorf("%q up to the limit: %v", char, err)
		}
		if err := protocol.CheckText(longest + "a"); !errors.Is(err, protocol.ErrTooLarge) {
			t.Errorf("%q one byte over the limit: %v", char, err)
		}
	}
}

func TestCheckName(t *testing.T) {
	for name, good := range map[string]bool{
		"Zoë van Dijk": true, strings.Repeat("é", protocol.MaxName): true, strings.Repeat("e", protocol.MaxName+1): false,
		"": false, " a": false, "a ": false, "a\nb": false, "a\x1b[2J": false, "a\u202eb": false, "a\xff": false,
		"می\u200cخواهم": true, "👩\u200d❤\ufe0f\u200d👨": true, "\u200ca": false, "a \u200db": false,
		"a\u200c\u200cb": false, "\ufe0f": false, "a\u200bb": false,
	} {
		if err := protocol.CheckName("name", name); (err == nil) != good {
			t.Errorf("CheckName(%q) = %v", name, err)
		}
	}
}

// Whatever passes the sender's checks must fit a frame, or it would block its lane for good.
func TestLargestPayloadsFitAnEnvelope(t *testing.T) {
	m := textMessage(strings.Repeat("a", protocol.MaxText))
	m.Topic, m.By, m.ReplyTo, m.Private = strings.Repeat("😀", protocol.MaxName), now, stream.Message(1), true
	run := protocol.Run{
		Salt:        salt,
		After:       m.ReplyTo,
		Settled:     m.ReplyTo,
		Redelivered: true,
		Messages:    []jsontext.Value{must(m.Encode())},
	}

	receipt := protocol.Receipt{Stream: stream, Through: protocol.MaxSeq}
	for range protocol.MaxRejections {
		receipt.Rejected = append(
			receipt.Rejected,
			protocol.Rejection{Seq: protocol.MaxSeq, Reason: protocol.Reason(strings.Repeat("a", 32))},
		)
	}
	for _, payload := range []any{run, receipt} {
		e := numbered(protocol.Request, protocol.MaxSeq)
		e.Body = linkKey.Encrypt(alice.ID(), bob.ID(), protocol.Ordinary, must(json.Marshal(payload)))
		if _, err := open(sign(e)); err != nil {
			t.Errorf("the largest %T: %v", payload, err)
		}
	}
}

func TestMessageLimitsHoldAtBothEnds(t *testing.T) {
	body := func(value string) func(*protocol.Message) {
		return func(m *protocol.Message) { m.Body = jsontext.Value(value) }
	}
	nested := func(depth int) string { return strings.Repeat("[", depth) + "0" + strings.Repeat("]", depth) }
	room := protocol.MaxMessage - len(must(textMessage("").Encode()))
	for _, test := range []struct {
		name string
		edit func(*protocol.Message)
		good bool
	}{
		{"largest", func(m *protocol.Message) { *m = textMessage(strings.Repeat("a", room)) }, true},
		{"too large", func(m *protocol.Message) { *m = textMessage(strings.Repeat("a", room+1)) }, false},
		{"deepest", body("[[]," + nested(protocol.MaxDepth-1) + "]"), true},
		{"too deep", body(nested(protocol.MaxDepth + 1)), false},
		{"brackets in a string", body(`"` + nested(100) + `"`), true},
		{"void", func(m *protocol.Message) { *m = protocol.Message{Void: protocol.ReasonExpired} }, true},
		{"no body", func(m *protocol.Message) { m.Body = nil }, false},
		{"no time", func(m *protocol.Message) { m.Time = 0 }, false},
		{"no kind", func(m *protocol.Message) { m.Kind = "" }, false},
		{"free text as a kind", func(m *protocol.Message) { m.Kind = "Call me" }, false},
		{"no tier", func(m *protocol.Message) { m.Tier = 0 }, false},
		{"tier 5", func(m *protocol.Message) { m.Tier = 5 }, false},
		{"topic of two lines", func(m *protocol.Message) { m.Topic = "a\nb" }, false},
	} {
		m := textMessage("hello")
		test.edit(&m)
		if _, err := m.Encode(); (err == nil) != test.good {
			t.Errorf("%s: Encode: %v", test.name, err)
		}
		if _, err := protocol.ParseMessage(must(json.Marshal(m))); (err == nil) != test.good {
			t.Errorf("%s: ParseMessage: %v", test.name, err)
		}
	}
}

func TestMessageRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := textMessage(rapid.String().Draw(t, "text"))
		if rapid.Bool().Draw(t, "number") { // canonical JSON would round a large one
			m.Body = fmt.Append(nil, rapid.Uint64().Draw(t, "body"))
		}
		m.Tier, m.Private = protocol.Tier(rapid.IntRange(1, 4).Draw(t, "tier")), rapid.Bool().Draw(t, "private")
		m.By = protocol.Time(rapid.Int64Range(0, 1<<47).Draw(t, "by"))
		m.ReplyTo = stream.Message(rapid.Uint64Range(1, protocol.MaxSeq).Draw(t, "reply-to"))
		if got, err := protocol.ParseMessage(must(m.Encode())); err != nil || !reflect.DeepEqual(got, m) {
			t.Fatalf("got %+v, %v; want %+v", got, err, m)
		}
	})
}

func TestDeadline(t *testing.T) {
	m := textMessage("hello")
	if got := m.Deadline().String(); got != "2027-02-01T10:00:00.000Z" {
		t.Errorf("the default deadline is %s, want 30 days after %s", got, now)
	}
	if m.By = now + 1; m.Deadline() != m.By {
		t.Errorf("the deadline is %s, want %s", m.Deadline(), m.By)
	}
}

func TestParseRun(t *testing.T) {
	for _, test := range []struct {
		messageType protocol.Type
		first       uint64
		count       int
		good        bool
	}{
		{protocol.Notification, 1, 0, false},
		{protocol.Notification, 1, protocol.MaxRun, true},
		{protocol.Notification, 1, protocol.MaxRun + 1, false},
		{protocol.Notification, protocol.MaxSeq, 2, false},
		{protocol.Request, 1, 1, true},
		{protocol.Request, 1, 2, false},
		{protocol.Response, 1, 2, false},
		{protocol.Handoff, 1, 2, false},
	} {
		// These are no messages at all, which is for ParseMessage to say of each.
		payload := must(json.Marshal(object{"messages": make([]int, test.count)}))
		run, err := protocol.ParseRun(numbered(test.messageType, test.first), payload)
		if (err == nil) != test.good || (test.good && len(run.Messages) != test.count) {
			t.Errorf("%+v: got %d messages, %v", test, len(run.Messages), err)
		}
	}
}

func TestParseReceipt(t *testing.T) {
	rejecting := func(from, through uint64, seqs ...uint64) string {
		r := protocol.Receipt{From: from, Through: through}
		for _, seq := range seqs {
			r.Rejected = append(r.Rejected, protocol.Rejection{Seq: seq, Reason: protocol.ReasonTier})
		}
		return string(must(json.Marshal(r)))
	}
	var many []uint64
	for seq := range uint64(protocol.MaxRejections + 1) {
		many = append(many, seq+1)
	}
	for payload, good := range map[string]bool{
		rejecting(2, 5, 3, 5):              true,
		rejecting(0, protocol.MaxSeq):      true,
		rejecting(0, 5000, many[1:]...):    true,
		`{"stall":"new-word","future":{}}`: true,

		rejecting(3, 2):                        false,
		rejecting(0, protocol.MaxSeq+1):        false,
		rejecting(2, 5, 2):                     false,
		rejecting(2, 5, 6):                     false,
		rejecting(2, 5, 4, 3):                  false,
		rejecting(2, 5, 3, 3):                  false,
		rejecting(0, 5000, many...):            false,
		`{"through":1,"rejected":[{"seq":1}]}`: false,
		`{"stall":"call me on 555 0100"}`:      false,
		`{"lane":"fast"}`:                      false,
	} {
		if _, err := protocol.ParseReceipt([]byte(payload)); (err == nil) != good {
			t.Errorf("ParseReceipt(%.120s): %v", payload, err)
		}
	}
}

func FuzzParseMessage(f *testing.F) {
	f.Add(must(textMessage("hello").Encode()))
	f.Add([]byte(`{"void":"expired"}`))
	f.Add([]byte(`{"kind":"a","tier":2,"topic":"b","time":"2027-01-02T10:00:00+01:00","private":true,"body":[[{}]]}`))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		m, err := protocol.ParseMessage(encoded)
		if err != nil {
			return
		}
		again, err := m.Encode()
		if err == nil {
			_, err = protocol.ParseMessage(again)
		}
		if err != nil {
			t.Fatalf("accepted %q, which we could not send: %v", encoded, err)
		}
	})
}

func FuzzParseRun(f *testing.F) {
	f.Add(
		must(
			json.Marshal(
				protocol.Run{
					Salt:     salt,
					After:    stream.Message(3),
					Messages: []jsontext.Value{must(textMessage("hello").Encode())},
				},
			),
		),
		uint64(1),
	)
	f.Add([]byte(`{"redelivered":true,"messages":[{"void":"lost"},null]}`), uint64(protocol.MaxSeq-2))
	f.Fuzz(func(t *testing.T, payload []byte, seq uint64) {
		e := numbered(protocol.Notification, seq&protocol.MaxSeq)
		run, err := protocol.ParseRun(e, payload)
		if err != nil {
			return
		}
		if n := uint64(len(run.Messages)); n == 0 || n > protocol.MaxRun || e.First.Seq()+n-1 > protocol.MaxSeq {
			t.Fatalf("accepted %d messages from number %d", n, e.First.Seq())
		}
		for _, message := range run.Messages {
			if !message.IsValid() {
				t.Fatalf("accepted %q, which is not JSON", message)
			}
		}
	})
}

func FuzzParseReceipt(f *testing.F) {
	f.Add(must(json.Marshal(sampleReceipt())))
	f.Add([]byte(`{"lane":"stop","greeting":true,"stall":"gap"}`))
	f.Fuzz(func(t *testing.T, payload []byte) {
		r, err := protocol.ParseReceipt(payload)
		if err != nil {
			return
		}
		for _, rejection := range r.Rejected {
			if rejection.Seq <= r.From || rejection.Seq > r.Through {
				t.Fatalf("accepted a rejection outside its receipt: %s", payload)
			}
		}
		if _, err := protocol.ParseReceipt(must(json.Marshal(r))); err != nil {
			t.Fatalf("accepted %q, but not once written back: %v", payload, err)
		}
	})
}
