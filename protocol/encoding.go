package protocol

import (
	"bytes"
	"encoding/base32"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Base32 is the text form of ids: RFC 4648, lower case, unpadded.
var Base32 = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// decodeID fills id from its base32 form, which must be the one that encoding
// id gives, so that no id has two spellings.
func decodeID(id, text []byte) error {
	if len(text) == Base32.EncodedLen(len(id)) {
		_, err := Base32.Decode(id, text)
		if err == nil && Base32.EncodeToString(id) == string(text) {
			return nil
		}
	}
	return fmt.Errorf("an id of this kind is %d characters of lower-case base32", Base32.EncodedLen(len(id)))
}

// Bytes is binary data, written in JSON as unpadded base64url.
type Bytes []byte

// MarshalText implements [encoding.TextMarshaler].
func (b Bytes) MarshalText() ([]byte, error) { return b.AppendText(nil) }

// AppendText implements [encoding.TextAppender].
func (b Bytes) AppendText(dst []byte) ([]byte, error) {
	return base64.RawURLEncoding.AppendEncode(dst, b), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *Bytes) UnmarshalText(text []byte) (err error) {
	*b, err = base64.RawURLEncoding.AppendDecode(nil, text)
	return err
}

// Time is a wall-clock instant in milliseconds since 1970. It has no monotonic
// reading, which would stand still while a laptop sleeps.
type Time int64

// At converts t.
func At(t time.Time) Time { return Time(t.UnixMilli()) }

// Add returns the instant d later.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// Local returns t in the machine's zone.
func (t Time) Local() time.Time { return time.UnixMilli(int64(t)) }

// String returns t in RFC 3339 form, in UTC, with three decimals.
func (t Time) String() string {
	text, _ := t.AppendText(nil)
	return string(text)
}

// MarshalText implements [encoding.TextMarshaler].
func (t Time) MarshalText() ([]byte, error) { return t.AppendText(nil) }

// AppendText implements [encoding.TextAppender]. It takes the standard
// library's fast path, which a layout with decimals would not.
func (t Time) AppendText(dst []byte) ([]byte, error) {
	utc := t.Local().UTC()
	dst = utc.AppendFormat(dst, time.RFC3339)
	ms := utc.Nanosecond() / 1e6
	return append(dst[:len(dst)-1], '.', '0'+byte(ms/100), '0'+byte(ms/10%10), '0'+byte(ms%10), 'Z'), nil
}

// UnmarshalText reads any RFC 3339 time that can be written back.
func (t *Time) UnmarshalText(text []byte) error {
	var parsed time.Time
	if err := parsed.UnmarshalText(text); err != nil {
		return err
	}
	if year := parsed.UTC().Year(); year < 1970 || year > 9999 {
		return fmt.Errorf("the year %d is out of range", year)
	}
	*t = At(parsed)
	return nil
}

// Canonical returns the RFC 8785 form of v. That form rounds integers above
// 2^53, so an agent's own JSON only ever travels inside a ciphertext.
func Canonical(v any) ([]byte, error) {
	encoded, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	value := jsontext.Value(encoded)
	err = value.Canonicalize()
	return value, err
}

// TooDeep reports whether valid JSON nests deeper than [MaxDepth].
func TooDeep(value []byte) bool {
	if bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")) <= MaxDepth {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value))
	for decoder.StackDepth() <= MaxDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
