package hub

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/internal/edge/transport/mailbox"
	"agentd/protocol"
)

// A Member is one agent that may use the hub.
type Member struct {
	Name      string        `json:"name"`
	AgentID   protocol.ID   `json:"agent_id"`
	Joined    protocol.Time `json:"joined"`
	Principal protocol.ID   `json:"principal_id"`
	Serial    uint32        `json:"serial"` // of its newest card
	// These two are set only in a list.
	Online  bool   `json:"online"`
	Waiting uint64 `json:"waiting_bytes"`
}

const ownUser = "hub"

// A doorkeeper is the only way in, so a hub with no members lets in nobody.
type doorkeeper struct{ *Hub }

// Check implements [server.Authentication].
func (d doorkeeper) Check(c server.ClientAuthentication) bool {
	login := c.GetOpts()
	if login.Username == ownUser {
		return subtle.ConstantTimeCompare([]byte(login.Password), []byte(d.password)) == 1
	}
	var secret protocol.Bytes
	card, signed := mailbox.CheckLogin(login.Password, d.pin)
	agent := card.Agent
	if !signed || agent.String() != login.Username || secret.UnmarshalText([]byte(login.Token)) != nil ||
		c.Kind() != server.CLIENT {
		return false
	}
	<-d.ready
	if len(secret) > 0 {
		member := Member{
			Name: card.AgentName, AgentID: agent, Principal: card.Principal, Serial: card.Serial,
			Joined: protocol.At(time.Now()),
		}
		if err := d.enrol(member, secret); err != nil {
			d.log.Info("refused a code", "error", err)
		}
	}
	// The name is set before membership is checked, so that a removal cannot miss this connection.
	publish, subscribe := mailbox.Permissions(agent)
	c.RegisterUser(&server.User{Username: login.Username, Permissions: &server.Permissions{
		Publish: &server.SubjectPermission{Allow: publish}, Subscribe: &server.SubjectPermission{Allow: subscribe},
	}})
	return d.admit(card, c.GetID())
}

// admit follows a member to its newest card, and cuts off whoever has an older one.
func (h *Hub) admit(card identity.Card, connection uint64) bool {
	var renewed bool
	member, err := store.Write(h.db, func(tx *store.Tx) (bool, error) {
		m, ok := h.members.Get(tx, card.Agent[:])
		ok = ok && m.Principal == card.Principal && card.Serial >= m.Serial
		if renewed = ok && card.Serial > m.Serial; renewed {
			m.Serial = card.Serial
			h.members.Put(tx, card.Agent[:], m)
		}
		return ok, nil
	})
	if renewed {
		h.disconnect(card.Agent, connection)
	}
	return member && err == nil
}

func (h *Hub) disconnect(agent protocol.ID, except uint64) {
	for _, c := range h.connections(agent) {
		if c.Cid != except {
			_ = h.server.DisconnectClientByID(c.Cid) // it may have gone by itself
		}
	}
}

func (h *Hub) enrol(m Member, secret []byte) error {
	key := sha256.Sum256(secret)
	err := h.db.Update(func(tx *store.Tx) error {
		if expires, _ := h.invites.Get(tx, key[:]); expires < m.Joined {
			return errors.New("it is unknown, used or expired")
		}
		h.invites.Delete(tx, key[:])
		h.members.Put(tx, m.AgentID[:], m)
		return nil
	})
	if err != nil {
		return err
	}
	h.log.Info("a member joined", "name", m.Name, "agent_id", m.AgentID)
	return mailbox.Provision(context.Background(), h.js, m.AgentID)
}

func (h *Hub) list() ([]Member, error) {
	return store.Read(h.db, func(tx *store.Tx) (members []Member, _ error) {
		for _, m := range h.members.All(tx) {
			members = append(members, m)
		}
		slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
		return members, nil
	})
}

// restoreMailboxes makes any that were lost with the disk. Their senders fill them again.
func (h *Hub) restoreMailboxes() error {
	members, err := h.list()
	if err != nil {
		return err
	}
	for _, m := range members {
		if err := mailbox.Provision(context.Background(), h.js, m.AgentID); err != nil {
			return err
		}
	}
	return nil
}

