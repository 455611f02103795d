package mailbox

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"agentd/identity"
	"agentd/internal/edge/config"
	"agentd/protocol"
)

// A Server is a NATS server or cluster, and how to log in. The zero Server is none.
type Server struct {
	config.NATS
	// Pin, for a hub, is the hash of its certificate's key.
	Pin protocol.Bytes
	// Invite, for a hub, is the secret that makes us a member.
	Invite protocol.Bytes
}

// Shown returns the URLs without any password or token.
func (s Server) Shown() string {
	// A password may hold a comma, so only a scheme is taken to begin the next URL.
	shown, done := "", 0
	for _, at := range scheme.FindAllStringIndex(s.URL, -1) {
		shown, done = shown+afterLogin(s.URL[done:at[0]])+s.URL[at[0]:at[1]], at[1]
	}
	return shown + afterLogin(s.URL[done:])
}

var scheme = regexp.MustCompile(`(^|,)\s*\w+://`)

func afterLogin(address string) string { return address[strings.LastIndexByte(address, '@')+1:] }

// PinOf returns the pin of a certificate.
func PinOf(certificate *x509.Certificate) protocol.Bytes {
	sum := sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
	return sum[:]
}

// Login returns an agent's password for the hub with that pin: its signature of
// the pin, and its card. No server ever chooses what the agent's key signs.
func Login(self *identity.Agent, pin []byte) string {
	card, _ := protocol.Canonical(self.SignedCard) // it has been checked
	return base64.RawURLEncoding.EncodeToString(append(ed25519.Sign(self.SigningKey, loginClaim(pin)), card...))
}

// CheckLogin returns the card in a password from [Login].
func CheckLogin(password string, pin []byte) (identity.Card, bool) {
	var signed identity.Document
	data, err := base64.RawURLEncoding.DecodeString(password)
	if err != nil || len(data) < ed25519.SignatureSize || json.Unmarshal(data[ed25519.SignatureSize:], &signed) != nil {
		return identity.Card{}, false
	}
	card, err := identity.OpenCard(signed)
	return card, err == nil && card.Signer().Signed(loginClaim(pin), data[:ed25519.SignatureSize])
}

func loginClaim(pin []byte) []byte { return append([]byte("agentd/1 hub login"), pin...) }

var errPin = errors.New(
	"the hub's certificate does not match the pin in its code; if the hub was set up anew, join it again",
)

// connect leaves reconnecting to the caller, which has a mailbox to open in order.
func (s Server) connect(self *identity.Agent, urls string, more ...nats.Option) (*nats.Conn, error) {
	options, err := s.credentials(self)
	if err != nil {
		return nil, err
	}
	nc, err := nats.Connect(urls, slices.Concat(options, more, []nats.Option{
		nats.Name(self.Card.AgentName),
		nats.CustomInboxPrefix(replyPrefix(self.ID().String())),
		nats.NoReconnect(),
		nats.Timeout(
			3 * time.Second,
		),
		nats.PingInterval(5 * time.Second),
		nats.MaxPingsOutstanding(2),
		nats.FlusherTimeout(15 * time.Second),
	})...)
	return nc, s.explain(err)
}

func (s Server) credentials(self *identity.Agent) (options []nats.Option, err error) {
	if s.Pin != nil {
		invite, _ := s.Invite.MarshalText()
		return []nats.Option{
			nats.UserInfo(
				self.ID().String(),
				Login(self, s.Pin),
			),
			nats.Token(string(invite)),
			nats.TLSHandshakeFirst(),
			nats.IgnoreDiscoveredServers(),
			nats.Secure(
				&tls.Config{
					MinVersion:         tls.VersionTLS13,
					InsecureSkipVerify: true,
					VerifyConnection: func(c tls.ConnectionState) error {
						if !bytes.Equal(PinOf(c.PeerCertificates[0]), s.Pin) {
							return errPin
						}
						return nil
					},
				},
			),
		}, nil
	}
	// The client reads most files only as it connects, and then blames the server.
	read := func(setting, file string, check func([]byte) error) string {
		text, wrong := config.ReadText(file)
		if file == "" {
			wrong = errors.New("it is not set")
		} else if wrong == nil && check != nil {
			wrong = check([]byte(text))
		}
		if wrong != nil && err == nil {
			err = fmt.Errorf("%s in agentd.toml cannot be used: %w", setting, wrong)
		}
		return strings.TrimSpace(text)
	}
	if s.Credentials != "" {
		read("credentials", s.Credentials, holdsSeed)
		options = append(options, nats.UserCredentials(s.Credentials))
	}
	if s.NKey != "" {
		read("nkey", s.NKey, func([]byte) error {
			option, err := nats.NkeyOptionFromSeed(s.NKey)
			options = append(options, option)
			return err
		})
	}
	if s.TokenFile != "" {
		options = append(options, nats.Token(read("token_file", s.TokenFile, nil)))
	}
	if s.User != "" {
		options = append(options, nats.UserInfo(s.User, read("password_file", s.PasswordFile, nil)))
	}
	if s.CA != "" {
		read("ca", s.CA, holdsCertificate)
		options = append(options, nats.RootCAs(s.CA))
	}
	if s.Certificate != "" {
		read("certificate", s.Certificate, holdsCertificate)
		read("key", s.Key, func([]byte) error { _, err := tls.LoadX509KeyPair(s.Certificate, s.Key); return err })
		options = append(options, nats.ClientCert(s.Certificate, s.Key))
	}
	return options, err
}

func holdsSeed(text []byte) error {
	_, err := nkeys.ParseDecoratedUserNKey(text)
	return err
}

func holdsCertificate(text []byte) error {
	if !x509.NewCertPool().AppendCertsFromPEM(text) {
		return errors.New("the file holds no PEM certificate")
	}
	return nil
}

// explain names the cause, and quotes no URL, which may hold a password.
func (s Server) explain(err error) error {
	_, badURL := errors.AsType[*url.Error](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch refused := err != nil && strings.Contains(strings.ToLower(err.Error()), "authorization violation"); {
	case err == nil:
		return nil
	case errors.Is(err, errPin):
		return protocol.Refused.Errorf("%w", errPin)
	case refused && s.Invite != nil:
		return protocol.Refused.Errorf(
			"the hub refused the code, which has been used or has expired; ask for a new one",
		)
	case refused && s.Pin != nil:
		return errors.New(
			"the hub refused our credentials: this agent is no member, has been removed, or has newer keys elsewhere",
		)
	case refused:
		return errors.New("the server refused our credentials")
	case badURL:
		return errors.New("the URL cannot be read; write it like nats://host:4222")
	case badCertificate:
		return fmt.Errorf("the server's certificate is not trusted; name its CA in agentd.toml (%w)", err)
	default:
		return fmt.Errorf("no server answers at that URL: %w", err)
	}
}

// Enrol logs in once, which makes a hub use up s's invite.
func (s Server) Enrol(self *identity.Agent) error {
	nc, err := s.connect(self, s.URL)
	if err == nil {
		nc.Close()
	}
	return err
}
