package discordtest

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
)

// A route runs with the server locked, and returns a status and a body.
type route func(header http.Header, r *http.Request, body []byte) (int, any)

type object struct {
	ID   string `json:"id"`
	Name string `json:"name,omitzero"`
}

type refusal struct {
	Code       int     `json:"code"`
	Message    string  `json:"message"`
	RetryAfter float64 `json:"retry_after,omitzero"`
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.routes.ServeHTTP(w, r) }

func (s *Server) newRoutes() *http.ServeMux {
	fixed := func(body any) route {
		return func(http.Header, *http.Request, []byte) (int, any) { return http.StatusOK, body }
	}
	mux := http.NewServeMux()
	for pattern, r := range map[string]route{
		"GET /gateway":                                    gatewayAddress,
		"GET /oauth2/applications/@me":                    bot(fixed(object{"300", "agent"})),
		"GET /users/@me/guilds":                           bot(fixed([]object{{"400", "Home"}})),
		"GET /guilds/400/channels":                        bot(fixed([]object{{Channel, "agents"}})),
		"PUT /applications/300/commands":                  bot(s.register),
		"POST /users/@me/channels":                        bot(openDirect),
		"POST /channels/{channel}/messages":               bot(s.write),
		"PATCH /channels/{channel}/messages/{id}":         bot(s.write),
		"POST /webhooks/{webhook}/{token}":                s.write,
		"PATCH /webhooks/{webhook}/{token}/messages/{id}": s.write,
		"POST /interactions/{id}/{token}/callback":        s.callback,
	} {
		mux.HandleFunc(
			strings.Replace(pattern, " ", " /api/v9", 1),
			func(w http.ResponseWriter, request *http.Request) { s.answer(w, request, r) },
		)
	}
	mux.HandleFunc("GET /gateway/", s.serveGateway)
	return mux
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, do route) {
	body, _ := io.ReadAll(r.Body) // one that is cut short is malformed
	s.mu.Lock()
	s.requests, s.heard = s.requests+1, append(s.heard, body...)
	status, result := do(w.Header(), r, body)
	s.mu.Unlock()
	w.WriteHeader(status)
	if result != nil {
		_ = json.MarshalWrite(w, result)
	}
}

func bot(next route) route {
	return func(header http.Header, r *http.Request, body []byte) (int, any) {
		if r.Header.Get("Authorization") != "Bot "+Token {
			return http.StatusUnauthorized, refusal{Message: "401: Unauthorized"}
		}
		return next(header, r, body)
	}
}

func openDirect(_ http.Header, _ *http.Request, body []byte) (int, any) {
	var r struct {
		Recipient string `json:"recipient_id"`
	}
	_ = json.Unmarshal(body, &r)
	return http.StatusOK, object{ID: Direct(r.Recipient)}
}

func (s *Server) offend(format string, args ...any) (int, any) {
	s.offences = append(s.offences, fmt.Sprintf(format, args...))
	return http.StatusBadRequest, refusal{Code: 50035, Message: "Invalid Form Body"}
}

var commandName = regexp.MustCompile(`^[-_a-z0-9]{1,32}$`)

func (s *Server) register(_ http.Header, _ *http.Request, body []byte) (int, any) {
	var commands []struct {
		Name        string `json:"name"`
		Description string `json:"description"`
	}
	_ = json.Unmarshal(body, &commands)
	s.commands = nil
	for _, c := range commands {
		if !commandName.MatchString(c.Name) || c.Description == "" || len(c.Description) > 100 {
			return s.offend("the command %q is malformed", c.Name)
		}
		s.commands = append(s.commands, c.Name)
	}
	return http.StatusOK, commands
}

type payload struct {
	Content  string `json:"content"`
	Flags    int    `json:"flags"`
	Nonce    string `json:"nonce"`
	Enforce  bool   `json:"enforce_nonce"`
	Mentions struct {
		Parse []string `json:"parse"`
		Users []string `json:"users"`
	} `json:"allowed_mentions"`
	Rows []struct {
		Buttons []struct {
			ID string `json:"custom_id"`
		} `json:"components"`
	} `json:"components"`
}

func (p payload) buttons() (ids []string) {
	for _, row := range p.Rows {
		for _, button := range row.Buttons {
			ids = append(ids, button.ID)
		}
	}
	return ids
}

