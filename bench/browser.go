package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path"
	"strings"
)

// A browser is logged in to a console.
type browser struct {
	client *http.Client
	inside string // what the address of each page starts with
}

func openConsole(ctx context.Context, h *harness, d *daemon) (*browser, error) {
	status, err := d.status(ctx)
	if err != nil {
		return nil, err
	}
	jar, _ := cookiejar.New(nil) // it cannot fail
	b := &browser{client: &http.Client{Jar: jar, Timeout: patience}}
	home, err := b.client.PostForm(status.Console.URL, url.Values{"passphrase": {h.passphrase}})
	if err != nil {
		return nil, err
	}
	b.inside, _ = path.Split(home.Request.URL.String())
	return b, home.Body.Close()
}

func (b *browser) load(page string) error {
	return b.finish(b.client.Get(b.inside + page))
}

// submit posts a form, and loads the page that it leads to.
func (b *browser) submit(action string, form url.Values) error {
	return b.finish(b.client.PostForm(b.inside+action, form))
}

// finish reads a whole answer, and fails if it is a complaint or the login page.
func (b *browser) finish(answer *http.Response, err error) error {
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK || !strings.HasPrefix(answer.Request.URL.String(), b.inside) {
		return fmt.Errorf("the answer is %s, from %s", answer.Status, answer.Request.URL)
	}
	_, err = io.Copy(io.Discard, answer.Body)
	return err
}
