package screen_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"agentd/internal/testkit/ruletest"
	"agentd/protocol"
	"agentd/tiers/screen"
)

var key = protocol.Key{1}

func TestMain(m *testing.M) { ruletest.Main(m) }

// A vault is an index with a month's allowance, and every secret in it withheld.
type vault struct {
	*screen.Index
	tried map[screen.Shape]map[uint32]bool
}

func secret(name, value string, known bool) screen.Secret {
	return screen.Secret{Name: name, Guard: screen.NewGuard(key, value, ""), Known: known}
}

func newVault(secrets ...screen.Secret) vault {
	return vault{screen.NewIndex(key, secrets), map[screen.Shape]map[uint32]bool{}}
}

// always returns a vault whose values are found whatever they are.
func always(values ...string) vault {
	var secrets []screen.Secret
	for _, value := range values {
		secrets = append(secrets, screen.Secret{Guard: screen.NewGuard(key, value, screen.Always)})
	}
	return newVault(secrets...)
}

// nameless returns a vault of facts that no text speaks of, and that the agent cannot read.
func nameless(values ...string) vault {
	var secrets []screen.Secret
	for _, value := range values {
		secrets = append(secrets, secret("", value, false))
	}
	return newVault(secrets...)
}

func (v vault) admit(d screen.Draw) bool {
	if v.tried[d.Shape] == nil {
		v.tried[d.Shape] = map[uint32]bool{}
	}
	if tried := v.tried[d.Shape]; len(tried) < d.Limit() {
		tried[d.Candidate] = true
	}
	return v.tried[d.Shape][d.Candidate]
}

func (v vault) setting() screen.Setting {
	return screen.Setting{Treat: func(int) screen.Treatment { return screen.Ration }, Admit: v.admit}
}

func (v vault) scan(text string) *screen.Findings { return v.Scan([]string{text}, nil) }

func (v vault) hits(text string) []screen.Hit { return v.Hits(v.scan(text), v.setting()) }

// found returns the places of the secrets that text gives away.
func (v vault) found(text string) (secrets []int) {
	for _, h := range v.hits(text) {
		secrets = append(secrets, h.Secret)
	}
	return secrets
}

func toBase64(s string) string    { return base64.StdEncoding.EncodeToString([]byte(s)) }
func toBase64URL(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }
func toHex(s string) string       { return hex.EncodeToString([]byte(s)) }
func toPercent(s string) string   { return eachByte("%%%02X", s) }

func toJSONEscapes(s string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(s)) {
		fmt.Fprintf(&out, `\u%04x`, unit)
	}
	return out.String()
}

func eachByte(format, s string) string {
	var out strings.Builder
	for _, b := range []byte(s) {
		fmt.Fprintf(&out, format, b)
	}
	return out.String()
}

// wrap puts separator after every so many runes of s.
func wrap(s string, width int, separator string) string {
	var out strings.Builder
	for i, r := range []rune(s) {
		if i > 0 && i%width == 0 {
			out.WriteString(separator)
		}
		out.WriteRune(r)
	}
	return out.String()
}
