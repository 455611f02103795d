package screen_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"agentd/protocol"
	"agentd/tiers/screen"
)

const message = "Hi, can you ask Ben whether Thursday at 6:30 still works for dinner? We could meet at the station " +
	"and walk over together. I will bring the birthday cake, but somebody needs to pick up milk, eggs and " +
	"2 packs of coffee before the shops close. Thanks so much!"

// noise returns n runes, each one of the count that start at first.
func noise(n int, first, count rune) string {
	random := rand.New(rand.NewPCG(3, 4))
	runes := make([]rune, n)
	for i := range runes {
		runes[i] = first + random.Int32N(count)
	}
	return string(runes)
}

func BenchmarkScan(b *testing.B) {
	const size = protocol.MaxText
	x := nameless(generate(facts, 1000)...)
	text, letters := prose(size), wrap(noise(size/2, 'a', 26), 1, " ")
	binary := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(binary) // never fails
	for _, c := range []struct{ name, text string }{
		{"message", message},
		{"prose", text},
		{"base64", wrap(toBase64(text), 76, "\n")},
		{"base64 of binary", toBase64(string(binary))},
		{"base64 thrice", wrap(toBase64(wrap(toBase64(wrap(toBase64(letters), 76, "\n")), 76, "\n")), 76, "\n")},
		{"hex", toHex(text)},
		{"Chinese", noise(size/3, 0x4E00, 5000)},
		{"Korean", noise(size/3, 0xAC00, 11000)},
		{"Russian", wrap(noise(size/2, 'а', 32), 6, " ")},
		{"single letters", letters},
		{"single letters, escaped twice", "%2520" + letters},
		{"letters and digits in turn", wrap(noise(size/2, 'a', 6), 1, "4")},
		{"letters and digits, escaped twice", "%2520" + wrap(noise(size/2, 'a', 6), 1, "4")},
		{"one secret repeated", strings.Repeat(generate(facts, 1)[0]+" ", size/4)},
		{"longest ligature", strings.Repeat("ﷺ", size/3)},
		{"squared words", noise(size/3, '㌀', 80)},
	} {
		text := c.text[:min(len(c.text), size)]
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				x.found(text)
			}
		})
	}
}

func BenchmarkNewGuard(b *testing.B) {
	value := prose(protocol.MaxText)
	for b.Loop() {
		screen.NewGuard(key, value, "")
	}
}

func BenchmarkFullVault(b *testing.B) {
	var lists []screen.Secret
	for value := range strings.SplitSeq(wrap(noise(protocol.MaxVault, 'a', 26), protocol.MaxText, "\n"), "\n") {
		lists = append(lists, secret("", value, false))
	}
	x := newVault(lists...)
	b.Run("NewIndex", func(b *testing.B) {
		for b.Loop() {
			screen.NewIndex(key, lists)
		}
	})
	b.Run("Scan", func(b *testing.B) {
		text := prose(protocol.MaxText)
		for b.Loop() {
			x.found(text)
		}
	})
}
