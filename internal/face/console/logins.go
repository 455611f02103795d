package console

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"agentd/client"
	"agentd/protocol"
)

const (
	// idleLimit is how long a login lasts with nobody at the browser.
	idleLimit = 30 * time.Minute
	// inside is the pattern of every path that takes a login.
	inside     = "/s/{key}/"
	cookieName = "agentd-console"
)

// A login is one browser's unlocked connection. It takes two secrets. A cookie
// would not do alone, since browsers hand it to every port of this machine, where
// the agent may listen. Nor would a path, which stays in the browser's history.
type login struct {
	key, cookie string
	conn        *client.Conn
	idle        *time.Timer
	// upload waits between the page that shows an import and its confirmation.
	upload atomic.Pointer[upload]

	mu sync.Mutex
	// until is by the wall clock, since the timer stands still while the machine sleeps.
	until   protocol.Time
	outcome outcome
}

func (l *login) path() string { return "/s/" + l.key + "/" }

func (l *login) setCookie(w http.ResponseWriter, maxAge int) {
	http.SetCookie(
		w,
		&http.Cookie{
			Name:     cookieName,
			Value:    l.cookie,
			Path:     l.path(),
			MaxAge:   maxAge,
			HttpOnly: true,
			SameSite: http.SameSiteStrictMode,
		},
	)
}

// touch notes that somebody is at the browser.
func (l *login) touch() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.until = protocol.At(time.Now()).Add(idleLimit)
	l.idle.Reset(idleLimit)
}

func (l *login) over() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return protocol.At(time.Now()) >= l.until
}

// revoked reports whether the daemon has ended the login, as a new passphrase does.
func (l *login) revoked(ctx context.Context) bool {
	_, err := client.CheckLogin.Call(ctx, l.conn, client.None{})
	return protocol.CodeOf(err) == protocol.Refused
}

// swap keeps an outcome for the next page, and returns the one before it.
func (l *login) swap(next outcome) (last outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	last, l.outcome = l.outcome, next
	return last
}

// logins are those of one console.
type logins struct {
	connect func() *client.Conn

	mu   sync.Mutex
	open map[string]*login // by key; nil once the console is closed
}

var errClosed = protocol.NotRunning.Errorf("agentd is stopping")

// dial connects under the lock, so never to a daemon that has closed its console.
func (ls *logins) dial() (*client.Conn, error) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.open == nil {
		return nil, errClosed
	}
	return ls.connect(), nil
}

// begin leaves it to the daemon to slow down wrong guesses.
func (ls *logins) begin(ctx context.Context, passphrase string) (*login, error) {
	conn, err := ls.dial()
	if err != nil {
		return nil, err
	}
	l := &login{key: rand.Text(), cookie: rand.Text(), conn: conn}
	if _, err = client.Unlock.Call(ctx, conn, client.UnlockRequest{Passphrase: passphrase}); err == nil {
		err = ls.add(l)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return l, nil
}

func (ls *logins) add(l *login) error {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.open == nil {
		return errClosed
	}
	ls.open[l.key], l.idle = l, time.AfterFunc(idleLimit, func() { ls.end(l) })
	l.touch()
	return nil
}

// find returns the login whose two secrets r has, or nil.
func (ls *logins) find(r *http.Request) *login {
	ls.mu.Lock()
	l := ls.open[r.PathValue("key")]
	ls.mu.Unlock()
	// Another port may have set a cookie of the same name.
	ours := func(c *http.Cookie) bool { return subtle.ConstantTimeCompare([]byte(c.Value), []byte(l.cookie)) == 1 }
	if l == nil || !slices.ContainsFunc(r.CookiesNamed(cookieName), ours) {
		return nil
	}
	if l.over() || l.revoked(r.Context()) {
		ls.end(l)
		return nil
	}
	return l
}

// end closes l's connection, and with it the principal's authority.
func (ls *logins) end(l *login) {
	ls.mu.Lock()
	delete(ls.open, l.key)
	ls.mu.Unlock()
	l.idle.Stop()
	_ = l.conn.Close()
}

// endAll ends the login of every browser and tab.
func (ls *logins) endAll() {
	ls.mu.Lock()
	open := slices.Collect(maps.Values(ls.open))
	ls.mu.Unlock()
	for _, l := range open {
		ls.end(l)
	}
}

func (ls *logins) close() {
	ls.mu.Lock()
	open := ls.open
	ls.open = nil
	ls.mu.Unlock()
	for _, l := range open {
		ls.end(l)
	}
}
