//go:build unix

package main

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"agentd/client"
	"agentd/protocol"
)

func value[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// startNATS runs someone's own server, and returns its URL.
func startNATS(t *testing.T, o *server.Options) string {
	t.Helper()
	o.Host, o.Port, o.NoSigs, o.StoreDir = "127.0.0.1", server.RANDOM_PORT, true, t.TempDir()
	s := value(server.NewServer(o))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(patience) {
		t.Fatal("the server did not start")
	}
	return "nats://" + s.Addr().String()
}

func coupleOn(t *testing.T, url string) (alice, bob *service) {
	t.Helper()
	alice = startAgent(t, "alice", "", "--no-p2p", "--nats", url)
	bob = startAgent(t, "bob", "", "--no-p2p", "--nats", url)
	marry(alice, bob, "nats")
	return alice, bob
}

func dialNATS(t *testing.T, url string) *nats.Conn {
	t.Helper()
	nc, err := nats.Connect(url)
	must(t, err)
	t.Cleanup(nc.Close)
	return nc
}

// natsNode is a process that runs the server of the configuration file named.
func natsNode() {
	s := value(server.NewServer(value(server.ProcessConfigFile(os.Args[1]))))
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
}

func freeAddress(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", loopback()+":0")
	must(t, err)
	defer l.Close()
	return l.Addr().String()
}

// startCluster starts so many servers, each a process, and waits until they can keep that many copies.
func startCluster(t *testing.T, size int, options string) (nodes []*service, urls []string) {
	t.Helper()
	var routes []string
	for range size {
		routes = append(routes, freeAddress(t))
	}
	const form = `server_name: %s
listen: %q
jetstream {store_dir: %q}
cluster {name: home, listen: %q, routes: ["nats://%s"], %s}
`
	for i, route := range routes {
		name, address := fmt.Sprint("node", i), freeAddress(t)
		node := newService(t, name)
		conf := fmt.Appendf(nil, form, name, address, node.home, route, strings.Join(routes, `", "nats://`), options)
		must(t, os.WriteFile(node.home+".conf", conf, 0o600))
		node.command, node.ready = []string{"nats-node", node.home + ".conf"}, func() error { return nil }
		nodes, urls = append(nodes, node.start()), append(urls, "nats://"+address)
		t.Cleanup(node.kill)
	}
	for _, url := range urls {
		must(t, poll(func() error { return keepsCopies(t.Context(), url, size) }))
	}
	return nodes, urls
}

// keepsCopies returns an error unless the server at url can make a stream with so many copies.
func keepsCopies(ctx context.Context, url string, copies int) error {
	nc, err := nats.Connect(url)
	if err != nil {
		return err
	}
	defer nc.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err = value(jetstream.New(nc)).CreateStream(ctx, jetstream.StreamConfig{Name: "PROBE", Replicas: copies})
	return err
}

// expectCopies checks how many copies each of the daemons' streams has.
func expectCopies(t *testing.T, url string, want int) {
	t.Helper()
	streams := 0
	for info := range value(jetstream.New(dialNATS(t, url))).ListStreams(t.Context()).Info() {
		if !strings.Contains(info.Config.Name, "AGENTD") {
			continue
		}
		if streams++; info.Config.Replicas != want {
			t.Errorf("%s has %d copies, want %d", info.Config.Name, info.Config.Replicas, want)
		}
	}
	if streams == 0 {
		t.Error("there is no mailbox")
	}
}

func startWithMailbox(t *testing.T, name, url string) *service {
	t.Helper()
	s := startAgent(t, name, "", "--no-p2p", "--nats", url)
	awaitOutput(s, client.GetStatus, func(status client.Status) bool { return status.NATS.Mailbox })
	return s
}

func TestOneNodeOfAClusterIsKilled(t *testing.T) {
	t.Parallel()
	nodes, urls := startCluster(t, 3, "no_advertise: false")
	// Each is told of one node, and has to learn of the rest.
	alice, bob := startWithMailbox(t, "alice", urls[0]), startWithMailbox(t, "bob", urls[1])
	marry(alice, bob, "nats")
	expectCopies(t, urls[2], 3)
	converse(alice, bob, nodes[0].kill)
}

func TestAMailboxHasTheCopiesThatItsClusterCanKeep(t *testing.T) {
	t.Parallel()
	for size, want := range map[int]int{2: 1, 3: 3} {
		t.Run(fmt.Sprint(size, " servers that name no other"), func(t *testing.T) {
			t.Parallel()
			_, urls := startCluster(t, size, "no_advertise: true")
			startWithMailbox(t, "alice", urls[0])
			expectCopies(t, urls[0], want)
		})
	}
}

func TestASubscriberToEverything(t *testing.T) {
	t.Parallel()
	url := startNATS(t, &server.Options{JetStream: true})
	nc := dialNATS(t, url)
	everything := value(nc.SubscribeSync(">"))
	must(t, nc.Flush())
	alice, bob := coupleOn(t, url)
	alice.send("the plum tree")
	bob.expect("the plum tree")
	perform(
		bob,
		client.Send,
		client.SendRequest{
			Peer:        "alice",
			Text:        "the plum jam",
			SendOptions: client.SendOptions{Tier: 2, Topic: "household"},
		},
	)
	alice.expect("the plum jam")
	perform(alice, client.Halt, client.StopRequest{Peer: "bob", Why: "runaway", Wait: client.In(patience)})
	perform(bob, client.Resume, client.ResumeRequest{})
	// These follow whatever was still on its way.
	settle := func() {
		for from, to := range map[*service]*service{alice: bob, bob: alice} {
			from.send("done")
			to.expect("done")
			from.awaitReceipts()
		}
	}
	settle()

	must(t, nc.Flush())
	var seen []*nats.Msg
	envelopes := 0
	for m, err := everything.NextMsg(0); err == nil; m, err = everything.NextMsg(0) {
		if strings.HasPrefix(m.Subject, "$JS.EVENT.") { // the server's own, about kinds of client
			m.Data = bytes.ReplaceAll(m.Data, []byte(`"kind":"Client"`), nil)
		}
		for _, word := range []string{"plum tree", "plum jam", "household", "runaway", `"kind"`, `"tier"`, `"halt"`} {
			if bytes.Contains(m.Data, []byte(word)) {
				t.Errorf("%s shows %s", m.Subject, word)
			}
		}
		if strings.HasPrefix(m.Subject, "agents.") {
			e := value(value(protocol.Parse(m.Data)).Verify())
			envelopes++
			if !strings.HasSuffix(m.Subject, e.Headers.Agent.String()) {
				t.Errorf("%s was signed by %s", m.Subject, e.Headers.Agent)
			}
		}
		if strings.HasPrefix(m.Subject, "agent") {
			seen = append(seen, m)
		}
	}
	if envelopes < 10 {
		t.Fatalf("only %d envelopes were seen", envelopes)
	}

	logged := func(s *service) []client.LogEntry {
		entries := perform(s, client.Log, client.LogRequest{Limit: client.MaxBatch}).Entries
		return slices.DeleteFunc(entries, func(e client.LogEntry) bool { return e.Text == "done" || e.Text == "" })
	}
	before := map[*service]int{alice: len(logged(alice)), bob: len(logged(bob))}
	for _, m := range seen {
		must(t, nc.Publish(m.Subject, m.Data))
	}
	must(t, nc.Flush())
	awaitOutput(bob, client.GetStatus, func(status client.Status) bool { return status.Dropped["repeated"] >= 3 })
	settle()
	for s, count := range before {
		if status := s.awaitReceipts(); status.State != "running" || status.Unread > 0 || len(logged(s)) != count {
			t.Errorf("after the replay the status is %+v, and the log has gained %+v", status, logged(s)[count:])
		}
	}
}

func TestJunkIsCountedAndDropped(t *testing.T) {
	t.Parallel()
	for name, jetStream := range map[string]bool{"nats": false, "jetstream": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := startNATS(t, &server.Options{JetStream: jetStream, MaxPayload: 8 << 20})
			alice, bob := coupleOn(t, url)
			nc, id := dialNATS(t, url), perform(bob, client.GetStatus, client.None{}).AgentID.String()
			junk := []nats.Msg{
				{},
				{Data: []byte("\x00\xff")},
				{Data: []byte(`{"jsonrpc":"2.0"}`)},
				{Data: bytes.Repeat([]byte("["), 100_000)},
				{
					Header: nats.Header{"Status": {"409"}, "Description": {"Consumer Deleted"}},
				},
				{Header: nats.Header{"Status": {"503"}}},
			}
			subjects := []string{
				"agents.%s.inbox.x",
				"agents.%s.emergency.x",
				"agents.%s.stop.x",
				"agentd.here.%s.x",
				"agentd.cards.%s",
			}
			for _, subject := range subjects {
				subject = fmt.Sprintf(subject, id)
				must(t, nc.Publish(subject, make([]byte, 5<<20)))
				for _, m := range junk {
					m.Subject = subject
					must(t, nc.PublishMsg(&m))
				}
			}
			awaitOutput(bob, client.GetStatus, func(status client.Status) bool {
				return status.Dropped["malformed"] >= uint64(len(junk)*len(protocol.Lanes))
			})
			alice.send("still here")
			bob.expect("still here")
			if log := tail(bob.home + ".log"); bytes.Contains(log, []byte("problem")) {
				t.Error("the junk disturbed the connection")
			}
			if jetStream && len(perform(alice, client.Registry, client.None{})) > 0 {
				t.Error("the registry lists junk")
			}
		})
	}
}

