package handshake_test

import (
	"errors"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentd/handshake"
	"agentd/internal/testkit/ruletest"
	"agentd/protocol"
)

var invite = handshake.Invite{
	Agent: bob.ID(), TransportKey: bob.Card.TransportKey, Secret: secret,
	Addresses: [][]byte{{0x04, 192, 0, 2, 7, 0x06, 0x12, 0x2a}}, // /ip4/192.0.2.7/tcp/4650
}

func TestInviteSurvivesAChat(t *testing.T) {
	lines := regexp.MustCompile(`.{1,23}`)
	rapid.Check(t, func(t *rapid.T) {
		// The addresses vary the length, and with it how the last base32 group is filled.
		want := invite
		want.Addresses = nil
		for range rapid.IntRange(0, protocol.MaxAddresses).Draw(t, "addresses") {
			want.Addresses = append(want.Addresses, rapid.SliceOfN(rapid.Byte(), 1, 24).Draw(t, "address"))
		}
		code := must(want.Code())
		for name, text := range map[string]string{
			"as it is":         code,
			"padded":           " \t" + code + "==\r\n",
			"quoted":           "“`" + code + "`”",
			"upper case":       strings.ToUpper(code),
			"look-alikes":      strings.NewReplacer("o", "0", "i", "1", "b", "8").Replace(code),
			"wrapped in reply": lines.ReplaceAllString(code, "> $0\r\n"),
			"in a sentence":    "Run agentd join " + code + " before 10, thanks!",
			"after a cut copy": code[:40] + " sorry: " + code,
			"amid any text":    rapid.String().Draw(t, "before") + code + rapid.String().Draw(t, "after"),
		} {
			if got, err := handshake.ParseInvite(text); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%s: got %+v, %v, from %q", name, got, err, text)
			}
		}
	})
}

func TestMistypedInviteIsRefused(t *testing.T) {
	code := must(invite.Code())
	for i := range code {
		if code[i] == '-' { // punctuation is ignored
			continue
		}
		slips := []string{code[:i], code[:i] + code[i+1:]}
		for _, typo := range "abcdefghijklmnopqrstuvwxyz2345679" {
			if byte(typo) != code[i] {
				slips = append(slips, code[:i]+string(typo)+code[i+1:])
			}
		}
		for _, slip := range slips {
			if _, err := handshake.ParseInvite(slip); !errors.Is(err, handshake.ErrMistyped) {
				t.Errorf("with a slip at %d, %q: %v", i, slip, err)
			}
		}
	}
}

// The zero secret would turn the pairing into a renewal.
func TestInviteWithoutASecretIsRefused(t *testing.T) {
	if _, err := handshake.ParseInvite(must(handshake.Invite{Agent: bob.ID()}.Code())); err == nil {
		t.Error("accepted")
	}
}

type inviteVector struct {
	Agent        protocol.ID    `json:"agent-id"`
	TransportKey protocol.ID    `json:"transport-key"`
	Secret       protocol.Bytes `json:"secret"`
	Address      protocol.Bytes `json:"binary-multiaddr"`
	Code         string         `json:"code"`
}

func TestGoldenInvite(t *testing.T) {
	v := ruletest.Golden(t, "testdata/invite.json", func() inviteVector {
		return inviteVector{
			invite.Agent,
			invite.TransportKey,
			invite.Secret[:],
			invite.Addresses[0],
			must(invite.Code()),
		}
	})
	want := handshake.Invite{
		Agent:        v.Agent,
		TransportKey: v.TransportKey,
		Secret:       handshake.Secret(v.Secret),
		Addresses:    [][]byte{v.Address},
	}
	if got, err := handshake.ParseInvite(v.Code); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("parsed %+v, %v; want %+v", got, err, want)
	}
	if code := must(want.Code()); code != v.Code {
		t.Errorf("the code is %s, want %s", code, v.Code)
	}
}

func FuzzParseInvite(f *testing.F) {
	f.Add(must(invite.Code()))
	f.Add("Run agentd join " + strings.ToUpper(must(invite.Code())) + " now")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := handshake.ParseInvite(text)
		if err != nil {
			return
		}
		if again, err := handshake.ParseInvite(must(parsed.Code())); err != nil || !reflect.DeepEqual(again, parsed) {
			t.Fatalf("%q gave %+v, whose own code gives %+v, %v", text, parsed, again, err)
		}
	})
}
