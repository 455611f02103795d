package discord

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/go-json-experiment/json"

	"agentd/client"
	"agentd/internal/rule/backoff"
)

// pace keeps under the strictest limit, a webhook's 30 a minute, and lets a burst gather.
const pace = 2500 * time.Millisecond

// A caller makes one request at a time, no sooner than its pace and Discord's headers allow.
type caller struct {
	*site
	pace      time.Duration
	notBefore time.Time
	status    int // of the last response
}

// RoundTrip sends the library's request to the endpoint, and notes the limits in the response.
func (c *caller) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host, r.Host = c.endpoint.Scheme, c.endpoint.Host, ""
	response, err := c.transport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	c.status = response.StatusCode
	c.holdFor(response.Header.Get("Retry-After"))
	if response.Header.Get("X-RateLimit-Remaining") == "0" {
		c.holdFor(response.Header.Get("X-RateLimit-Reset-After"))
	}
	return response, nil
}

func (c *caller) holdFor(header string) {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		if until := time.Now().Add(min(client.Seconds(seconds).Duration(), 24*time.Hour)); until.After(c.notBefore) {
			c.notBefore = until
		}
	}
}

// rest returns once the next request may be made.
func (c *caller) rest(ctx context.Context) { sleep(ctx, time.Until(c.notBefore)) }

// do makes a request, and decodes the answer into out unless that is nil. An error is a [*failure].
func (c *caller) do(ctx context.Context, method, address string, in, out any) error {
	c.rest(ctx)
	c.status, c.notBefore = 0, time.Now().Add(c.pace)
	body, err := c.session(c).RequestWithBucketID(method, address, in, "", discordgo.WithContext(ctx))
	if err != nil {
		return classify(c.status, err)
	}
	if out != nil && json.Unmarshal(body, out) != nil {
		return &failure{problem: client.DiscordUnreachable} // whatever answered is not Discord
	}
	return nil
}

// A failure keeps nothing of the library's error, which may quote the webhook's address.
type failure struct {
	problem client.DiscordProblem
	// hopeless is set if it is this one message that Discord will never take or edit.
	hopeless bool
}

func (f *failure) Error() string { return f.problem.Err().Error() }

// Unwrap gives the error its next step.
func (f *failure) Unwrap() error { return f.problem.Err() }

func (f *failure) schedule() backoff.Schedule {
	switch f.problem {
	case client.DiscordLimited, client.DiscordUnreachable, client.DiscordDamaged:
		return passing
	default:
		return lasting
	}
}

func hopeless(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.hopeless
}

func classify(status int, err error) *failure {
	var code int
	if refused, ok := errors.AsType[*discordgo.RESTError](err); ok && refused.Message != nil {
		code = refused.Message.Code
	}
	switch {
	case status == http.StatusTooManyRequests:
		return &failure{problem: client.DiscordLimited}
	case status < http.StatusBadRequest, status >= http.StatusInternalServerError:
		return &failure{problem: client.DiscordUnreachable}
	case status == http.StatusUnauthorized:
		return &failure{problem: client.DiscordBadToken}
	case code == discordgo.ErrCodeUnknownChannel:
		return &failure{problem: client.DiscordNoChannel}
	case code == discordgo.ErrCodeUnknownWebhook:
		return &failure{problem: client.DiscordNoWebhook}
	case code == discordgo.ErrCodeCannotSendMessagesToThisUser:
		return &failure{problem: client.DiscordNoDirect}
	case code == discordgo.ErrCodeCannotEditFromAnotherUser, code == discordgo.ErrCodeUnknownMessage:
		return &failure{client.DiscordRejected, true}
	case status == http.StatusForbidden:
		return &failure{problem: client.DiscordNoAccess}
	default:
		return &failure{client.DiscordRejected, status == http.StatusBadRequest}
	}
}
