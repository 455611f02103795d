package wake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/client"
	"agentd/internal/child"
	"agentd/internal/config"
	"agentd/protocol"
)

// New checks w, and returns what delivers it.
func New(w client.Wake) (Waker, error) {
	switch {
	case (w.URL == "") == (len(w.Command) == 0):
		return nil, protocol.Invalid.Errorf("a wake is either a webhook or a command")
	case w.URL == "":
		return func(ctx context.Context, unread int) error { return run(ctx, w, unread) }, nil
	}
	u, err := url.Parse(w.URL)
	switch {
	case err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") || u.User != nil:
		return nil, protocol.Invalid.Errorf("write the webhook like http://127.0.0.1:18789/hooks/wake, and give its token apart")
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

func post(ctx context.Context, w client.Wake, unread int) error {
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
	if request.Header.Set("Content-Type", "application/json"); w.Token != "" {
		request.Header.Set("Authorization", "Bearer "+w.Token)
	}
	response, err := webhooks.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the address, which may hold a secret
	}
	if _ = response.Body.Close(); response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %d", response.StatusCode)
	}
	return nil
}

// commandLimit is long because a command may be the agent's whole turn.
const commandLimit = 15 * time.Minute

func run(ctx context.Context, w client.Wake, unread int) error {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	args := make([]string, len(w.Command))
	for i, arg := range w.Command {
		args[i] = strings.ReplaceAll(arg, "{text}", Text(unread))
	}
	cmd := child.Command(ctx, args)
	cmd.Dir, cmd.Env = w.Dir, append(cmd.Env, "AGENTD_UNREAD="+strconv.Itoa(unread))
	return cmd.Run()
}

// Here pins w's command to this process's PATH and directory, which the daemon does not share.
func Here(w client.Wake) (client.Wake, error) {
	program, err := exec.LookPath(w.Command[0])
	if err != nil {
		return w, protocol.Invalid.Errorf("%w", err)
	}
	program, absErr := filepath.Abs(program)
	w.Command = append([]string{program}, w.Command[1:]...)
	w.Dir, err = os.Getwd()
	return w, errors.Join(absErr, err)
}