func TestASmallMaxPayload(t *testing.T) {
	t.Parallel()
	alice, bob := coupleOn(t, startNATS(t, &server.Options{JetStream: true, MaxPayload: 32 << 10}))
	small := slices.Repeat([]string{strings.Repeat("small ", 200)}, 100)
	alice.send(slices.Concat(small, []string{strings.Repeat("large ", 10_000)}, small)...)
	bob.expect(slices.Concat(small, small)...)
	status := alice.awaitReceipts()
	if !strings.Contains(status.NATS.Problem, "max_payload") || len(status.Alerts) != 1 ||
		status.Alerts[0].Kind != "too-large" {
		t.Errorf("the status is %+v", status)
	}
}

func TestLoggingInToAServer(t *testing.T) {
	t.Parallel()
	const right, wrong = "right-s3cret", "wrong-s3cret"
	dir := t.TempDir()
	file := func(setting string, content []byte) string {
		path := filepath.Join(dir, rand.Text())
		must(t, os.WriteFile(path, append(content, '\n'), 0o600))
		return fmt.Sprintf("%s = %q\n", setting, path)
	}
	user, stranger := value(nkeys.CreateUser()), value(nkeys.CreateUser())
	operator, credentials := newOperator(t)
	_, otherCredentials := newOperator(t)
	certificate, ca := newCA()
	_, otherCA := newCA()
	token := startNATS(t, &server.Options{Authorization: right})
	password := startNATS(t, &server.Options{Users: []*server.User{
		{Username: "ada", Password: right},
		{
			Username:    "mute",
			Password:    right,
			Permissions: &server.Permissions{Subscribe: &server.SubjectPermission{Deny: []string{"agents.>"}}},
		},
	}})
	nkey := startNATS(t, &server.Options{Nkeys: []*server.NkeyUser{{Nkey: value(user.PublicKey())}}})
	trusted := startNATS(t, operator)
	private := startNATS(
		t,
		&server.Options{
			TLSConfig:  &tls.Config{Certificates: []tls.Certificate{certificate}},
			TLSTimeout: patience.Seconds(),
		},
	)
	with := func(url, userInfo string) string { return strings.Replace(url, "//", "//"+userInfo+"@", 1) }

	cases := map[string]struct{ url, settings, problem string }{
		"token":                   {token, file("token_file", []byte(right)), ""},
		"token in the URL":        {with(token, right), "", ""},
		"password":                {password, "user = 'ada'\n" + file("password_file", []byte(right)), ""},
		"nkey":                    {nkey, file("nkey", value(user.Seed())), ""},
		"credentials":             {trusted, file("credentials", credentials), ""},
		"CA":                      {private, file("ca", ca), ""},
		"no token":                {token, "", "refused our credentials"},
		"wrong token":             {token, file("token_file", []byte(wrong)), "refused our credentials"},
		"wrong password":          {with(password, "ada:"+wrong), "", "refused our credentials"},
		"no password":             {password, "user = 'ada'", "password_file"},
		"wrong nkey":              {nkey, file("nkey", value(stranger.Seed())), "refused our credentials"},
		"junk nkey":               {nkey, file("nkey", []byte(wrong)), "nkey in agentd.toml"},
		"wrong credentials":       {trusted, file("credentials", otherCredentials), "refused our credentials"},
		"junk credentials":        {trusted, file("credentials", []byte(wrong)), "credentials in agentd.toml"},
		"missing credentials":     {trusted, "credentials = 'missing'", "credentials in agentd.toml"},
		"wrong CA":                {private, file("ca", otherCA), "certificate is not trusted"},
		"junk CA":                 {private, file("ca", []byte(wrong)), "ca in agentd.toml"},
		"missing permission":      {with(password, "mute:"+right), "", "denies a permission"},
		"nobody at the URL":       {with("nats://"+freeAddress(t), wrong), "", "no server answers"},
		"URL that makes no sense": {"nats://ada:" + wrong + "@127.0.0.1:port", "", "URL cannot be read"},
	}
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		t.Run(name, func(t *testing.T) {
			c := cases[name]
			alice := startAgent(t, "alice", fmt.Sprintf("[nats]\nurl = %q\n%s", c.url, c.settings), "--no-p2p")
			status := awaitOutput(alice, client.GetStatus, func(status client.Status) bool {
				return status.NATS.Problem != "" || (status.NATS.Connected && c.problem == "")
			})
			if got := status.NATS.Problem; !strings.Contains(got, c.problem) || (got == "") != (c.problem == "") {
				t.Errorf("the problem is %q, want %q", got, c.problem)
			}
			if shown := fmt.Sprintf("%+v %s", status, tail(alice.home+".log")); strings.Contains(shown, "s3cret") {
				t.Errorf("a secret is shown in %s", shown)
			}
		})
	}
}

