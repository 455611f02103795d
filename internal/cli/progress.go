package cli

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"
)

// A progress is a line on the terminal that shows long work going on.
type progress struct {
	detail        atomic.Pointer[string]
	stop, stopped chan struct{}
}

// showProgress shows nothing unless standard error is a terminal. Nothing else
// may be written there until [progress.end].
func showProgress(what string) *progress {
	p := &progress{stop: make(chan struct{}), stopped: make(chan struct{})}
	p.detail.Store(new(""))
	if isTerminal(os.Stderr) {
		go p.draw(what)
	} else {
		close(p.stopped)
	}
	return p
}

func (p *progress) draw(what string) {
	defer close(p.stopped)
	began, tick := time.Now(), time.Tick(250*time.Millisecond)
	for width := 0; ; {
		line := fmt.Sprintf("%s… %v%s", what, time.Since(began).Truncate(time.Second), *p.detail.Load())
		width = max(width, len(line))
		fmt.Fprintf(os.Stderr, "\r%-*s", width, line)
		select {
		case <-tick:
		case <-p.stop:
			fmt.Fprintf(os.Stderr, "\r%*s\r", width+len("^C"), "")
			return
		}
	}
}

// note says how far the work has come.
func (p *progress) note(format string, args ...any) {
	p.detail.Store(new(", " + fmt.Sprintf(format, args...)))
}

func (p *progress) share(done, total uint64) {
	if total > 0 {
		p.note("%d%%", 100*done/total)
	}
}

// end wipes the line.
func (p *progress) end() {
	close(p.stop)
	<-p.stopped
}

// reading returns file as a reader that notes what share of it has been read.
func (p *progress) reading(file *os.File) io.Reader {
	info, err := file.Stat()
	if err != nil {
		return file
	}
	return &meteredFile{file: file, progress: p, size: uint64(info.Size())}
}

type meteredFile struct {
	file       *os.File
	progress   *progress
	read, size uint64
}

func (m *meteredFile) Read(b []byte) (int, error) {
	n, err := m.file.Read(b)
	m.read += uint64(n)
	m.progress.share(m.read, m.size)
	return n, err
}