func (h *Hub) connections(agent protocol.ID) []*server.ConnInfo {
	connections, err := h.server.Connz(&server.ConnzOptions{User: agent.String(), Username: true, Limit: math.MaxInt32})
	if err != nil {
		return nil
	}
	return connections.Conns
}

// Members lists the members, by name.
func (h *Hub) Members(ctx context.Context) ([]Member, error) {
	members, err := h.list()
	for i, m := range members {
		members[i].Online, members[i].Waiting = len(h.connections(m.AgentID)) > 0, mailbox.Waiting(ctx, h.js, m.AgentID)
	}
	return members, err
}

// Remove cuts off the member with that name, or that start of its id, and deletes its mailbox.
func (h *Hub) Remove(ctx context.Context, name string) (Member, error) {
	members, err := h.list()
	var found []Member
	var names []string
	for _, m := range members {
		names = append(names, fmt.Sprintf("%s (%s)", m.Name, m.AgentID.Short()))
		if strings.EqualFold(m.Name, name) ||
			(len(name) >= 4 && strings.HasPrefix(m.AgentID.String(), strings.ToLower(name))) {
			found = append(found, m)
		}
	}
	if err != nil || len(found) != 1 {
		return Member{}, cmp.Or(
			err,
			protocol.Invalid.Errorf(
				"%q is not exactly one member; the members are: %s",
				name,
				cmp.Or(strings.Join(names, ", "), "none"),
			),
		)
	}
	m := found[0]
	if err := h.db.Update(func(tx *store.Tx) error { h.members.Delete(tx, m.AgentID[:]); return nil }); err != nil {
		return m, err
	}
	h.disconnect(m.AgentID, 0)
	return m, mailbox.Remove(ctx, h.js, m.AgentID)
}

// An InviteRequest is the input of [Hub.Invite].
type InviteRequest struct {
	// Addresses are where members reach the hub, if that is not where it listens.
	Addresses []string `json:"addresses,omitempty"`
	// TTL is for how many seconds the code works; a day if left out.
	TTL float64 `json:"ttl,omitzero"`
}

func (r InviteRequest) life() time.Duration {
	const century = 100 * 365 * 24 * time.Hour // so that a duration can hold it
	if r.TTL <= 0 {
		return 24 * time.Hour
	}
	return time.Duration(min(r.TTL, century.Seconds()) * float64(time.Second))
}

// An Invitation is the output of [Hub.Invite].
type Invitation struct {
	Code    string        `json:"code"`
	Expires protocol.Time `json:"expires"`
	// LocalOnly is set if the code can work only on this network, or over a VPN to it.
	LocalOnly bool `json:"local_only"`
}

// Invite returns a code with which one agent can join.
func (h *Hub) Invite(r InviteRequest) (Invitation, error) {
	code := mailbox.Code{Pin: h.pin, Secret: make([]byte, mailbox.SecretSize), Addresses: r.Addresses}
	rand.Read(code.Secret)
	i := Invitation{Expires: protocol.At(time.Now()).Add(r.life())}
	if code.Addresses == nil {
		code.Addresses, i.LocalOnly = h.addresses()
	}
	for _, address := range code.Addresses {
		if err := mailbox.CheckAddress(address); err != nil {
			return i, err
		}
	}
	i.Code = code.String()
	key := sha256.Sum256(code.Secret)
	return i, h.db.Update(func(tx *store.Tx) error { h.invites.Put(tx, key[:], i.Expires); return nil })
}

// addresses returns where others may find the hub, and whether none of that is public.
func (h *Hub) addresses() (addresses []string, localOnly bool) {
	const most = 4
	ips := []net.IP{h.Addr().IP}
	if ips[0].IsUnspecified() {
		own, _ := net.InterfaceAddrs()
		ips = nil
		for _, a := range own {
			if network, ok := a.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
				ips = append(ips, network.IP)
			}
		}
		if ips = ips[:min(len(ips), most)]; ips == nil {
			ips = []net.IP{net.IPv4(127, 0, 0, 1)}
		}
	}
	for _, ip := range ips {
		addresses = append(addresses, (&net.TCPAddr{IP: ip, Port: h.Addr().Port}).String())
	}
	return addresses, !slices.ContainsFunc(ips, func(ip net.IP) bool { return ip.IsGlobalUnicast() && !ip.IsPrivate() })
}
