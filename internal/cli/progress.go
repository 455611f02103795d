package cli

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// progress shows, on a terminal, that long work is going on, until done is called.
func progress(what string) (done func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return func() {}
	}
	began, ticker := time.Now(), time.NewTicker(500*time.Millisecond)
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for width := 0; ; {
			select {
			case <-ticker.C:
				width, _ = fmt.Fprintf(os.Stderr, "\r%s… %v", what, time.Since(began).Truncate(time.Second))
			case <-stop:
				fmt.Fprintf(os.Stderr, "\r%*s\r", width, "")
				return
			}
		}
	}()
	return sync.OnceFunc(func() {
		ticker.Stop()
		close(stop)
		<-stopped
	})
}
