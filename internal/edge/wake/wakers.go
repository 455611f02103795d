package wake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/internal/edge/child"
	"agentd/internal/edge/config"
	"agentd/protocol"
)

// A Wake is a webhook or a command.
type Wake struct {
	Name string
	// URL is the webhook, and Token its bearer token.
	URL, Token string
	// Command runs in Dir with no shell, and with {text} replaced in its arguments.
	Command []string
	Dir     string
	// Path is the command's PATH, on which a script finds its interpreter.
	Path string
}

// New checks w, and returns what delivers it. If w is a command, run runs it.
func New(w Wake, run child.Runner) (Waker, error) {
	switch {
	case (w.URL == "") == (len(w.Command) == 0):
		return nil, protocol.Invalid.Errorf("a wake is either a webhook or a command")
	case w.URL == "":
		return func(ctx context.Context, unread int) error { return runCommand(ctx, run, w, unread) }, nil
	}
	u, err := url.Parse(w.URL)
	switch {
	case err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") || u.User != nil:
		return nil, protocol.Invalid.Errorf(
			"write the webhook like http://127.0.0.1:18789/hooks/wake, and give its token apart",
		)
	case u.Scheme == "http" && w.Token != "" && !config.IsLoopback(u.Hostname()):
		return nil, protocol.Invalid.Errorf("a token can go to another machine only over https")
	}
	return func(ctx context.Context, unread int) error { return post(ctx, w, unread) }, nil
}

// The token must go nowhere but where the principal said.
var webhooks = http.Client{
	Timeout:       10 * time.Second,
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func post(ctx context.Context, w Wake, unread int) error {
	body, err := json.Marshal(struct {
		Text string `json:"text"`
		Mode string `json:"mode"`
	}{Text(unread), "now"})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if w.Token != "" {
		request.Header.Set("Authorization", "Bearer "+w.Token)
	}
	response, err := webhooks.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the address, which may hold a secret
	}
	_ = response.Body.Close() // only the status counts
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %d", response.StatusCode)
	}
	return nil
}

// commandLimit is long because a command may be the agent's whole turn.
const commandLimit = 15 * time.Minute

func runCommand(ctx context.Context, run child.Runner, w Wake, unread int) error {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	p := child.Program{Dir: w.Dir, Env: []string{"AGENTD_UNREAD=" + strconv.Itoa(unread)}}
	for _, arg := range w.Command {
		p.Command = append(p.Command, strings.ReplaceAll(arg, "{text}", Text(unread)))
	}
	if w.Path != "" {
		p.Env = append(p.Env, "PATH="+w.Path)
	}
	_, err := run(ctx, p)
	return err
}

// Here pins w's command to this process's PATH and directory, which the daemon does not share.
func Here(w Wake) (_ Wake, err error) {
	w.Path = os.Getenv("PATH")
	w.Command, w.Dir, err = child.Pin(w.Command)
	return w, err
}
