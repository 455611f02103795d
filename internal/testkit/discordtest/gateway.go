package discordtest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gorilla/websocket"
)

// A Hang is a way for the gateway to leave a connection unready.
type Hang int

// The hangs.
const (
	Silent   Hang = iota + 1 // it never says hello
	EarlyAck                 // it acknowledges a heartbeat first, which deadlocks discordgo
)

// gateway is guarded by the server's lock.
type gateway struct {
	sockets      []*socket
	ready        *socket
	hangs        []Hang
	logins       []time.Time
	interactions int
	replies      map[string]chan string
}

type socket struct {
	conn    *websocket.Conn
	writing sync.Mutex
}

func (s *socket) say(format string, args ...any) {
	s.writing.Lock()
	defer s.writing.Unlock()
	// The reader notices a closed socket.
	_ = s.conn.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, format, args...))
}

func gatewayAddress(_ http.Header, r *http.Request, _ []byte) (int, any) {
	return http.StatusOK, map[string]string{"url": "ws://" + r.Host + "/gateway"}
}

// Drop cuts the gateway's connections, and has the next ones hang.
func (s *Server) Drop(hangs ...Hang) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, socket := range s.gateway.sockets {
		_ = socket.conn.Close()
	}
	s.gateway.sockets, s.gateway.ready, s.gateway.hangs = nil, nil, hangs
}

func (s *Server) serveGateway(w http.ResponseWriter, r *http.Request) {
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	client := &socket{conn: conn}
	switch locked(s, func() (hang Hang) {
		s.gateway.sockets = append(s.gateway.sockets, client)
		if len(s.gateway.hangs) > 0 {
			hang, s.gateway.hangs = s.gateway.hangs[0], s.gateway.hangs[1:]
		}
		return hang
	}) {
	case Silent:
	case EarlyAck:
		client.say(`{"op":11}`)
	default:
		client.say(`{"op":10,"d":{"heartbeat_interval":41250}}`)
	}
	for {
		_, data, err := conn.ReadMessage()
		if err != nil || !s.takeFrame(client, data) {
			return
		}
	}
}

func (s *Server) takeFrame(client *socket, data []byte) (open bool) {
	const heartbeat, identify = 1, 2
	var frame struct {
		Op   int `json:"op"`
		Data struct {
			Token string `json:"token"`
		} `json:"d"`
	}
	_ = json.Unmarshal(data, &frame) // a heartbeat's data is a number
	s.mu.Lock()
	s.heard = append(s.heard, data...)
	if frame.Op == identify {
		s.gateway.logins = append(s.gateway.logins, time.Now())
		if n := len(s.gateway.logins); n > 1000 && time.Since(s.gateway.logins[n-1001]) < 24*time.Hour {
			s.offend("there were over 1,000 logins in a day")
		}
	}
	s.mu.Unlock()
	switch {
	case frame.Op == heartbeat:
		client.say(`{"op":11}`)
	case frame.Op == identify && frame.Data.Token != "Bot "+Token:
		_ = client.conn.WriteControl(
			websocket.CloseMessage,
			websocket.FormatCloseMessage(4004, "Authentication failed."),
			time.Now().Add(time.Second),
		)
		return false
	case frame.Op == identify:
		s.mu.Lock()
		s.gateway.ready = client
		s.mu.Unlock()
		client.say(`{"op":0,"s":1,"t":"READY","d":{"v":9,"session_id":"1","user":{"id":"300"}}}`)
	}
	return true
}

// Command has account use a slash command in the server, with its option if one is given, and returns the reply.
func (s *Server) Command(account, name string, option ...any) (string, error) {
	if !locked(s, func() bool { return slices.Contains(s.commands, name) }) {
		return "", fmt.Errorf("the bot has no command %s", name)
	}
	options := []map[string]any{}
	for _, value := range option {
		options = append(options, map[string]any{"value": value})
	}
	encoded, err := json.Marshal(options)
	if err != nil {
		return "", err
	}
	return s.interact(
		fmt.Sprintf(
			`"type":2,"guild_id":"400","member":{"user":{"id":%q}},"data":{"name":%q,"options":%s}`,
			account,
			name,
			encoded,
		),
	)
}

// Click has account press a button in a direct message, and returns the reply.
func (s *Server) Click(account, button string) (string, error) {
	return s.interact(
		fmt.Sprintf(`"type":3,"user":{"id":%q},"data":{"component_type":2,"custom_id":%q}`, account, button),
	)
}

func (s *Server) interact(members string) (string, error) {
	reply := make(chan string, 1)
	s.mu.Lock()
	s.gateway.interactions++
	id, client := strconv.Itoa(s.gateway.interactions), s.gateway.ready
	s.gateway.replies[id] = reply
	s.mu.Unlock()
	if client == nil {
		return "", errors.New("the bot is offline")
	}
	client.say(`{"op":0,"s":2,"t":"INTERACTION_CREATE","d":{"id":%q,"token":"t",%s}}`, id, members)
	select {
	case text := <-reply:
		return text, nil
	case <-time.After(3 * time.Second):
		return "", errors.New("the application did not respond")
	}
}

func (s *Server) callback(_ http.Header, r *http.Request, body []byte) (int, any) {
	var response struct {
		Data payload `json:"data"`
	}
	reply := s.gateway.replies[r.PathValue("id")]
	if reply == nil || json.Unmarshal(body, &response) != nil || response.Data.flaw() != "" {
		return s.offend("a reply is malformed, or a second one: %s", response.Data.flaw())
	}
	delete(s.gateway.replies, r.PathValue("id"))
	reply <- response.Data.Content
	return http.StatusNoContent, nil
}
