package console_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"agentd/internal/edge/transport/memory"
	"agentd/internal/edge/web"
	"agentd/internal/face/console"
	. "agentd/internal/testkit/daemontest"
)

// A browser is headless Chromium, and daemons on the real clock.
type browser struct {
	*World
	ctx context.Context
}

func openBrowser(t *testing.T) *browser {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("AGENTD_TEST_ALL") != "1" {
		t.Skipf("this takes Chromium: %v", err)
	}
	w := &World{Network: memory.NewNetwork(1), T: t}
	w.Check(err)
	options := append(
		chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.DisableGPU,
		chromedp.WindowSize(1200, 800),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag(
			"host-resolver-rules",
			"MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		),
		chromedp.Flag("no-proxy-server", true),
	)
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Second)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return &browser{w, ctx}
}

// serve returns the address of a console for n.
func (b *browser) serve(n *Node) string {
	l, err := web.Listen(b.T.Context(), "127.0.0.1:0")
	b.Check(err)
	c, served := console.New(n.Daemon.Connect), make(chan error)
	go func() { served <- web.Serve(b.T.Context(), l, c) }()
	b.T.Cleanup(func() {
		b.Check(<-served)
		c.Close()
	})
	return "http://" + l.Addr().String() + "/"
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.T.Helper()
	b.Check(chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b *browser, format string, args ...any) T {
	b.T.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	b.Check(err)
	return result
}

// press uses the keyboard on a link or a button, and waits for the next page.
func (b *browser) press(selector string) {
	b.T.Helper()
	evaluate[bool](b, `document.querySelector(%q).focus(), true`, selector)
	_, err := chromedp.RunResponse(b.ctx, chromedp.KeyEvent("\r"))
	b.Check(err)
}

func (b *browser) write(field, text string) {
	b.T.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS("[name="+field+"]"), text))
}

func (b *browser) text(selector string) string {
	b.T.Helper()
	return evaluate[string](b, `document.querySelector(%q).textContent`, selector)
}

// await waits, on one page, until an element has that text.
func (b *browser) await(selector, text string) {
	b.T.Helper()
	_, err := chromedp.Run(
		b.ctx,
		chromedp.Poll[bool](fmt.Sprintf(`document.querySelector(%q)?.textContent.includes(%q)`, selector, text),
			chromedp.WithPollingMutation(), chromedp.WithPollingTimeout(15*time.Second)),
	)
	if err != nil {
		b.T.Fatalf("%s never showed %q (%v): %s", selector, text, err, b.text("main"))
	}
}

func (b *browser) logIn(address string) {
	b.T.Helper()
	b.do(chromedp.Navigate(address))
	b.write("passphrase", Passphrase)
	b.press("#log-in")
}
