package discord

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"
	"golang.org/x/time/rate"

	"agentd/client"
	"agentd/internal/rule/backoff"
)

// reconnecting keeps well under 1,000 logins a day, past which Discord resets
// the token. Only a connection that has been steady starts the schedule over.
var reconnecting = backoff.Schedule{First: 5 * time.Second, Longest: 5 * time.Minute}

const (
	steady = 10 * time.Minute
	// watchdog is how long a connection may take to be ready.
	watchdog = 30 * time.Second
	// authenticationFailed is the gateway's close code for a bad token.
	authenticationFailed = 4004
)

// listen takes commands and clicks until ctx ends.
func (f *face) listen(ctx context.Context) {
	var registering sync.WaitGroup
	defer registering.Wait()
	// Discord remembers the commands, so a stop need not wait for this.
	registering.Go(func() { f.persist(ctx, client.PartCommands, func() error { return f.site.register(ctx) }) })
	for attempt := 0; ctx.Err() == nil; attempt++ {
		began := time.Now()
		err := f.connect(ctx, watchdog)
		if time.Since(began) > steady {
			attempt = 0
		}
		problem, schedule := client.DiscordNoGateway, reconnecting
		if websocket.IsCloseError(err, authenticationFailed) {
			problem, schedule = client.DiscordBadToken, lasting
		}
		f.report(ctx, client.PartGateway, problem)
		sleep(ctx, schedule.Delay(attempt))
	}
}

// connect serves one connection to its end, on a session of its own. The
// library's Open can hang for good with the session locked, so nothing here
// waits for it, and a session is ended by closing the socket under it.
func (f *face) connect(ctx context.Context, patience time.Duration) error {
	running := ctx // a command that has arrived is carried out, even if its connection then ends
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	ready, opened, closed := make(chan struct{}), make(chan error, 1), make(chan struct{})
	onReady, onClosed := closer(ready), closer(closed)

	session := f.site.session(within{ctx, &caller{site: f.site}})
	session.Dialer = &websocket.Dialer{
		Proxy: f.site.transport.Proxy,
		NetDial: func(network, address string) (net.Conn, error) {
			return f.site.dialGateway(ctx, network, address)
		},
	}
	session.AddHandler(func(*discordgo.Session, *discordgo.Ready) { onReady() })
	session.AddHandler(func(*discordgo.Session, *discordgo.Disconnect) { onClosed() })
	session.AddHandler(
		func(_ *discordgo.Session, i *discordgo.InteractionCreate) { f.interact(running, i.Interaction) },
	)
	go func() { opened <- open(session) }()

	for hung := time.After(patience); ; {
		select {
		case err := <-opened:
			if err != nil {
				return err
			}
			defer func() { // the library's goroutines take a second to wind down
				hangUp()
				select {
				case <-closed:
				case <-time.After(2 * time.Second):
				}
			}()
		case <-ready:
			ready, hung = nil, nil
			f.report(ctx, client.PartGateway, "")
		case <-hung:
			return errors.New("the gateway is not ready")
		case <-closed:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// open survives the library's panic at a greeting that is not what it expects.
func open(session *discordgo.Session) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the gateway's greeting is malformed")
		}
	}()
	return session.Open()
}

// within gives a context to the one request that the library makes without any.
type within struct {
	ctx  context.Context
	next http.RoundTripper
}

func (w within) RoundTrip(r *http.Request) (*http.Response, error) {
	return w.next.RoundTrip(r.WithContext(w.ctx))
}

// dialGateway returns a connection that ends with ctx.
func (s *site) dialGateway(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := s.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return sparing{conn, rate.NewLimiter(rate.Every(5*time.Second), 12)}, nil
}

// A sparing connection ends when it is written to more than heartbeats explain.
// The library answers each refused login with another at once.
type sparing struct {
	net.Conn
	writes *rate.Limiter
}

func (c sparing) Write(p []byte) (int, error) {
	if !c.writes.Allow() {
		_ = c.Close()
	}
	return c.Conn.Write(p)
}

func closer(c chan struct{}) func() { return sync.OnceFunc(func() { close(c) }) }
