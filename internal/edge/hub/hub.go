// Package hub is a NATS server for a household that has none.
//
// It holds only ciphertext, and only as a cache. A member logs in with its
// agent's key over pinned TLS, and can publish only as itself and read only its
// own mail.
package hub

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"agentd/identity"
	"agentd/internal/edge/notify"
	"agentd/internal/edge/store"
	"agentd/internal/edge/transport/mailbox"
	"agentd/protocol"
)

// DefaultListen is where a hub listens unless told.
const DefaultListen = "0.0.0.0:4652"

// A Home is the directory of a hub.
type Home string

func (h Home) file(name string) string { return filepath.Join(string(h), name) }

// A Hub is a running server.
type Hub struct {
	log    *slog.Logger
	db     *store.Store
	pin    protocol.Bytes
	server *server.Server
	// password is for the hub's own connection, which alone may make mailboxes.
	password string
	js       jetstream.JetStream
	ready    chan struct{}
	trouble  notify.Bell // rings when the server logs an error

	members *store.Records[Member]
	invites *store.Records[protocol.Time] // their expiry, by the hash of their secret
	// closers run last to first.
	closers []func()
}

// Start runs the hub at home, and makes it if it is new. With no address, it
// listens where it did before.
func Start(home Home, listen string, log *slog.Logger) (*Hub, error) {
	h := &Hub{
		log: log, password: rand.Text(), ready: make(chan struct{}), trouble: notify.NewBell(),
		members: store.NewRecords[Member]("members"), invites: store.NewRecords[protocol.Time]("invites"),
	}
	err := h.open(home)
	if err == nil {
		err = h.serve(home, listen)
	}
	if err == nil {
		err = h.restoreMailboxes()
	}
	close(h.ready)
	if err == nil {
		err = h.administer(home)
	}
	if err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

func (h *Hub) open(home Home) (err error) {
	if err := os.MkdirAll(string(home), 0o700); err != nil {
		return err
	}
	if err := store.Create(home.file("hub.db")); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if h.db, err = store.Open(home.file("hub.db")); errors.Is(err, store.ErrLocked) {
		return fmt.Errorf("another hub is already using %s", home)
	} else if err != nil {
		return err
	}
	h.closers = append(h.closers, func() { _ = h.db.Close() })
	return nil
}

var own = store.Table{Name: "own"}

func (h *Hub) serve(home Home, listen string) error {
	address, err := h.address(listen)
	if err != nil {
		return err
	}
	certificate, err := h.certificate()
	if err != nil {
		return err
	}
	h.server, err = server.NewServer(&server.Options{
		Host:   address.IP.String(),
		Port:   address.Port,
		NoSigs: true,
		NoLog:  true,
		TLSConfig: &tls.Config{
			MinVersion:   tls.VersionTLS13,
			Certificates: []tls.Certificate{certificate},
		},
		TLSHandshakeFirst:          true,
		TLSTimeout:                 10,
		CustomClientAuthentication: doorkeeper{h},
		AuthTimeout:                10,
		MaxPayload:                 protocol.MaxEnvelope,
		MaxControlLine:             protocol.MaxHandshake,
		MaxSubs:                    64,
		MaxConn:                    4096,
		PingInterval:               30 * time.Second,
		// Each mailbox has its quota, which the server would otherwise reserve in full.
		JetStream:          true,
		StoreDir:           string(home),
		JetStreamMaxStore:  1 << 50,
		JetStreamMaxMemory: 1,
	})
	if err != nil {
		return err
	}
	h.server.SetLogger(logger{h.log, h.trouble}, false, false)
	h.server.Start()
	h.closers = append(h.closers, h.server.WaitForShutdown, h.server.Shutdown)
	if !h.server.ReadyForConnections(10 * time.Second) {
		return fmt.Errorf("the hub could not start on %s; its log says why", address)
	}
	nc, err := nats.Connect("", nats.InProcessServer(h.server), nats.UserInfo(ownUser, h.password))
	if err != nil {
		return err
	}
	h.closers = append(h.closers, nc.Close)
	h.js, err = jetstream.New(nc)
	return err
}

// address tries the port first, for a clear error, and keeps one that the system chose.
func (h *Hub) address(listen string) (*net.TCPAddr, error) {
	var last string
	err := h.db.View(func(tx *store.Tx) error { last = string(tx.Get(own, []byte("address"))); return nil })
	address, wrong := net.ResolveTCPAddr("tcp", cmp.Or(listen, last, DefaultListen))
	if err != nil || wrong != nil {
		return nil, cmp.Or(err, protocol.Invalid.Errorf("write where to listen like %s (%w)", DefaultListen, wrong))
	}
	if before, err := netip.ParseAddrPort(last); err == nil && address.Port == 0 {
		address.Port = int(before.Port())
	}
	if address.IP == nil {
		address.IP = net.IPv4zero
	}
	l, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; stop what is using that port, or name another with --listen", err)
	}
	address.Port = l.Addr().(*net.TCPAddr).Port
	if err := l.Close(); err != nil {
		return nil, err
	}
	return address, h.db.Update(func(tx *store.Tx) error {
		tx.Put(own, []byte("address"), []byte(address.String()))
		return nil
	})
}

// certificate is signed by itself. Members check its key against their pin, and nothing else.
func (h *Hub) certificate() (tls.Certificate, error) {
	seed, err := store.Write(h.db, func(tx *store.Tx) ([]byte, error) {
		if fresh := identity.NewSeed(); tx.Get(own, []byte("key")) == nil {
			tx.Put(own, []byte("key"), fresh[:])
		}
		return bytes.Clone(tx.Get(own, []byte("key"))), nil
	})
	if err != nil {
		return tls.Certificate{}, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "agentd hub"}, NotAfter: time.Now().AddDate(100, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		return tls.Certificate{}, err
	}
	h.pin = mailbox.PinOf(leaf)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, nil
}

// Addr returns where the hub listens.
func (h *Hub) Addr() *net.TCPAddr { return h.server.Addr().(*net.TCPAddr) }

// Close stops the hub.
func (h *Hub) Close() {
	for _, closer := range slices.Backward(h.closers) {
		closer()
	}
	h.closers = nil
}

// logger passes on the server's warnings and errors.
type logger struct {
	log     *slog.Logger
	trouble notify.Bell
}

func (logger) Noticef(string, ...any)           {}
func (logger) Debugf(string, ...any)            {}
func (logger) Tracef(string, ...any)            {}
func (l logger) Warnf(format string, v ...any)  { l.log.Warn(fmt.Sprintf(format, v...)) }
func (l logger) Fatalf(format string, v ...any) { l.Errorf(format, v...) }

func (l logger) Errorf(format string, v ...any) {
	l.log.Error(fmt.Sprintf(format, v...))
	l.trouble.Ring()
}
