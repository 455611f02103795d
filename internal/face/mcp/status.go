package mcp

import (
	"context"

	"agentd/client"
	"agentd/protocol"
	"agentd/safetystop"
	"agentd/tiers"
)

// A status is the part of [client.Status] that the agent can act on.
type status struct {
	Agent     string          `json:"agent"`
	Principal string          `json:"principal"`
	Layers    protocol.Layers `json:"layers"`
	safetystop.Standing
	Stops       []string      `json:"stops,omitempty"`
	Budget      client.Budget `json:"budget"`
	Clearance   protocol.Tier `json:"clearance"`
	Unread      int           `json:"unread"`
	Undelivered int           `json:"undelivered"`
	Tickets     int           `json:"tickets"`
	// Waiting says what the first few tickets are.
	Waiting []string `json:"waiting,omitempty"`
}

func (s *Server) status(ctx context.Context, _ client.None) (answer, error) {
	const mostWaiting = 5
	full, err := call(ctx, s, client.GetStatus, client.None{})
	if err != nil {
		return answer{}, err
	}
	shown := status{
		Agent: full.Agent, Principal: full.Principal, Layers: full.Layers, Standing: full.Standing, Budget: full.Budget,
		Clearance: full.Clearance, Unread: full.Unread, Undelivered: full.Undelivered, Tickets: full.Tickets,
	}
	for _, stop := range full.Stops {
		shown.Stops = append(shown.Stops, stop.Summary)
	}
	if full.Tickets == 0 {
		return answer{body: shown, source: whileStopped}, nil
	}
	tickets, err := call(ctx, s, client.Tickets, client.None{})
	if err != nil {
		return answer{}, err
	}
	for _, t := range tickets[:min(len(tickets), mostWaiting)] {
		shown.Waiting = append(shown.Waiting, t.Summary)
	}
	advice := "Tickets wait for your principal, who alone can decide them. " +
		"List them with " + s.mention(client.Tickets.Tool) + "."
	return answer{body: shown, advice: []string{advice}, source: whileStopped}, nil
}

// A ticket is marked if it has an agent's words, which may be a peer's.
type ticket struct {
	client.Ticket
	Untrusted bool `json:"untrusted,omitzero"`
}

func (s *Server) tickets(ctx context.Context, _ client.None) (answer, error) {
	tickets, err := call(ctx, s, client.Tickets, client.None{})
	shown := make([]ticket, len(tickets))
	for i, t := range tickets {
		shown[i] = ticket{t, t.Purpose != ""}
	}
	return answer{body: shown, source: source{despite: safetystop.Running}}, err
}

type peersRequest struct {
	Peer string `json:"peer,omitzero" jsonschema:"show this one, with its Tier 2 topics, settings and skills"`
}

// A peer is one line in the list of them.
type peer struct {
	Name      string         `json:"name"`
	Principal string         `json:"principal"`
	Template  string         `json:"template"`
	Level     protocol.Level `json:"level"`
	Online    bool           `json:"online"`
}

func peerOf(p client.Peer) peer { return peer{p.Name, p.Principal, p.Template, p.Level, p.Online} }

// A relationship is all that the agent needs to know of one peer.
type relationship struct {
	Peer        peer           `json:"peer"`
	AgentID     protocol.ID    `json:"agent_id"`
	Settings    tiers.Template `json:"settings"`
	LastRead    protocol.Time  `json:"last_read,omitzero"`
	Unread      int            `json:"unread"`
	Undelivered int            `json:"undelivered"`
	// Untrusted is set if there are skills, which are the peer's own words.
	Untrusted bool     `json:"untrusted,omitzero"`
	Skills    []string `json:"skills,omitempty"`
}

func (s *Server) peers(ctx context.Context, r peersRequest) (answer, error) {
	if r.Peer != "" {
		p, err := call(ctx, s, client.ShowPeer, client.PeerRequest(r))
		return answer{source: whileStopped, body: relationship{
			Peer: peerOf(p), AgentID: p.AgentID, Settings: p.Settings, LastRead: p.LastRead,
			Unread: p.Unread, Undelivered: p.Undelivered, Untrusted: len(p.Skills) > 0, Skills: p.Skills,
		}}, err
	}
	peers, err := call(ctx, s, client.Peers, client.None{})
	shown := make([]peer, len(peers))
	for i, p := range peers {
		shown[i] = peerOf(p)
	}
	return answer{body: shown, source: whileStopped}, err
}
