// Package metrics serves a daemon's counts to Prometheus, and its health to a
// probe. It asks the daemon when it is asked, and keeps nothing.
package metrics

import (
	"context"
	"io"
	"net/http"
	"time"

	"agentd/client"
)

// patience is how long a daemon may take to answer and still be healthy.
const patience = 3 * time.Second

// Connect returns a connection to the daemon, which stays its own.
type Connect func(context.Context) (*client.Conn, error)

// Handler serves /metrics and /healthz. Both answer 503 unless the daemon does.
func Handler(connect Connect) http.Handler {
	mux := http.NewServeMux()
	// A halted agent is healthy: a restart would not resume it, and its peers' mail must still be taken.
	mux.Handle("GET /healthz", endpoint{connect, "text/plain; charset=utf-8", func(reading) string { return "ok\n" }})
	mux.Handle("GET /metrics", endpoint{connect, "text/plain; version=0.0.4; charset=utf-8", reading.String})
	return mux
}

type endpoint struct {
	connect     Connect
	contentType string
	render      func(reading) string
}

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	now, err := read(ctx, e.connect)
	if err != nil { // whose text could name the workspace
		http.Error(w, "the daemon does not answer", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", e.contentType)
	w.Header().Set("Cache-Control", "no-store")
	_, _ = io.WriteString(w, e.render(now)) // the caller has gone
}

// A reading is how a daemon stands at one moment.
type reading struct {
	client.Status
	backups client.Backups
}

func read(ctx context.Context, connect Connect) (r reading, err error) {
	conn, err := connect(ctx)
	if err == nil {
		r.Status, err = client.GetStatus.Call(ctx, conn, client.None{})
	}
	if err == nil {
		r.backups, err = client.GetBackups.Call(ctx, conn, client.None{})
	}
	return r, err
}
