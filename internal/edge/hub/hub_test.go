package hub_test

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"agentd/identity"
	"agentd/internal/edge/config"
	"agentd/internal/edge/hub"
	"agentd/internal/edge/transport/mailbox"
	"agentd/protocol"
)

type fixture struct {
	*hub.Hub
	t *testing.T
}

func start(t *testing.T) fixture {
	t.Helper()
	t.Parallel()
	h, err := hub.Start(hub.Home(t.TempDir()), "127.0.0.1:0", slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(h.Close)
	return fixture{h, t}
}

func (f fixture) agent(name string) *identity.Agent {
	principal := identity.NewPrincipal(name, identity.NewSeed())
	self, err := principal.Appoint(name, protocol.Layers{0}, identity.NewSeed(), protocol.At(time.Now()))
	must(f.t, err)
	return self
}

func (f fixture) invite(r hub.InviteRequest) (mailbox.Server, hub.Invitation) {
	i, err := f.Invite(r)
	must(f.t, err)
	code, err := mailbox.ParseCode(i.Code)
	must(f.t, err)
	return mailbox.Server{NATS: config.NATS{URL: "tls://" + code.Addresses[0]}, Pin: code.Pin, Invite: code.Secret}, i
}

func (f fixture) member(name string) *identity.Agent {
	self := f.agent(name)
	server, _ := f.invite(hub.InviteRequest{})
	must(f.t, server.Enrol(self))
	return self
}

// login is how signer would log in under the name of user.
func (f fixture) login(user, signer *identity.Agent) nats.Option {
	server, _ := f.invite(hub.InviteRequest{})
	password := mailbox.Login(signer, server.Pin)
	return nats.UserInfo(user.ID().String(), password)
}

func (f fixture) connect(options ...nats.Option) (*nats.Conn, error) {
	nc, err := nats.Connect(
		"tls://"+f.Addr().String(),
		append(
			options,
			nats.NoReconnect(),
			nats.TLSHandshakeFirst(),
			nats.Timeout(time.Minute),
			nats.Secure(
				&tls.Config{InsecureSkipVerify: true},
			),
			nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
		)...)
	if err == nil {
		f.t.Cleanup(nc.Close)
	}
	return nc, err
}

func (f fixture) letsInNobody(stranger *identity.Agent) {
	f.t.Helper()
	for name, login := range map[string]nats.Option{
		"no credentials": nats.Name("anyone"), "a token": nats.Token("AAAA"), "the hub's name": nats.UserInfo("hub", ""), "a key": f.login(stranger, stranger),
	} {
		if _, err := f.connect(login); !errors.Is(err, nats.ErrAuthorization) {
			f.t.Errorf("logging in with %s gave %v", name, err)
		}
	}
}

func TestWithNoMembersNobodyGetsIn(t *testing.T) {
	f := start(t)
	f.letsInNobody(f.agent("stranger"))
}

func TestRemovalCutsOffAtOnce(t *testing.T) {
	f := start(t)
	alice := f.member("alice")
	nc, err := f.connect(f.login(alice, alice))
	must(t, err)
	_, err = f.Remove(t.Context(), "alice")
	must(t, err)
	if nc.Flush() == nil {
		t.Error("the hub still answers")
	}
	f.letsInNobody(alice)
}

func TestACodeWorksOnce(t *testing.T) {
	f := start(t)
	server, _ := f.invite(hub.InviteRequest{})
	var joined atomic.Int32
	var racers sync.WaitGroup
	for range 4 {
		self := f.agent("racer")
		racers.Go(func() {
			if server.Enrol(self) == nil {
				joined.Add(1)
			}
		})
	}
	racers.Wait()
	fails(t, server.Enrol(f.agent("late")), "used or has expired")
	if members, err := f.Members(t.Context()); err != nil || len(members) != 1 || joined.Load() != 1 {
		t.Errorf("%d joined, and the members are %+v (%v)", joined.Load(), members, err)
	}
}

func TestACodeExpires(t *testing.T) {
	f := start(t)
	server, i := f.invite(hub.InviteRequest{TTL: time.Millisecond.Seconds()})
	<-time.After(time.Until(i.Expires.Add(time.Millisecond).Local()))
	fails(t, server.Enrol(f.agent("late")), "used or has expired")
}

func TestAWrongPinSpendsNoCode(t *testing.T) {
	f := start(t)
	server, _ := f.invite(hub.InviteRequest{})
	alice, wrong := f.agent("alice"), server
	wrong.Pin = make([]byte, len(server.Pin))
	fails(t, wrong.Enrol(alice), "pin")
	must(t, server.Enrol(alice))
}

func TestAMemberKeepsToItself(t *testing.T) {
	f := start(t)
	alice, bob := f.member("alice"), f.member("bob")
	if _, err := f.connect(f.login(bob, alice)); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("logging in as another gave %v", err)
	}
	ids := strings.NewReplacer("<a>", alice.ID().String(), "<b>", bob.ID().String())
	try := func(subject string, allowed bool, use func(*nats.Conn, string) error) {
		nc, err := f.connect(f.login(alice, alice))
		must(t, err)
		defer nc.Close()
		must(t, errors.Join(use(nc, ids.Replace(subject)), nc.Flush()))
		if denied := errors.Is(nc.LastError(), nats.ErrPermissionViolation); denied == allowed {
			t.Errorf("%s gave %v", subject, nc.LastError())
		}
	}
	for subject, allowed := range map[string]bool{
		"agents.<b>.inbox.<a>": true, "agents.<b>.stop.<a>": true, "agentd.cards.<a>": true,
		"agents.<a>.inbox.<b>": false, "agents.<a>.stop.<b>": false, "agents.<a>.emergency.<b>": false,
		"agentd.here.<a>.<b>": false, "agentd.cards.<b>": false, "agentd.reply.<b>.x": false,
		"$JS.API.STREAM.CREATE.MINE": false, "$JS.API.STREAM.UPDATE.AGENTD_INBOX_<a>": false,
		"$JS.API.STREAM.PURGE.AGENTD_STOP_<b>": false, "$JS.API.STREAM.DELETE.AGENTD_CARDS": false,
		"$JS.API.STREAM.MSG.GET.AGENTD_INBOX_<b>": false, "$JS.API.CONSUMER.CREATE.AGENTD_INBOX_<b>": false,
		"$JS.API.CONSUMER.MSG.NEXT.AGENTD_INBOX_<b>.agentd": false, "$JS.ACK.AGENTD_INBOX_<b>.agentd.1.1.1.1.0": false,
	} {
		try(subject, allowed, func(nc *nats.Conn, subject string) error { return nc.Publish(subject, []byte("{}")) })
	}
	for subject, allowed := range map[string]bool{
		"agents.<a>.inbox.*": true,
		">":                  false, "agents.*.inbox.*": false, "agents.<b>.inbox.<a>": false, "agentd.reply.<b>.>": false, "_INBOX.>": false, "$JS.>": false,
	} {
		try(
			subject,
			allowed,
			func(nc *nats.Conn, subject string) error { _, err := nc.SubscribeSync(subject); return err },
		)
	}
}

func TestAMailboxHasAQuota(t *testing.T) {
	f := start(t)
	alice, bob := f.member("alice"), f.member("bob")
	nc, err := f.connect(f.login(alice, alice), nats.CustomInboxPrefix("agentd.reply."+alice.ID().String()))
	must(t, err)
	quota, frame := mailbox.Quota[protocol.Emergency], make([]byte, protocol.MaxEnvelope)
	for range 2 * quota / protocol.MaxEnvelope {
		_, err := nc.Request("agents."+bob.ID().String()+".emergency."+alice.ID().String(), frame, time.Minute)
		must(t, err)
	}
	members, err := f.Members(t.Context())
	must(t, err)
	if members[1].Waiting == 0 || members[1].Waiting > uint64(quota) {
		t.Errorf("the members are %+v", members)
	}
}

func fails(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v, want %q", err, words)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
