package demo

import (
	"os"

	"agentd/client"
	"agentd/internal/edge/hub"
	"agentd/internal/edge/transport"
)

func (h *household) joinHub() {
	if h.err != nil {
		return
	}
	h.hub.daemon = h.command(h.hub, "hub", "run", "--listen", "127.0.0.1:0")
	h.fail(h.hub.daemon.Start())
	h.await("the hub to start", func() bool {
		_, err := hub.Call[[]hub.Member](h.ctx, hub.Home(h.hub.home), hub.MethodMembers, client.None{})
		return err == nil
	})
	for _, m := range h.members() {
		invite, err := hub.Call[hub.Invitation](h.ctx, hub.Home(h.hub.home), hub.MethodInvite, hub.InviteRequest{})
		h.fail(err)
		joined := do(h, m, client.JoinHub, client.HubRequest{Code: invite.Code})
		h.expect(joined.Mailbox, "a mailbox for "+m.name)
		h.say("%-11s joins %s with a single-use code, and has a mailbox.", m.name, joined.URL)
	}
	h.expect(len(do(h, h.server, client.GetStatus, client.None{}).Addresses) == 0, "the home server to listen nowhere")
	h.say("%s runs with --no-p2p, and listens on no address.", h.server.name)
}

// path returns the way from one daemon to another, once the other is known to be there.
func (h *household) path(from, to *member) (path transport.Path) {
	h.await("a path to "+to.name, func() bool {
		path = transport.Path(do(h, from, client.ShowPeer, client.PeerRequest{Peer: to.name}).Path)
		return path == transport.Direct || path == transport.Relayed
	})
	return path
}

// mailbox passes a message between two daemons that are not up together.
func (h *household) mailbox() {
	h.shutDown(h.server)
	h.send(h.alice, h.server, "Heat the house from six.", client.SendOptions{})
	h.shutDown(h.alice)
	h.start(h.server)
	h.say("%s's daemon starts again.", h.server.name)
	h.read(h.server)
	h.shutDown(h.server)
	h.start(h.alice)
	h.await("the receipt", func() bool { return do(h, h.alice, client.GetStatus, client.None{}).Undelivered == 0 })
	h.say("%s's daemon starts again, and finds the signed receipt in its mailbox.", h.alice.name)
	h.start(h.server)
}

// shutDown ends m's daemon in good order, where the system has a signal for that.
func (h *household) shutDown(m *member) {
	if h.err != nil {
		return
	}
	if m.daemon.Process.Signal(os.Interrupt) == nil {
		h.fail(m.daemon.Wait())
	}
	m.kill()
	h.say("%s's daemon shuts down.", m.name)
}
