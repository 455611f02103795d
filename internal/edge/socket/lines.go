package socket

import (
	"bufio"
	"bytes"
	"net"
	"sync"
	"time"
)

// maxUnsent makes writers wait for a reader that has fallen behind.
const maxUnsent = 1 << 20

// lines is a connection that carries one JSON object to a line. What is written
// while the last write is under way goes out in one system call.
type lines struct {
	*bufio.Scanner
	conn     net.Conn
	searched int // how much of the line being read is known to hold no end

	mu      sync.Mutex
	changed sync.Cond
	unsent  []byte
	writing bool
	err     error
}

func newLines(conn net.Conn, longest int) *lines {
	l := &lines{Scanner: bufio.NewScanner(conn), conn: conn}
	l.Buffer(make([]byte, 16<<10), longest)
	l.Split(l.split)
	l.changed.L = &l.mu
	return l
}

// split is [bufio.ScanLines], without searching a long line again after each read.
func (l *lines) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if !atEOF && bytes.IndexByte(data[l.searched:], '\n') < 0 {
		l.searched = len(data)
		return 0, nil, nil
	}
	l.searched = 0
	return bufio.ScanLines(data, atEOF)
}

// write takes over line.
func (l *lines) write(line []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.unsent) > maxUnsent && l.err == nil {
		l.changed.Wait()
	}
	if l.err != nil {
		return l.err
	}
	line = append(line, '\n')
	if l.unsent == nil {
		l.unsent = line
	} else {
		l.unsent = append(l.unsent, line...)
	}
	if !l.writing {
		l.writing = true
		go l.flush()
	}
	return nil
}

func (l *lines) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.unsent) > 0 && l.err == nil {
		data := l.unsent
		l.unsent = nil
		l.mu.Unlock()
		_, err := l.conn.Write(data)
		l.mu.Lock()
		l.err = err
		l.changed.Broadcast()
	}
	l.writing = false
	l.changed.Broadcast()
}

// Close gives what has been written a moment to leave.
func (l *lines) Close() error {
	_ = l.conn.SetWriteDeadline(time.Now().Add(time.Second))
	l.mu.Lock()
	for l.writing {
		l.changed.Wait()
	}
	l.mu.Unlock()
	return l.conn.Close()
}
