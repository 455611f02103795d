package discord

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/bwmarrin/discordgo"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/protocol"
)

// A site is Discord, or what stands in for it, and our secret there.
type site struct {
	client.DiscordAccess
	endpoint  *url.URL
	dial      Dial
	transport *http.Transport
	// webhook is the webhook's address, as the library would write it.
	webhook string
}

var (
	discordHost = regexp.MustCompile(`^(ptb\.|canary\.)?discord(app)?\.com$`)
	webhookPath = regexp.MustCompile(`^/api(?:/v\d+)?/webhooks/(\d+)/([\w-]+)/?$`)
	botToken    = regexp.MustCompile(`^[\w.-]+$`)
)

// Check says what is wrong with the form of access, and never quotes its secret.
func Check(access client.DiscordAccess) error {
	if _, err := newSite(access, nil); err != nil {
		return err
	}
	if access.Mode == client.DiscordBot && !protocol.IsSnowflake(access.Channel) {
		return protocol.Invalid.Errorf("a bot needs the id of its channel, which is a long number")
	}
	return nil
}

func newSite(access client.DiscordAccess, dial Dial) (*site, error) {
	endpoint, err := url.Parse(strings.TrimSuffix(cmp.Or(access.Endpoint, discordgo.EndpointDiscord), "/"))
	if err != nil || endpoint.Host == "" || endpoint.String() != endpoint.Scheme+"://"+endpoint.Host ||
		(endpoint.Scheme != "https" && (endpoint.Scheme != "http" || !config.IsLoopback(endpoint.Hostname()))) {
		return nil, protocol.Invalid.Errorf(
			"the endpoint must be like https://host, or http:// on loopback, with no path",
		)
	}
	s := &site{DiscordAccess: access, endpoint: endpoint, dial: dial, transport: &http.Transport{}}
	if dial == nil {
		s.dial, s.transport.Proxy = new(net.Dialer).DialContext, http.ProxyFromEnvironment
	}
	s.transport.DialContext = s.dial
	switch {
	case access.Mode == client.DiscordWebhook:
		return s, s.parseWebhook()
	case access.Mode != client.DiscordBot:
		return nil, protocol.Invalid.Errorf("the mode must be webhook or bot")
	case !botToken.MatchString(access.Secret):
		return nil, protocol.Invalid.Errorf("that is not a bot's token; copy it from the Bot page of the application")
	default:
		return s, nil
	}
}

func (s *site) parseWebhook() error {
	if u, err := url.Parse(s.Secret); err == nil && (u.Host == s.endpoint.Host || discordHost.MatchString(u.Host)) {
		if parts := webhookPath.FindStringSubmatch(u.Path); parts != nil {
			s.webhook = discordgo.EndpointWebhookToken(parts[1], parts[2])
			return nil
		}
	}
	return protocol.Invalid.Errorf("that is not a webhook's address, which begins https://discord.com/api/webhooks/")
}

func (s *site) close() { s.transport.CloseIdleConnections() }

// session returns a new session with the library's own persistence turned off:
// it would wait with no regard for a context, and repeat posts.
func (s *site) session(through http.RoundTripper) *discordgo.Session {
	var token string
	if s.Mode == client.DiscordBot {
		token = "Bot " + s.Secret
	}
	session, _ := discordgo.New(token) // it never fails
	session.ShouldReconnectOnError, session.ShouldRetryOnRateLimit, session.MaxRestRetries = false, false, 0
	session.LogLevel = discordgo.LogError - 1 // its log quotes addresses and events
	session.StateEnabled, session.Identify.Intents = false, discordgo.IntentsNone
	session.Client.Transport = through
	session.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return session
}