// flaw says what is wrong with p, or "".
func (p payload) flaw() string {
	const suppressEmbeds = 1 << 2
	switch length := len(utf16.Encode([]rune(p.Content))); {
	case length == 0 || length > 2000:
		return fmt.Sprintf("the content has %d characters", length)
	case p.Mentions.Parse == nil || len(p.Mentions.Parse) > 0:
		return "mentions are not turned off"
	case p.Flags&suppressEmbeds == 0:
		return "previews are not turned off"
	case len(p.Nonce) > 25,
		len(p.buttons()) > 5,
		slices.ContainsFunc(p.buttons(), func(id string) bool { return len(id) > 100 }):
		return "the nonce or the buttons are over their limits"
	default:
		return ""
	}
}

// write posts or edits, as a bot or through the webhook.
func (s *Server) write(header http.Header, r *http.Request, body []byte) (int, any) {
	channel, hooked := cmp.Or(r.PathValue("channel"), Channel), r.PathValue("webhook") != ""
	var p payload
	switch {
	case hooked && !strings.HasSuffix(Webhook, "/"+r.PathValue("webhook")+"/"+r.PathValue("token")):
		return http.StatusNotFound, refusal{Code: 10015, Message: "Unknown Webhook"}
	case channel != Channel && !strings.HasPrefix(channel, Direct("")):
		return http.StatusNotFound, refusal{Code: 10003, Message: "Unknown Channel"}
	case json.Unmarshal(body, &p) != nil || p.flaw() != "":
		return s.offend("%s: %.80q", p.flaw(), p.Content)
	case hooked && (p.buttons() != nil || (r.Method == http.MethodPost && r.FormValue("wait") != "true")):
		return s.offend("a webhook was given buttons, or not asked to wait")
	}
	if !s.admit(header, channel, 5, 5*time.Second) || (hooked && !s.admit(header, Webhook, 30, time.Minute)) {
		s.offend("a rate limit was exceeded")
		return limited(header)
	}
	if len(s.faults) == 0 {
		return s.store(channel, r.PathValue("id"), p)
	}
	fault := s.faults[0]
	s.faults = s.faults[1:]
	if fault.Taken {
		s.store(channel, r.PathValue("id"), p)
	}
	if fault.Status == http.StatusTooManyRequests {
		s.windows[channel] = slices.Repeat([]time.Time{time.Now()}, 5) // so that coming back early is an offence
		return limited(header)
	}
	return fault.Status, refusal{Code: fault.Code, Message: http.StatusText(fault.Status)}
}

func limited(header http.Header) (int, any) {
	header.Set("Retry-After", "5")
	return http.StatusTooManyRequests, refusal{Message: "You are being rate limited.", RetryAfter: 5}
}

// admit counts a request in a sliding window, and says in header what is left.
func (s *Server) admit(header http.Header, bucket string, limit int, span time.Duration) bool {
	window := slices.DeleteFunc(s.windows[bucket], func(t time.Time) bool { return time.Since(t) >= span })
	admitted := len(window) < limit
	if admitted {
		window = append(window, time.Now())
	}
	s.windows[bucket] = window
	if header.Get("X-RateLimit-Remaining") != "0" {
		header.Set("X-RateLimit-Remaining", strconv.Itoa(limit-len(window)))
		header.Set(
			"X-RateLimit-Reset-After",
			fmt.Sprintf("%.3f", (time.Until(window[0].Add(span))+time.Millisecond).Seconds()),
		)
	}
	return admitted
}

func (s *Server) store(channel, id string, p payload) (int, any) {
	for i, m := range s.messages {
		switch {
		case m.Channel != channel:
		case m.ID == id:
			s.messages[i].Content, s.messages[i].Buttons, s.messages[i].Edits = p.Content, p.buttons(), m.Edits+1
			return http.StatusOK, object{ID: m.ID}
		case p.Enforce && m.nonce == p.Nonce && time.Since(m.time) < 2*time.Minute:
			return http.StatusOK, object{ID: m.ID}
		}
	}
	if id != "" {
		return http.StatusNotFound, refusal{Code: 10008, Message: "Unknown Message"}
	}
	id = strconv.Itoa(1000 + len(s.messages))
	s.messages = append(
		s.messages,
		Message{
			ID:      id,
			Channel: channel,
			Content: p.Content,
			Buttons: p.buttons(),
			Pings:   p.Mentions.Users,
			nonce:   p.Nonce,
			time:    time.Now(),
		},
	)
	return http.StatusOK, object{ID: id}
}