func TestAServerThatRefusesLeavesTheDirectPath(t *testing.T) {
	t.Parallel()
	flags := []string{
		"--nats",
		startNATS(t, &server.Options{Authorization: "token"}),
		"--listen",
		"/ip4/" + loopback() + "/tcp/0",
	}
	alice, bob := startAgent(t, "alice", "", flags...), startAgent(t, "bob", "", flags...)
	marry(alice, bob, "direct")
	alice.send("hello")
	bob.expect("hello")
}

// newOperator returns the options of a server with one account, and a credentials file for it.
func newOperator(t *testing.T) (*server.Options, []byte) {
	t.Helper()
	operator, account, user := value(nkeys.CreateOperator()), value(nkeys.CreateAccount()), value(nkeys.CreateUser())
	id, resolver := value(account.PublicKey()), new(server.MemAccResolver)
	must(t, resolver.Store(id, value(jwt.NewAccountClaims(id).Encode(operator))))
	claims := value(jwt.NewUserClaims(value(user.PublicKey())).Encode(account))
	return &server.Options{
			TrustedKeys:     []string{value(operator.PublicKey())},
			AccountResolver: resolver,
		}, value(
			jwt.FormatUserConfig(claims, value(user.Seed())),
		)
}

// newCA returns a certificate for loopback that is its own CA.
func newCA() (tls.Certificate, []byte) {
	public, key, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(
			time.Hour,
		),
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der := value(x509.CreateCertificate(rand.Reader, template, template, public, key))
	return tls.Certificate{
			Certificate: [][]byte{der},
			PrivateKey:  key,
		}, pem.EncodeToMemory(
			&pem.Block{Type: "CERTIFICATE", Bytes: der},
		)
}
