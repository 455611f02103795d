package main

import (
	"bufio"
	"context"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"agentd/internal/edge/config"
	"agentd/internal/edge/socket"
)

// keptOfReply is enough to find an id or a state in. An export is a gigabyte of replies.
const keptOfReply = 4 << 10

// A roundTrip is one call on a daemon's socket.
type roundTrip struct {
	operation string
	began     time.Time
	took      time.Duration
	reply     string // its start, after the id
}

// A tap stands before a daemon's socket, and times the calls that pass through.
type tap struct {
	home string // links to the daemon's files, beside the tap's own socket

	mu   sync.Mutex
	seen []roundTrip
}

// startTap serves until ctx ends.
func startTap(ctx context.Context, d *daemon) (*tap, error) {
	t := &tap{home: d.home + "-tap"}
	files, err := os.ReadDir(d.home)
	if err == nil {
		err = os.Mkdir(t.home, 0o700)
	}
	for i := 0; i < len(files) && err == nil; i++ {
		err = os.Symlink(filepath.Join(d.home, files[i].Name()), filepath.Join(t.home, files[i].Name()))
	}
	if err != nil {
		return nil, err
	}
	l, err := socket.Listen(config.Workspace(t.home).Socket())
	if err != nil {
		return nil, err
	}
	go socket.Accept(ctx, l, slog.Default(), func(caller net.Conn) {
		defer caller.Close()
		if callee, err := socket.Dial(ctx, config.Workspace(d.home).Socket()); err == nil {
			t.join(caller, callee)
		}
	})
	return t, nil
}

// join relays until either side hangs up.
func (t *tap) join(caller, callee net.Conn) {
	open := map[string]roundTrip{} // by id, under t.mu
	go t.relay(caller, callee, func(id, method string, _ []byte) {
		open[id] = roundTrip{operation: method, began: time.Now()}
	})
	t.relay(callee, caller, func(id, _ string, rest []byte) {
		e := open[id]
		delete(open, id)
		e.took, e.reply = time.Since(e.began), string(rest[:min(len(rest), keptOfReply)])
		t.seen = append(t.seen, e)
	})
}

// lineStart spares the tap from decoding megabytes on the cores that it measures.
var lineStart = regexp.MustCompile(`^\{"jsonrpc":"2.0","id":(\d+),(?:"method":"([^"]+)")?`)

// relay notes each line before passing it on, so that a call is on record when it returns.
func (t *tap) relay(from, to net.Conn, note func(id, method string, rest []byte)) {
	defer to.Close()
	for lines := bufio.NewReaderSize(from, 64<<10); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		if start := lineStart.FindSubmatch(line); start != nil {
			t.mu.Lock()
			note(string(start[1]), string(start[2]), line[len(start[0]):])
			t.mu.Unlock()
		}
		if _, err := to.Write(line); err != nil {
			return
		}
	}
}

// take returns the calls that were answered since it was last called.
func (t *tap) take() (seen []roundTrip) {
	t.mu.Lock()
	defer t.mu.Unlock()
	seen, t.seen = t.seen, nil
	return seen
}
