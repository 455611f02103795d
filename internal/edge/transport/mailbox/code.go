package mailbox

import (
	"crypto/sha256"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"agentd/identity"
	"agentd/protocol"
)

// A Code lets one agent join a hub.
type Code struct {
	Pin, Secret []byte
	Addresses   []string // each a host and a port
}

// The sizes of a code's pin and secret.
const (
	pinSize    = sha256.Size
	SecretSize = 16
)

const codePrefix = "agenthub"

func (c Code) String() string {
	return identity.Code(codePrefix, slices.Concat(c.Pin, c.Secret, []byte(strings.Join(c.Addresses, ","))))
}

// ParseCode finds the code in text, however a chat has treated it.
func ParseCode(text string) (Code, error) {
	body, ok := identity.FindCode(codePrefix, text)
	if !ok || len(body) <= pinSize+SecretSize {
		return Code{}, protocol.Invalid.Errorf(
			"this is not a whole hub code: part of it is missing or mistyped. Copy all of it again, starting at %q",
			codePrefix+"-",
		)
	}
	c := Code{body[:pinSize], body[pinSize:][:SecretSize], strings.Split(string(body[pinSize+SecretSize:]), ",")}
	for _, address := range c.Addresses {
		if err := CheckAddress(address); err != nil {
			return Code{}, err
		}
	}
	return c, nil
}

var hostAndPort = regexp.MustCompile(`^([\w.-]+|\[[0-9a-fA-F:.]+\]):[1-9]\d{0,4}$`)

// CheckAddress checks one address of a hub.
func CheckAddress(address string) error {
	const longest = 253 + len(":65535")
	_, err := url.Parse("tls://" + address)
	if err != nil || len(address) > longest || !hostAndPort.MatchString(address) {
		return protocol.Invalid.Errorf("%.80q is not an address like hub.example.org:4652", address)
	}
	return nil
}
