package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentd/protocol"
)

// Settings is the content of agentd.toml. Nothing in it can widen access: that
// takes a document signed by the principal.
type Settings struct {
	Listen []string `toml:"listen"`
	// Share is a directory for an agent that runs as another user. It gets a
	// second socket, and the copies of the stop mark and the roles that the gate reads.
	Share string `toml:"share"`
	// Console is the loopback address of the web console. Once loaded, it is
	// empty if the file says "off".
	Console string `toml:"console"`
	// Metrics is the address of the metrics and the health endpoint, which are off without one.
	Metrics string `toml:"metrics"`
	NATS    NATS   `toml:"nats"`
}

// NATS is a server or cluster, with the files that it takes to log in.
type NATS struct {
	URL          string `toml:"url"` // several have commas between
	Credentials  string `toml:"credentials"`
	NKey         string `toml:"nkey"`
	TokenFile    string `toml:"token_file"`
	User         string `toml:"user"`
	PasswordFile string `toml:"password_file"`
	CA           string `toml:"ca"`
	Certificate  string `toml:"certificate"`
	Key          string `toml:"key"`
}

// Files returns the settings of n that name a file.
func (n *NATS) Files() []*string {
	return []*string{&n.Credentials, &n.NKey, &n.TokenFile, &n.PasswordFile, &n.CA, &n.Certificate, &n.Key}
}

// DefaultListen is TCP and QUIC on every interface, on ports chosen once.
var DefaultListen = []string{
	"/ip4/0.0.0.0/tcp/0", "/ip4/0.0.0.0/udp/0/quic-v1",
	"/ip6/::/tcp/0", "/ip6/::/udp/0/quic-v1",
}

// DefaultConsole is on a port chosen once.
const DefaultConsole = "127.0.0.1:0"

// Template is the agentd.toml of a new workspace.
const Template = `# Where the daemon listens for peers. Port 0 is chosen once, and remembered.
# listen = ["/ip4/0.0.0.0/tcp/0", "/ip4/0.0.0.0/udp/0/quic-v1", "/ip6/::/tcp/0", "/ip6/::/udp/0/quic-v1"]

# Where the web console is served, to this machine alone; or "off".
# console = "127.0.0.1:0"

# Where /metrics and /healthz are served, with no login. They are off unless this is set.
# metrics = "127.0.0.1:9464"

# For an agent under another OS user: a directory that only its group can enter.
# share = "/var/lib/agentd-share"

# A NATS server or cluster of your own. For a hub, use "agentd hub join" instead.
# [nats]
# url = "tls://nats.example.org:4222"
# credentials = "agent.creds"   # or nkey, or token_file, or user and password_file
# ca = "ca.pem"
`

// Load reads w's settings. The file is optional.
func (w Workspace) Load() (Settings, error) {
	var s Settings
	if err := ReadTOML(w.Settings(), &s); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Settings{}, err
	}
	if _, walled := w.Wall(); walled {
		if _, err := w.LoginFiles(s.NATS); err != nil {
			return Settings{}, err
		}
	}
	for _, path := range append(s.NATS.Files(), &s.Share) {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = w.file(*path)
		}
	}
	if len(s.Listen) == 0 {
		s.Listen = DefaultListen
	}
	if s.Console = cmp.Or(s.Console, DefaultConsole); s.Console == "off" {
		s.Console = ""
	} else if host, _, err := net.SplitHostPort(s.Console); err != nil || !IsLoopback(host) {
		return Settings{}, protocol.Invalid.Errorf(
			`%s: console must be a loopback address like %q, or "off"`,
			w.Settings(),
			DefaultConsole,
		)
	}
	return s, nil
}

// LoginFiles returns the names of the files that n, as written, logs in with. It fails unless they suit an
// isolated daemon. What they hold is sent to a server, and the settings may have been the agent's to write,
// so none may be one of w's secrets, or lie outside w where it could be swapped for a link to one.
func (w Workspace) LoginFiles(n NATS) (names []string, err error) {
	for _, name := range n.Files() {
		switch {
		case *name == "":
		case !filepath.IsLocal(*name):
			return nil, protocol.Invalid.Errorf("%s names %s, and an isolated daemon reads only its own workspace; "+
				"put that file there, and give only its name", w.Settings(), *name)
		case w.isSecret(w.file(*name)) || slices.Contains(w.Files(), w.file(*name)):
			return nil, protocol.Invalid.Errorf("%s: %s is no file to log in with", w.Settings(), *name)
		default:
			names = append(names, *name)
		}
	}
	return names, nil
}

// isSecret reports whether path leads to one of w's keys, or to its store.
func (w Workspace) isSecret(path string) bool {
	named, err := os.Stat(path)
	return err == nil &&
		slices.ContainsFunc([]string{w.AgentKey(), w.PrincipalKey(), w.Store()}, func(secret string) bool {
			info, err := os.Stat(secret)
			return err == nil && os.SameFile(named, info)
		})
}

// ReadTOML decodes the file at path into v. A mistake is named by its line.
func ReadTOML(path string, v any) error {
	text, err := ReadText(path)
	if err != nil {
		return err
	}
	if err := DecodeTOML(text, v); err != nil {
		return fmt.Errorf("%s, %w", path, err)
	}
	return nil
}

// DecodeTOML is [ReadTOML] for a file that has been read.
func DecodeTOML(text string, v any) error {
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(v)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return protocol.Invalid.Errorf(
			"line %d: there is no setting %q",
			line,
			strings.Join(unknown.Errors[0].Key(), "."),
		)
	}
	if mistake, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := mistake.Position()
		return protocol.Invalid.Errorf("line %d: %s", line, explain(mistake, text))
	} else if err != nil {
		return protocol.Invalid.Errorf("%w", err)
	}
	return nil
}

// explain words a mistake in text for the person who made it. The decoder names
// Go's types, and only the first byte of a character.
func explain(mistake *toml.DecodeError, text string) string {
	var found rune
	line, column := mistake.Position()
	if lines := strings.Split(text, "\n"); line <= len(lines) && column <= len(lines[line-1]) {
		found, _ = utf8.DecodeRuneInString(lines[line-1][column-1:])
	}
	switch message := mistake.Error(); {
	case strings.Contains(message, "into struct field"):
		return `the value is of the wrong kind; write a text as "a", and a list as ["a", "b"]`
	case strings.Contains(message, "escape"):
		return message + `; put a text with backslashes in single quotes, like 'C:\certs\ca.pem'`
	case found == '\r' && strings.Count(text, "\r") > strings.Count(text, "\r\n"):
		return "it has a carriage return with no line feed; end the lines with LF or CRLF"
	case found >= utf8.RuneSelf:
		return fmt.Sprintf(
			`%#U cannot stand here; type plain spaces, and put a text in straight quotes, like "a"`,
			found,
		)
	default:
		return message
	}
}

// Text returns r without its byte-order mark, and as UTF-8 if the mark says UTF-16.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadText returns a small text file that a person saved.
func ReadText(path string) (string, error) {
	const limit = 1 << 20
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(Text(f), limit+1))
	if len(text) > limit {
		return "", fmt.Errorf("%s is larger than 1 MiB; is it the right file?", path)
	}
	if err == nil && (!utf8.Valid(text) || slices.Contains(text, 0)) {
		return "", protocol.Invalid.Errorf("%s is not UTF-8 text; save it as UTF-8", path)
	}
	return string(text), err
}

// IsLoopback reports whether host, with no port, is this machine alone.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
