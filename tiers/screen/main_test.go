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

func index(values ...string) *screen.Index {
	var lists [][]screen.Fingerprint
	for _, value := range values {
		lists = append(lists, screen.Fingerprints(key, value))
	}
	return screen.NewIndex(key, lists)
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
